#include "core/format/zarr/shard_reader.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <utility>

#include "core/format/codec/crc32c.hpp"

namespace headrace::zarr {
namespace {

const unsigned char* digits(ConstBytes bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

Index decoded_bytes(const Sharding& sharding) {
  return sharding.codecs.empty() ? 0 : sharding.most_bytes;
}

}  // namespace

void Stored::read(Index at, Bytes to) const {
  if (decoded == nullptr) {
    file->read_data(offset + at, to);
  } else {
    std::copy_n(decoded + offset + at, to.size(), to.data());
  }
}

CheckedIndexes::Key CheckedIndexes::key_of(const Stored& index) {
  const FileStatus& status = index.file->status();
  return {id_of(status), status.st_mtim.tv_sec, status.st_mtim.tv_nsec, index.offset};
}

bool CheckedIndexes::contains(const Stored& index) const {
  const std::scoped_lock lock(mutex_);
  return keys_.contains(key_of(index));
}

void CheckedIndexes::add(const Stored& index) {
  constexpr std::size_t kMostKept = 8192;
  const std::scoped_lock lock(mutex_);
  if (keys_.size() == kMostKept) keys_.clear();
  keys_.insert(key_of(index));
}

Index ShardReader::workspace_bytes(const Sharding& sharding) {
  return Workspace::room_for(kPageBytes) + Workspace::room_for(decoded_bytes(sharding)) +
         sharding.codecs.workspace_bytes();
}

ShardReader::ShardReader(const Sharding& sharding, CheckedIndexes& checked, Workspace& workspace)
    : sharding_(&sharding),
      checked_(&checked),
      page_(workspace.take(kPageBytes)),
      decoded_(workspace.take(decoded_bytes(sharding))),
      workspace_(workspace.take(sharding.codecs.workspace_bytes())) {}

bool ShardReader::holds(const Shape& position) const {
  return cell_ == cell_of(position, sharding_->shape);
}

void ShardReader::open(const Shape& position, std::optional<Stored> shard) {
  cell_ = cell_of(position, sharding_->shape);
  shard_ = std::move(shard);
  page_start_ = -1;
  if (!shard_) return;
  if (!sharding_->codecs.empty()) decode();

  index_ = *shard_;
  index_.bytes = sharding_->index_bytes();
  if (shard_->bytes < index_.bytes) {
    throw damaged(
        fmt::format("it has {} bytes, and its index alone needs {}", shard_->bytes, index_.bytes));
  }
  if (!sharding_->index_first) index_.offset += shard_->bytes - index_.bytes;
  if (sharding_->has_checksum) check_index();
}

void ShardReader::decode() {
  const Index bytes = sharding_->codecs.decode_within(
      shard_->bytes, [&](Bytes to) { shard_->read(0, to); }, decoded_, workspace_,
      [&] { return shard_->file->path().string(); });
  shard_ = Stored{shard_->file, 0, bytes, decoded_.data()};
}

void ShardReader::check_index() {
  const bool is_remembered = index_.bytes > kPageBytes && index_.decoded == nullptr;
  if (is_remembered && checked_->contains(index_)) return;
  const Index end = index_.bytes - kCrc32cBytes;
  std::uint32_t checksum = 0;
  for (Index at = 0; at < end; at += kPageBytes) {
    checksum = crc32c(index_from(at).first(std::min(kPageBytes, end - at)), checksum);
  }
  if (checksum != boost::endian::load_little_u32(digits(index_from(end)))) {
    throw damaged("the CRC32C checksum of its index is wrong");
  }
  if (is_remembered) checked_->add(index_);
}

ConstBytes ShardReader::index_from(Index at) {
  const Index start = round_down(at, kPageBytes);
  const Bytes page = page_.first(std::min(kPageBytes, index_.bytes - start));
  if (start != page_start_) index_.read(start, page);
  page_start_ = start;
  return page.subspan(at - start);
}

std::optional<Stored> ShardReader::find(const Shape& position) {
  if (!shard_) return std::nullopt;
  const auto* entry = digits(index_from(sharding_->entry_of(position) * Sharding::kEntryBytes));
  const auto load = sharding_->byte_order == std::endian::big ? boost::endian::load_big_u64
                                                              : boost::endian::load_little_u64;
  const std::uint64_t offset = load(entry);
  const std::uint64_t bytes = load(entry + sizeof offset);
  if (offset == Sharding::kAbsent && bytes == Sharding::kAbsent) return std::nullopt;

  const std::uint64_t first = sharding_->index_first ? index_.bytes : 0;
  const std::uint64_t end = first + shard_->bytes - index_.bytes;
  if (offset < first || offset > end || bytes > end - offset) {
    throw damaged(fmt::format("its index puts {} bytes at {}, but its chunks lie from {} to {}",
                              bytes, offset, first, end));
  }
  return Stored{shard_->file, shard_->offset + static_cast<Index>(offset),
                static_cast<Index>(bytes), shard_->decoded};
}

Error ShardReader::damaged(std::string_view cause) const {
  return {ErrorKind::input, "{} is damaged: {}", shard_->file->path().string(), cause};
}

}  // namespace headrace::zarr
