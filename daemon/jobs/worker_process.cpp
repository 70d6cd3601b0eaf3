#include "daemon/jobs/worker_process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

#include "proto/failure.hpp"

namespace headrace::jobs {
namespace {

constexpr int kSocketInWorker = 3;
constexpr int kLockInWorker = 5;
constexpr int kMostWaits = 500;

/// The widest of OpenBLAS's sets of kernels that this processor can run, if that is known.
std::string_view blas_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return {};
}

/// Ours, with what OpenBLAS reads only as it loads.
std::vector<std::string> worker_environment() {
  // The engine calls it from its own threads. It would start one more for each core, and they spin.
  std::vector<std::string> entries{"OPENBLAS_NUM_THREADS=1"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("OPENBLAS_NUM_THREADS=")) entries.emplace_back(text);
  }
  // It takes a processor newer than itself for a Pentium 4, and is then several times slower.
  if (secure_getenv("OPENBLAS_CORETYPE") == nullptr && !blas_kernels().empty()) {
    entries.push_back("OPENBLAS_CORETYPE=" + std::string(blas_kernels()));
  }
  return entries;
}

/// Returns 0, or an error number.
int spawn(pid_t& pid, std::string program, int socket, const WorkerProcess::Options& options) {
  // Whatever a library prints must not spoil the JSON on standard output.
  std::map<int, int> sources{{STDOUT_FILENO, options.standard_error},
                             {STDERR_FILENO, options.standard_error},
                             {kSocketInWorker, socket}};
  if (options.standard_output) sources[WorkerProcess::kStandardOutput] = *options.standard_output;
  if (options.lock) sources[kLockInWorker] = *options.lock;
  std::map<int, io::Descriptor> copies;  // out of the way of the numbers that they go to
  for (const auto& [number, source] : sources) {
    copies[number] = io::Descriptor(::fcntl(source, F_DUPFD_CLOEXEC, kLockInWorker + 1));
    if (!copies[number]) return errno;
  }

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int number = STDOUT_FILENO; number <= kLockInWorker; ++number) {
    if (copies.contains(number)) {
      posix_spawn_file_actions_adddup2(&files, copies[number].get(), number);
    } else {
      posix_spawn_file_actions_addclose(&files, number);
    }
  }
  // Asio's sockets lack close-on-exec, and a worker must not hold a client's connection open.
  posix_spawn_file_actions_addclosefrom_np(&files, kLockInWorker + 1);

  // Blocked from the first instruction, until the worker can ignore them.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&blocked, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> environment = worker_environment();
  std::vector<char*> envp(environment.size() + 1, nullptr);
  std::ranges::transform(environment, envp.begin(), [](std::string& text) { return text.data(); });

  std::string socket_argument = std::to_string(kSocketInWorker);
  const std::array<char*, 3> argv{program.data(), socket_argument.data(), nullptr};
  const int error =
      posix_spawn(&pid, program.c_str(), &files, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

/// The worker sizes its pools of threads, which inherit this, only when it is told to start.
void confine(pid_t pid, const std::vector<int>& cores) {
  cpu_set_t allowed{};
  for (const int core : cores) CPU_SET(core, &allowed);
  if (!cores.empty()) ::sched_setaffinity(pid, sizeof allowed, &allowed);
}

}  // namespace

WorkerProcess::WorkerProcess(const Options& options) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("headrace-worker");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
    socket_ = io::Descriptor(ends[0]);
    const io::Descriptor theirs(ends[1]);
    errno = spawn(pid_, program, theirs.get(), options);
    if (errno == 0) {
      confine(pid_, options.cores);
      return;
    }
  }
  throw proto::Failure::from_errno(proto::kind::kDevice, "cannot start " + program);
}

WorkerProcess::~WorkerProcess() {
  kill();
  // One that is stuck in a driver or a file system may outlast even that.
  for (int waits = 0; waits < kMostWaits && !has_ended(); ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void WorkerProcess::kill() const {
  if (!status_) ::kill(pid_, SIGKILL);
}

bool WorkerProcess::has_ended() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return status_.has_value();
}

std::optional<std::string> WorkerProcess::ending() {
  if (!has_ended() || !status_) return std::nullopt;
  if (WIFEXITED(*status_)) return fmt::format("exited with status {}", WEXITSTATUS(*status_));
  const char* const name = sigdescr_np(WTERMSIG(*status_));
  return fmt::format("died of signal {} ({})", WTERMSIG(*status_), name ? name : "unnamed");
}

}  // namespace headrace::jobs
