#include "core/format/zarr/writer.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "core/format/codec/crc32c.hpp"
#include "core/format/zarr/chunk_files.hpp"
#include "core/format/zarr/plain_chunks.hpp"

namespace headrace::zarr {
namespace {

bool is_written_in_place(const Scheme& scheme) {
  return scheme.shardings.empty() && scheme.has_large_plain_chunks();
}

Index workspace_for(const Scheme& scheme) {
  return scheme.codecs.workspace_bytes() + Workspace::room_for(scheme.encoder_bytes);
}

/// How many chunks of the element's shard lie within the array.
Index chunks_in_shard(const Chunking& chunking, const Shape& position) {
  Index count = 1;
  for (Axis axis = 0; axis < position.size(); ++axis) {
    const Index shard = chunking.shards[axis];
    const Index rest = chunking.shape[axis] - round_down(position[axis], shard);
    count *= ceil_div(std::min(shard, rest), chunking.chunks[axis]);
  }
  return count;
}

void write_index(const File& file, Index offset, std::span<const std::uint64_t> index) {
  static_assert(std::endian::native == std::endian::little);
  const ConstBytes entries = std::as_bytes(index);
  const std::uint32_t checksum = crc32c(entries);
  file.write_data(offset, entries);
  file.write_data(offset + std::ssize(entries), std::as_bytes(std::span(&checksum, 1)));
}

}  // namespace

class Writer::Cursor final : public Access {
 public:
  Cursor(Writer& writer, Workspace workspace)
      : writer_(&writer), files_(*writer.files_, writer.folder_), workspace_(workspace) {}

  bool load(const ChunkIndex& /*index*/, Bytes /*chunk*/) override {
    throw Error(ErrorKind::internal, "an output is not read");
  }

  void store(const ChunkIndex& index, ConstBytes chunk) override {
    const Scheme& scheme = writer_->scheme_;
    const ConstBytes encoded = scheme.codecs.encode(chunk, workspace_);
    const Shape corner = scheme.corner_of(index);
    if (std::string key = scheme.key_of(corner); key != key_) {
      file_ = files_.create(key, writer_->shown_);
      key_ = std::move(key);
    }
    if (!scheme.shardings.empty()) {
      writer_->append(*file_, key_, corner, encoded);
      return;
    }
    if (file_->size() > std::ssize(encoded)) file_->clear();  // an earlier attempt wrote it
    file_->write_data(0, encoded);
  }

 private:
  Writer* writer_;
  ChunkFiles files_;
  Workspace workspace_;
  std::string key_;
  std::shared_ptr<File> file_;
};

Layout Writer::layout_of(const Scheme& scheme) {
  return is_written_in_place(scheme) ? plain_chunks_layout(scheme.chunking, true)
                                     : scheme.chunking.layout(true, workspace_for(scheme));
}

Writer::Writer(const Files& files, Folder folder, Scheme scheme, std::filesystem::path shown)
    : files_(&files),
      folder_(std::move(folder)),
      scheme_(std::move(scheme)),
      shown_(std::move(shown)) {}

std::shared_ptr<Array> Writer::array() {
  const auto self = shared_from_this();
  if (!is_written_in_place(scheme_)) return chunked_array(scheme_.chunking, self, true);
  return plain_chunks(scheme_.chunking, true, [self](const ChunkIndex& index) {
    const Scheme& scheme = self->scheme_;
    const auto file = ChunkFiles(*self->files_, self->folder_)
                          .create(scheme.key_of(scheme.corner_of(index)), self->shown_);
    file->grow(scheme.chunking.chunk_bytes());
    return PlainChunk{file};
  });
}

void Writer::check_complete() const {
  const std::scoped_lock lock(mutex_);
  if (begun_.empty()) return;
  throw Error(ErrorKind::internal, "only a part of the shard {} was written",
              (shown_ / begun_.begin()->first).string());
}

Index Writer::workspace_bytes() const { return workspace_for(scheme_); }

std::unique_ptr<ChunkStore::Access> Writer::access(Workspace workspace) {
  return std::make_unique<Cursor>(*this, workspace);
}

void Writer::append(const File& file, const std::string& key, const Shape& corner,
                    ConstBytes chunk) {
  const Sharding& sharding = scheme_.shardings.front();
  const Index entry = 2 * sharding.entry_of(corner);

  std::unique_lock lock(mutex_);
  const auto [place, is_first] = begun_.try_emplace(key);
  Shard& shard = place->second;
  if (is_first) {
    shard.index.assign(2 * sharding.pieces(), Sharding::kAbsent);
    shard.awaited = chunks_in_shard(scheme_.chunking, corner);
    if (file.size() > 0) file.clear();  // an earlier attempt wrote it
  }
  const Index offset = std::exchange(shard.bytes, shard.bytes + std::ssize(chunk));
  if (std::exchange(shard.index[entry], offset) == Sharding::kAbsent) --shard.awaited;
  shard.index[entry + 1] = chunk.size();
  const auto ended = shard.awaited == 0 ? begun_.extract(place) : decltype(begun_)::node_type();
  lock.unlock();

  file.write_data(offset, chunk);
  if (ended) write_index(file, ended.mapped().bytes, ended.mapped().index);
}

}  // namespace headrace::zarr
