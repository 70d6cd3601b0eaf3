#include "core/format/tiff/handle.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <new>
#include <utility>

namespace headrace::tiff {

struct Handle::Callbacks {
  static Handle& owner(void* data) { return *static_cast<Handle*>(data); }

  template <auto move>
  static tmsize_t transfer(thandle_t data, void* bytes, tmsize_t count) {
    Handle& handle = owner(data);
    if (handle.failure_ || !(handle.medium_.*move)) return -1;
    try {
      (handle.medium_.*move)(handle.position_, Bytes(static_cast<std::byte*>(bytes), count));
    } catch (...) {
      handle.failure_ = std::current_exception();
      return -1;
    }
    handle.position_ += count;
    handle.medium_.end = std::max(handle.medium_.end, handle.position_);
    return count;
  }

  static toff_t seek(thandle_t data, toff_t offset, int whence) {
    Handle& handle = owner(data);
    if (whence == SEEK_CUR) offset += handle.position_;
    if (whence == SEEK_END) offset += handle.medium_.end;
    handle.position_ = static_cast<Index>(offset);
    return offset;
  }

  static toff_t size(thandle_t data) { return owner(data).medium_.end; }
  static int close(thandle_t) { return 0; }

  [[gnu::format(printf, 4, 0)]] static int complain(TIFF*, void* data, const char* /*module*/,
                                                    const char* format, va_list arguments) {
    constexpr std::size_t kMostKept = 4096;  // a damaged fax has one for each row
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    std::vector<std::string>& kept = owner(data).complaints_;
    if (kept.size() < kMostKept) kept.emplace_back(text.data());
    return 1;
  }
};

Handle::Handle(Medium medium, const std::string& mode) : medium_(std::move(medium)) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMaxTagBytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Callbacks::complain, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), Callbacks::complain, this);
  tiff_ = TIFFClientOpenExt("libtiff", mode.c_str(), this, Callbacks::transfer<&Medium::read>,
                            Callbacks::transfer<&Medium::write>, Callbacks::seek, Callbacks::close,
                            Callbacks::size, nullptr, nullptr, options.get());
}

Handle::~Handle() {
  medium_.write = nullptr;  // closing would flush an unfinished directory
  if (tiff_ != nullptr) TIFFClose(tiff_);
}

std::vector<std::string> Handle::complaints() {
  if (failure_) std::rethrow_exception(failure_);
  return std::exchange(complaints_, {});
}

void Handle::require_written(bool succeeded, const std::string& path) {
  const std::vector<std::string> said = complaints();
  if (succeeded) return;
  throw Error(ErrorKind::output, "cannot write {}: {}", path,
              said.empty() ? "libtiff failed" : said.back());
}

}  // namespace headrace::tiff
