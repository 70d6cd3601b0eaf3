#pragma once

#include <unistd.h>

#include <utility>

namespace headrace {

/// Owns a file descriptor, or the -1 of a call that failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// The same file, whatever has become of its name, with flags and a position of its own.
Descriptor reopen(int descriptor, int flags);

}  // namespace headrace
