// Preloaded into the daemon and its workers, this asks a test before each operation on a file
// within HEADRACE_FAULTS_FOLDER. The other end is tests/e2e/file_gate.py, on the abstract socket
// HEADRACE_FAULTS_SOCKET. Nothing here allocates, since a signal handler may call `write`.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

/// Each argument and result of the functions below fills one register, so one type serves all.
using Word = std::intptr_t;
using Function = Word(Word, Word, Word, Word, Word, Word);
using Text = std::array<char, 2 * PATH_MAX>;

constexpr int kProceed =
    0;  // other answers are an errno, or negative if the test has done the work

/// A name in a folder, or without a name the descriptor itself.
struct Place {
  int descriptor;
  const char* name;
};

Place at(Word folder, Word name) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it was passed as a pointer.
  return {static_cast<int>(folder), reinterpret_cast<const char*>(name)};
}
Place named(Word name) { return at(AT_FDCWD, name); }
Place file(Word descriptor) { return at(descriptor, 0); }

const char* opening(Word flags) {
  if ((flags & O_PATH) != 0) return "look";
  return (flags & O_CREAT) != 0 ? "create" : "open";
}

/// The place's `path` as people know it, and a `handle` that no rename of a folder spoils.
struct Address {
  explicit Address(Place place) {
    const bool has_name = place.name != nullptr && *place.name != '\0';
    const char* const slash = has_name ? "/" : "";
    const char* const name = has_name ? place.name : "";
    if (*name == '/') {
      std::snprintf(path.data(), path.size(), "%s", name);
      handle = path;
    } else if (place.descriptor >= 0) {
      const int used =
          std::snprintf(handle.data(), handle.size(), "/proc/%d/fd/%d", getpid(), place.descriptor);
      const ssize_t length = readlink(handle.data(), path.data(), PATH_MAX);
      if (length < 0) return;
      std::snprintf(&path[length], PATH_MAX, "%s%s", slash, name);
      std::snprintf(&handle[used], PATH_MAX, "%s%s", slash, name);
    }
  }

  Text path{};
  Text handle{};
};

/// The test lets no other operation begin while one of these lives.
class Turn {
 public:
  Turn(const char* verb, Place place) {
    static const char* const kFolder = secure_getenv("HEADRACE_FAULTS_FOLDER");
    static const char* const kSocket = secure_getenv("HEADRACE_FAULTS_SOCKET");
    if (kFolder == nullptr || kSocket == nullptr) return;
    const Address address(place);
    if (!std::string_view(address.path.data()).starts_with(kFolder)) return;

    sockaddr_un test{.sun_family = AF_UNIX};
    const auto length = offsetof(sockaddr_un, sun_path) + 1 +
                        std::string_view(kSocket).copy(&test.sun_path[1], sizeof test.sun_path - 1);
    socket_ = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (TEMP_FAILURE_RETRY(connect(socket_, reinterpret_cast<sockaddr*>(&test), length)) != 0)
      return;

    std::array<char, 5 * PATH_MAX> question;
    const int bytes = std::snprintf(question.data(), question.size(), "%s%c%s%c%s", verb, 0,
                                    address.path.data(), 0, address.handle.data());
    TEMP_FAILURE_RETRY(send(socket_, question.data(), bytes, MSG_NOSIGNAL));
    TEMP_FAILURE_RETRY(recv(socket_, &answer_, sizeof answer_, 0));
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (socket_ >= 0) close(socket_);
  }

  [[nodiscard]] int answer() const { return answer_; }

 private:
  int socket_ = -1;
  int answer_ = kProceed;
};

Word perform(const char* verb, Place place, const auto& operation) {
  const int errno_before = errno;
  const Turn turn(verb, place);
  errno = turn.answer() > 0 ? turn.answer() : errno_before;
  if (turn.answer() == kProceed) return operation();
  return turn.answer() > 0 ? -1 : 0;
}

}  // namespace

#define INTERCEPT(function, verb, place)                                                   \
  extern "C" Word intercept_##function(Word, Word, Word, Word, Word, Word) asm(#function); \
  Word intercept_##function(Word a, Word b, Word c, Word d, Word e, Word f) {              \
    static auto* const kReal = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, #function));   \
    return perform(verb, place, [&] { return kReal(a, b, c, d, e, f); });                  \
  }
#define INTERCEPT_WITH_64(function, verb, place) \
  INTERCEPT(function, verb, place)               \
  INTERCEPT(function##64, verb, place)

INTERCEPT_WITH_64(stat, "look", named(a))
INTERCEPT_WITH_64(lstat, "look", named(a))
INTERCEPT_WITH_64(fstat, "look", file(a))
INTERCEPT_WITH_64(fstatat, "look", at(a, b))
INTERCEPT_WITH_64(fstatvfs, "look", file(a))
INTERCEPT(statx, "look", at(a, b))
INTERCEPT(faccessat, "look", at(a, b))

INTERCEPT_WITH_64(open, opening(b), named(a))
INTERCEPT_WITH_64(openat, opening(c), at(a, b))
INTERCEPT_WITH_64(mmap, "open", file(e))
INTERCEPT_WITH_64(mkostemp, "create", named(a))
INTERCEPT(mkdir, "create", named(a))
INTERCEPT(mkdirat, "create", at(a, b))
INTERCEPT(link, "create", named(b))
INTERCEPT(linkat, "create", at(c, d))

INTERCEPT(read, "read", file(a))
INTERCEPT_WITH_64(pread, "read", file(a))
INTERCEPT(preadv2, "read", file(a))

INTERCEPT(write, "write", file(a))
INTERCEPT(writev, "write", file(a))
INTERCEPT_WITH_64(pwrite, "write", file(a))
INTERCEPT_WITH_64(pwritev, "write", file(a))
INTERCEPT_WITH_64(ftruncate, "write", file(a))
INTERCEPT_WITH_64(fallocate, "write", file(a))
INTERCEPT(copy_file_range, "write", file(c))
INTERCEPT(sync_file_range, "write", file(a))  // which promises nothing about power loss

INTERCEPT(fsync, "sync", file(a))
INTERCEPT(fdatasync, "sync", file(a))
INTERCEPT(syncfs, "sync_all", file(a))

INTERCEPT(rename, "rename", named(b))
INTERCEPT(renameat, "rename", at(c, d))
INTERCEPT(renameat2, "rename", at(c, d))

INTERCEPT(remove, "remove", named(a))
INTERCEPT(rmdir, "remove", named(a))
INTERCEPT(unlink, "remove", named(a))
INTERCEPT(unlinkat, "remove", at(a, b))
