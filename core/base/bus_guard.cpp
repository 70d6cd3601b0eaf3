#include "core/base/bus_guard.hpp"

#include <csetjmp>
#include <csignal>
#include <mutex>

namespace headrace {
namespace {

// A signal handler can reach nothing but a global.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
thread_local sigjmp_buf* volatile escape = nullptr;

void on_bus_error(int signal) {
  if (escape != nullptr) siglongjmp(*escape, 1);
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

void install_handler() {
  struct sigaction action{};
  action.sa_handler = on_bus_error;
  action.sa_flags = SA_NODEFER;  // so that leaving by a jump need not restore the signal mask
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace

bool without_bus_error(const std::function<void()>& access) {
  static std::once_flag installed;
  std::call_once(installed, install_handler);

  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    escape = nullptr;
    return false;
  }
  escape = &here;
  access();
  escape = nullptr;
  return true;
}

}  // namespace headrace
