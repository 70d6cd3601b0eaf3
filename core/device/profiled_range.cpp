#include "core/device/profiled_range.hpp"

#if HEADRACE_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace headrace {

#if HEADRACE_CUDA
ProfiledRange::ProfiledRange(std::string_view name) { nvtxRangePushA(&name.front()); }
ProfiledRange::~ProfiledRange() { nvtxRangePop(); }
#else
ProfiledRange::ProfiledRange(std::string_view /*name*/) {}
ProfiledRange::~ProfiledRange() = default;
#endif

}  // namespace headrace
