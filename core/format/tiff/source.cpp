#include "core/format/tiff/source.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace headrace::tiff {
namespace {

/// Directories may share their values, so that a small file could take hours to go through.
constexpr Index kMostRereading = 4 * kGiB;

Index item_bytes(Index type) {
  return type <= TIFF_IFD8 ? std::max(TIFFDataWidth(static_cast<TIFFDataType>(type)), 1) : 1;
}

}  // namespace

Source::Source(const File& file) : file_(&file), allowance_(file.size() + kMostRereading) {
  const Index mark = number(0, 2);
  if (mark == TIFF_BIGENDIAN) byte_order_ = std::endian::big;
  const Index version = number(2, 2);
  if ((mark != TIFF_BIGENDIAN && mark != TIFF_LITTLEENDIAN) ||
      (version != TIFF_VERSION_CLASSIC && version != TIFF_VERSION_BIG)) {
    throw Error(ErrorKind::input, "{} is not a TIFF file: it does not begin with II* or MM",
                file.path().string());
  }
  if (version == TIFF_VERSION_BIG) word_ = 8;
}

Medium Source::beginning_at(Index directory) {
  const auto patched_read = [this, directory](Index offset, Bytes to) {
    read(offset, to);
    for (Index at = std::max(offset, word_); at < std::min(offset + std::ssize(to), 2 * word_);
         ++at) {
      const Index place = byte_order_ == std::endian::little ? at - word_ : (2 * word_) - 1 - at;
      to[at - offset] = static_cast<std::byte>(directory >> (8 * place));
    }
  };
  return {.read = patched_read, .end = file_->size()};
}

std::vector<Source::Entry> Source::entries(Index directory, std::uint16_t tag) {
  const Index count_bytes = is_bigtiff() ? 8 : 2;
  const Index entry_bytes = 4 + (2 * word_);
  // libtiff has accepted the directory, and takes none of more than 4,096 entries.
  std::vector<std::byte> table(static_cast<std::uint16_t>(number(directory, count_bytes)) *
                               entry_bytes);
  read(directory + count_bytes, table);
  std::vector<Entry> found;
  for (Index at = 0; at < std::ssize(table); at += entry_bytes) {
    const ConstBytes entry = ConstBytes(table).subspan(at);
    if (number_in(entry.first(2)) != tag) continue;
    const Index type = number_in(entry.subspan(2, 2));
    const Index count = number_in(entry.subspan(4, word_));
    const bool is_inline = count <= word_ / item_bytes(type);
    found.push_back({type, count,
                     is_inline ? directory + count_bytes + at + 4 + word_
                               : number_in(entry.subspan(4 + word_, word_))});
  }
  return found;
}

std::vector<std::string> Source::texts(Index directory, std::uint16_t tag) {
  constexpr std::size_t kMostRepeats = 2;
  std::vector<std::string> found;
  for (const auto& [type, count, offset] : entries(directory, tag)) {
    if (type != TIFF_ASCII || found.size() == kMostRepeats) continue;
    if (count < 0 || count > kMaxTagBytes) {
      throw Error(ErrorKind::input, "{} has a text of {} bytes, past the limit of {}",
                  file_->path().string(), count, size_flag(kMaxTagBytes));
    }
    require(offset, count);
    std::string& text = found.emplace_back(count, '\0');
    read(offset, std::as_writable_bytes(std::span(text)));
    text.resize(std::strlen(text.c_str()));
  }
  return found;
}

Index Source::integer(Index directory, std::uint16_t tag, Index otherwise) {
  const std::vector<Entry> found = entries(directory, tag);
  return found.empty() ? otherwise : item(found.front(), 0);
}

Index Source::item(const Entry& entry, Index index) {
  if (index >= entry.count) {
    throw Error(ErrorKind::input, "{} is damaged: a tag has {} values, and needs {}",
                file_->path().string(), entry.count, index + 1);
  }
  const Index bytes = item_bytes(entry.type);
  require(entry.offset, (index + 1) * bytes);
  return number(entry.offset + (index * bytes), bytes);
}

void Source::require(Index offset, Index bytes) const {
  if (offset >= 0 && bytes >= 0 && bytes <= file_->size() - offset) return;
  throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and needs {} from byte {} on",
              file_->path().string(), file_->size(), static_cast<std::uint64_t>(bytes),
              static_cast<std::uint64_t>(offset));
}

void Source::read(Index offset, Bytes to) {
  constexpr Index kWindowBytes = 4 * kKiB;
  const Index bytes = std::ssize(to);
  require(offset, bytes);
  allowance_ -= bytes;
  if (allowance_ < 0) {
    throw Error(ErrorKind::input, "{}: its directories repeat values past the limit of {}",
                file_->path().string(), size_flag(kMostRereading));
  }
  const auto is_held = [&] {
    return offset >= window_offset_ && offset + bytes <= window_offset_ + std::ssize(window_);
  };
  if (!is_held() && bytes < kWindowBytes) {
    window_ = file_->read(offset, std::min(kWindowBytes, file_->size() - offset));
    window_offset_ = offset;
  }
  if (is_held()) {
    std::ranges::copy(std::as_bytes(std::span(window_)).subspan(offset - window_offset_, bytes),
                      to.begin());
  } else {
    file_->read_data(offset, to);
  }
}

Index Source::number(Index offset, Index bytes) {
  std::array<std::byte, 8> held{};
  read(offset, Bytes(held).first(bytes));
  return number_in(Bytes(held).first(bytes));
}

Index Source::number_in(ConstBytes bytes) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::byte next = bytes[byte_order_ == std::endian::big ? i : bytes.size() - 1 - i];
    value = value << 8 | std::to_integer<std::uint64_t>(next);
  }
  return static_cast<Index>(value);
}

}  // namespace headrace::tiff
