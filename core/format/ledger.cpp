// A heading, and then records of five little-endian 64-bit numbers: an entry, and the CRC32C of all
// entries up to it. So what is left of a longer history never passes for part of this one.
#include "core/format/ledger.hpp"

#include <bit>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "core/format/codec/crc32c.hpp"
#include "core/format/output.hpp"

namespace headrace {
namespace {

constexpr std::string_view kTitle = "headrace ledger ";
constexpr std::string_view kHeading = "headrace ledger 1\n";

struct Record {
  Ledger::Entry entry;
  std::uint64_t checksum = 0;
};
static_assert(std::endian::native == std::endian::little && sizeof(Record) == 40);

std::uint32_t checksum_after(std::uint32_t before, const Ledger::Entry& entry) {
  return crc32c(std::as_bytes(std::span(&entry, 1)), before);
}

}  // namespace

Ledger::Ledger(const Folder& folder, std::string name, std::filesystem::path shown)
    : name_(std::move(name)), shown_(std::move(shown)) {
  if (!folder.status(name_)) return;
  const std::shared_ptr<File> file = folder.open(name_, shown_);
  const std::string bytes = file->read(0, file->size());
  if (!bytes.starts_with(kHeading)) {
    if (!bytes.starts_with(kTitle) || bytes.size() < kHeading.size()) return;
    throw Unusable(ErrorKind::output, "{} was begun by a later release", shown_.string());
  }
  std::size_t at = kHeading.size();
  for (Record record; at + sizeof record <= bytes.size(); at += sizeof record) {
    std::memcpy(&record, &bytes[at], sizeof record);
    if (record.checksum != checksum_after(checksum_, record.entry)) break;
    checksum_ = static_cast<std::uint32_t>(record.checksum);
    earlier_.push_back(record.entry);
  }
  saved_bytes_ = static_cast<Index>(at);
}

void Ledger::add(const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  unsaved_.push_back(entry);
}

void Ledger::save(const Folder& folder) {
  std::unique_lock lock(mutex_);
  const std::vector<Entry> entries = std::exchange(unsaved_, {});
  lock.unlock();
  if (entries.empty()) return;

  std::string bytes(saved_bytes_ == 0 ? kHeading : "");
  for (const Entry& entry : entries) {
    checksum_ = checksum_after(checksum_, entry);
    const Record record{entry, checksum_};
    bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
  }
  const std::shared_ptr<File> file = folder.create(name_, S_IRUSR | S_IWUSR, shown_);
  file->write(saved_bytes_, bytes);
  file->sync();
  saved_bytes_ += std::ssize(bytes);
  if (!std::exchange(is_name_synced_, true)) folder.sync();
}

}  // namespace headrace
