#include "core/base/descriptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace headrace {

Descriptor reopen(int descriptor, int flags) {
  return Descriptor(::open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), flags | O_CLOEXEC));
}

}  // namespace headrace
