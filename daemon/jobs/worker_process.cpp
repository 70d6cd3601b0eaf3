#include "daemon/jobs/worker_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <vector>

#include "proto/failure.hpp"

namespace headrace::jobs {
namespace {

constexpr int kSocketInWorker = 3;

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
int spawn(pid_t& pid, std::string program, int socket, std::optional<int> standard_output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kSocketInWorker);
  int last = kSocketInWorker;
  if (standard_output) {
    last = WorkerProcess::kStandardOutput;
    posix_spawn_file_actions_adddup2(&files, *standard_output, last);
  }
  // Whatever a library prints must not spoil the JSON on standard output.
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  // Asio's sockets lack close-on-exec, and a worker must not hold a client's connection open.
  posix_spawn_file_actions_addclosefrom_np(&files, last + 1);

  // Blocked from the first instruction, until the worker can ignore them.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&blocked, signal);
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

}  // namespace

WorkerProcess::WorkerProcess(std::optional<int> standard_output) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("headrace-worker");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
    socket_ = io::Descriptor(ends[0]);
    const io::Descriptor theirs(ends[1]);
    errno = spawn(pid_, program, theirs.get(), standard_output);
    if (errno == 0) return;
  }
  throw proto::Failure::from_errno(proto::kind::kDevice, "cannot start " + program);
}

WorkerProcess::~WorkerProcess() {
  if (status_) return;
  kill();
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void WorkerProcess::kill() const {
  if (!status_) ::kill(pid_, SIGKILL);
}

std::optional<std::string> WorkerProcess::ending() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  if (!status_) return std::nullopt;
  if (WIFEXITED(*status_)) return fmt::format("exited with status {}", WEXITSTATUS(*status_));
  const char* const name = sigdescr_np(WTERMSIG(*status_));
  return fmt::format("died of signal {} ({})", WTERMSIG(*status_), name ? name : "unnamed");
}

}  // namespace headrace::jobs
