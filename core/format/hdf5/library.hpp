#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

namespace headrace::hdf5 {

/// Held around every call of libhdf5. A thread may take it again.
class Lock {
 public:
  Lock();

 private:
  std::unique_lock<std::recursive_mutex> held_;
};

/// Owns an identifier of any kind, or the -1 of a call that failed. It takes the lock to close it.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle& other);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  explicit operator bool() const { return id_ >= 0; }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_ = -1;
};

/// The innermost reason why this thread's last call failed.
std::string last_failure();

}  // namespace headrace::hdf5
