// H5Dget_chunk_info_by_coord walks the whole index for each chunk. So the library is asked to read
// or write the chunk instead, with the probe that makes our driver only note its place.
#include "core/format/hdf5/chunk_store.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/format/output.hpp"

namespace headrace::hdf5 {
namespace {

using Corner = std::array<hsize_t, kMaxRank>;

#if H5_VERSION_GE(2, 0, 0)
constexpr auto* kReadChunk = H5Dread_chunk1;
#else
constexpr auto* kReadChunk = H5Dread_chunk;
#endif

/// The library has only these words to tell it from damage.
bool failed_as_unwritten() {
  const std::string cause = last_failure();
  return cause == "chunk address isn't defined" || cause == "storage is not initialized";
}

}  // namespace

class IndexedChunks::Visit final : public Access {
 public:
  Visit(IndexedChunks& store, Workspace workspace) : store_(store), workspace_(workspace) {}

  bool load(const ChunkIndex& index, Bytes chunk) override {
    const Settings& settings = store_.settings_;
    const Corner corner = corner_of(index);
    bool is_edge = false;
    for (Axis axis = 0; axis < index.size(); ++axis) {
      const Index left = settings.extents[axis] - static_cast<Index>(corner[axis]);
      if (left <= 0) return unwritten(index);
      is_edge = is_edge || left < settings.chunks[axis];
    }
    std::uint32_t skipped = 0;
    const std::optional<Extent> extent = find(corner, skipped);
    if (!extent) return unwritten(index);
    store_.codecs_.decode(
        extent->bytes, [&](Bytes to) { store_.file_->read_data(extent->offset, to); }, chunk,
        workspace_, [&] { return where(index); },
        is_edge && settings.has_plain_edges ? ~0U : skipped);
    return true;
  }

  void store(const ChunkIndex& index, ConstBytes chunk) override {
    const ConstBytes encoded = store_.codecs_.encode(chunk, workspace_);
    Index number = 0;
    for (Axis axis = 0; axis < index.size(); ++axis)
      number = (number * store_.grid_[axis]) + index[axis];
    const Index offset = [&] {
      const Lock lock;  // the ledger keeps the library's order
      const Index place = store_.allocate(number, std::ssize(encoded));
      const Settings& settings = store_.settings_;
      if (settings.ledger)
        settings.ledger->add({settings.number, number, place, std::ssize(encoded)});
      return place;
    }();
    store_.file_->write_data(offset, encoded);
  }

 private:
  [[nodiscard]] Corner corner_of(const ChunkIndex& index) const {
    Corner corner{};
    for (Axis axis = 0; axis < index.size(); ++axis) {
      corner[axis] = index[axis] * store_.settings_.chunks[axis];
    }
    return corner;
  }

  [[nodiscard]] std::string where(const ChunkIndex& index) const {
    return fmt::format("chunk {} of {}", to_string(index), store_.dataset_.where());
  }

  [[nodiscard]] bool unwritten(const ChunkIndex& index) const {
    if (!store_.settings_.refuses_unwritten) return false;
    throw Error(ErrorKind::input, "{} is missing: it was never written", where(index));
  }

  [[nodiscard]] std::optional<Extent> find(const Corner& corner, std::uint32_t& skipped) const {
    const Object& dataset = store_.dataset_;
    const Lock lock;
    Extent& probe = dataset.container->probe() = {};
    const herr_t status = kReadChunk(*dataset, H5P_DEFAULT, corner.data(), &skipped, &probe);
    if (status < 0 && failed_as_unwritten()) return std::nullopt;
    dataset.check(status);
    return probe;
  }

  IndexedChunks& store_;
  Workspace workspace_;
};

IndexedChunks::IndexedChunks(Object dataset, CodecChain codecs, Settings settings)
    : dataset_(std::move(dataset)),
      file_(dataset_.container->file()),
      codecs_(std::move(codecs)),
      settings_(std::move(settings)),
      grid_(settings_.extents) {
  std::ranges::transform(grid_, settings_.chunks, grid_.begin(), ceil_div);
}

std::unique_ptr<ChunkStore::Access> IndexedChunks::access(Workspace workspace) {
  return std::make_unique<Visit>(*this, workspace);
}

Index IndexedChunks::allocate(Index chunk, Index bytes) {
  if (!dataset_.handle) throw Error(ErrorKind::internal, "a finished file was written to");
  is_placed_.resize(volume(grid_));
  is_placed_[chunk] = true;
  Corner corner{};
  for (Axis axis = grid_.size(); axis-- > 0; chunk /= grid_[axis]) {
    corner[axis] = chunk % grid_[axis] * settings_.chunks[axis];
  }
  Extent& probe = dataset_.container->probe();
  dataset_.check(H5Dwrite_chunk(*dataset_, H5P_DEFAULT, 0, corner.data(), bytes, &probe));
  return probe.offset;
}

void IndexedChunks::restore(const Ledger::Entry& entry) {
  const Lock lock;
  const bool exists = entry.chunk >= 0 && entry.chunk < volume(grid_);
  if (exists && allocate(entry.chunk, entry.bytes) == entry.offset) return;
  throw Unusable(ErrorKind::output, "libhdf5 no longer lays {} out as it did", dataset_.where());
}

void IndexedChunks::check_complete() const {
  const Lock lock;
  const Index missing = volume(grid_) - std::count(is_placed_.begin(), is_placed_.end(), true);
  if (missing == 0) return;
  throw Error(ErrorKind::output, "{} was not written whole: it lacks {} of its chunks",
              file_->path().string(), missing);
}

void IndexedChunks::release() {
  const Lock lock;
  dataset_.handle = Handle();
  dataset_.container.reset();
}

}  // namespace headrace::hdf5
