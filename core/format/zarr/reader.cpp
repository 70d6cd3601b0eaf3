#include "core/format/zarr/reader.hpp"

#include <tuple>
#include <utility>

#include "core/format/zarr/chunk_files.hpp"
#include "core/format/zarr/plain_chunks.hpp"

namespace headrace::zarr {

class Reader::Cursor final : public Access {
 public:
  Cursor(Reader& reader, Workspace workspace)
      : reader_(&reader), scheme_(&reader.scheme_), files_(*reader.files_, reader.folder_) {
    for (const Sharding& sharding : scheme_->shardings) {
      shards_.emplace_back(sharding, reader.checked_, workspace);
    }
    workspace_ = workspace;
  }

  bool load(const ChunkIndex& index, Bytes chunk) override try {
    const std::optional<Stored> stored = find(index);
    if (!stored) return false;
    scheme_->codecs.decode(
        stored->bytes, [&](Bytes to) { stored->read(0, to); }, chunk, workspace_,
        [&] { return name_of(index, *stored); });
    return true;
  } catch (const Error&) {
    reader_->watch_.check_unchanged();  // a change explains what looks like damage
    throw;
  }

  void store(const ChunkIndex& /*index*/, ConstBytes /*chunk*/) override {
    throw Error(ErrorKind::internal, "an input is not written");
  }

  PlainChunk find_plain(const ChunkIndex& index) {
    const std::optional<Stored> stored = find(index);
    if (!stored) return {};
    if (const Index bytes = scheme_->chunking.chunk_bytes(); stored->bytes != bytes) {
      throw Error(ErrorKind::input, "{} is damaged: it has {} bytes instead of {}",
                  name_of(index, *stored), stored->bytes, bytes);
    }
    return {stored->file, stored->offset};
  }

  std::optional<Stored> find(const ChunkIndex& index) {
    std::optional<Stored> stored = piece_at(scheme_->corner_of(index), shards_.size());
    if (!stored) reader_->missing_.note(index);
    return stored;
  }

 private:
  /// What holds the element, below `depth` levels of shards.
  std::optional<Stored> piece_at(const Shape& position, std::size_t depth) {
    if (depth == 0) {
      const std::string key = scheme_->key_of(position);
      const std::shared_ptr<File> file = files_.find(key);
      reader_->watch_.note(key, file.get());
      return file ? std::optional(Stored{file, 0, file->size()}) : std::nullopt;
    }
    ShardReader& shard = shards_[depth - 1];
    if (!shard.holds(position)) shard.open(position, piece_at(position, depth - 1));
    return shard.find(position);
  }

  [[nodiscard]] std::string name_of(const ChunkIndex& index, const Stored& stored) const {
    const std::string& path = stored.file->path().native();
    return shards_.empty() ? path : fmt::format("chunk {} in {}", to_string(index), path);
  }

  Reader* reader_;
  const Scheme* scheme_;
  ChunkFiles files_;
  std::vector<ShardReader> shards_;
  Workspace workspace_;
};

Reader::Reader(const Files& files, Folder folder, Scheme scheme, const std::string& shown,
               const std::optional<std::string>& missing)
    : files_(&files),
      folder_(std::move(folder)),
      scheme_(std::move(scheme)),
      missing_(scheme_, shown, missing),
      watch_(files, folder_, scheme_, shown) {
  // A store that this user may not read is refused before any work.
  const Shape origin(scheme_.chunking.shape.size(), 0);
  std::ignore = ChunkFiles(files, folder_).find(scheme_.key_of(origin));
}

std::shared_ptr<Array> Reader::array() {
  const auto self = shared_from_this();
  if (!scheme_.has_large_plain_chunks()) return chunked_array(scheme_.chunking, self, false);
  return plain_chunks(scheme_.chunking, false, [self](const ChunkIndex& index) {
    std::vector<std::byte> index_pages(self->workspace_bytes());
    return Cursor(*self, Workspace(index_pages)).find_plain(index);
  });
}

void Reader::review() {
  if (scheme_.shardings.empty() && watch_.finds_all_files()) return;
  std::vector<std::byte> index_pages(workspace_bytes());
  Cursor cursor(*this, Workspace(index_pages));
  missing_.review([&](const ChunkIndex& index) { cursor.find(index); });
}

Index Reader::workspace_bytes() const {
  Index bytes = scheme_.codecs.workspace_bytes();
  for (const Sharding& sharding : scheme_.shardings)
    bytes += ShardReader::workspace_bytes(sharding);
  return bytes;
}

std::unique_ptr<ChunkStore::Access> Reader::access(Workspace workspace) {
  return std::make_unique<Cursor>(*this, workspace);
}

}  // namespace headrace::zarr
