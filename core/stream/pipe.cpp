#include "core/stream/pipe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

namespace headrace {
namespace {

namespace fs = std::filesystem;
using Direction = Pipe::Direction;

/// The descriptor of the command that a path such as /dev/stdin or /dev/fd/63 stands for.
std::optional<int> descriptor_named(const fs::path& path) {
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  const std::string name = path.filename();
  int number = 0;
  const auto [end, failure] = std::from_chars(name.data(), name.data() + name.size(), number);
  return failure == std::errc{} && *end == '\0' ? std::optional(number) : std::nullopt;
}

Error pipe_error(const Pipe& pipe) {
  return pipe.direction == Direction::in ? file_error(ErrorKind::input, "read", pipe.path)
                                         : file_error(ErrorKind::output, "write", pipe.path);
}

FileStatus hold(Pipe& pipe, int descriptor) {
  pipe.handle = std::make_shared<Descriptor>(descriptor);
  FileStatus status{};
  if (descriptor < 0 || ::fstat(descriptor, &status) != 0) throw pipe_error(pipe);
  pipe.id = id_of(status);
  pipe.is_duplex = S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
  return status;
}

Pipe of_command(Pipe pipe, int number, std::optional<int> standard_output) {
  if (!standard_output) {
    throw Error(ErrorKind::invalid,
                "{} works only in `headrace run` and `headrace eval`, since the daemon does not "
                "share its clients' standard streams; use a FIFO",
                pipe.path);
  }
  const bool reads = pipe.direction == Direction::in;
  if (number == (reads ? STDIN_FILENO : STDOUT_FILENO)) {
    pipe.is_standard = true;
    hold(pipe, ::fcntl(reads ? STDIN_FILENO : *standard_output, F_DUPFD_CLOEXEC, 0));
    return pipe;
  }
  // As a shell's <(...) gives. The worker has not inherited it.
  const std::string theirs = fmt::format("/proc/{}/fd/{}", ::getppid(), number);
  if (number <= STDERR_FILENO ||
      !S_ISFIFO(hold(pipe, ::open(theirs.c_str(), O_PATH | O_CLOEXEC)).st_mode)) {
    throw Error(ErrorKind::invalid, "{} cannot be an {}", pipe.path, reads ? "input" : "output");
  }
  return pipe;
}

std::optional<FileStatus> status_or_nothing(const Files& files, const std::string& path) {
  try {
    return files.status(path);
  } catch (const Error&) {
    return std::nullopt;  // opening it as a file will say why
  }
}

}  // namespace

std::optional<Pipe> Pipe::at(const std::string& path, Direction direction, const Files& files,
                             std::optional<int> standard_output) {
  Pipe pipe{path, direction};
  if (const auto number = descriptor_named(fs::path(path).lexically_normal())) {
    return of_command(pipe, *number, standard_output);
  }
  const std::optional<FileStatus> allowed = status_or_nothing(files, path);
  if (!allowed || !S_ISFIFO(allowed->st_mode)) return std::nullopt;
  const bool reads = direction == Direction::in;
  const auto [folder, name] = reads ? files.locate(path) : files.locate_output(path);
  if (!S_ISFIFO(hold(pipe, folder.hold(name, reads ? R_OK : W_OK).release()).st_mode)) {
    throw Error(ErrorKind::denied, "{} was replaced while the job was being checked", path);
  }
  return pipe;
}

bool Pipe::is_at(const std::string& path, const Files& files) {
  return descriptor_named(fs::path(path).lexically_normal()) ||
         S_ISFIFO(status_or_nothing(files, path).value_or(FileStatus{}).st_mode);
}

PipeEnd::PipeEnd(Pipe pipe) : pipe_(std::move(pipe)), alarm_(::eventfd(0, EFD_CLOEXEC)) {
  if (!alarm_) throw error();
}

bool PipeEnd::open() {
  const bool reads = pipe_.direction == Direction::in;
  const int held = pipe_.handle->get();
  FileStatus status{};
  ::fstat(held, &status);
  // A standard stream's flags are shared with other programs, so only a fresh opening may be made
  // not to block. A read that follows a poll has no need of that.
  if (S_ISFIFO(status.st_mode) && !(pipe_.is_standard && reads)) {
    descriptor_ = reopen(held, (reads ? O_RDONLY : O_WRONLY) | O_NONBLOCK);
  }
  if (!descriptor_ && pipe_.is_standard) {
    descriptor_ = Descriptor(::fcntl(held, F_DUPFD_CLOEXEC, 0));
    may_block_ = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || ::isatty(held) == 1;
  }
  if (!descriptor_ && errno == ENXIO) return false;
  if (!descriptor_) throw error();
  ::fcntl(descriptor_.get(), F_SETPIPE_SZ,
          static_cast<int>(kMiB));  // fewer turns, if it is allowed
  return true;
}

bool PipeEnd::await(short events, int milliseconds, const std::stop_token& stop) const {
  const std::stop_callback wake(stop, [this] { ::eventfd_write(alarm_.get(), 1); });
  std::array<pollfd, 2> watched{{{descriptor_.get(), events, 0}, {alarm_.get(), POLLIN, 0}}};
  if (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds)) < 0) throw error();
  return !stop.stop_requested();
}

Index PipeEnd::read(Bytes to, const std::stop_token& stop) {
  if (!descriptor_) open();
  // A FIFO that has had no writer yet reads as ended, but does not poll so.
  while (await(POLLIN, -1, stop)) {
    const ssize_t count = ::read(descriptor_.get(), to.data(), to.size());
    if (count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR) throw error();
  }
  return 0;
}

void PipeEnd::write(ConstBytes bytes, const std::stop_token& stop) {
  constexpr int kBetweenTries = 10;  // nothing announces a reader
  while (!descriptor_ && !open()) {
    if (!await(0, kBetweenTries, stop)) return;
  }
  while (!bytes.empty() && await(POLLOUT, -1, stop)) {
    const std::size_t most = may_block_ ? PIPE_BUF : bytes.size();
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), std::min(bytes.size(), most));
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw error();
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
}

Error PipeEnd::error() const {
  if (errno != EPIPE) return pipe_error(pipe_);
  return {ErrorKind::output, "cannot write {}: its reader has closed it (broken pipe)", pipe_.path};
}

}  // namespace headrace
