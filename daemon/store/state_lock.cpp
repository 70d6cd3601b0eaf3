#include "daemon/store/state_lock.hpp"

#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "proto/failure.hpp"

namespace headrace::store {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using proto::Failure;

constexpr auto kTimeToDie = 2s;  // a daemon that was killed holds its lock until it has gone

}  // namespace

io::Descriptor lock_state(const fs::path& state) {
  const fs::path path = state / "lock";
  io::Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw Failure::from_errno(proto::kind::kInvalid, "cannot open " + path.string());

  // A record lock, because no child inherits one, and it tells who holds it.
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  const auto deadline = std::chrono::steady_clock::now() + kTimeToDie;
  while (::fcntl(file.get(), F_SETLK, &lock) != 0) {
    if (errno != EAGAIN && errno != EACCES) {
      throw Failure::from_errno(proto::kind::kInvalid, "cannot lock " + path.string());
    }
    if (std::chrono::steady_clock::now() > deadline) {
      ::fcntl(file.get(), F_GETLK, &lock);
      throw Failure(proto::kind::kUnavailable,
                    "another daemon{} is already using the state directory {}",
                    lock.l_pid > 0 ? fmt::format(" (process {})", lock.l_pid) : "", state.string());
    }
    std::this_thread::sleep_for(10ms);
  }
  return file;
}

}  // namespace headrace::store
