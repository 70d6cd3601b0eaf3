#pragma once

#include "daemon/worker/parent.hpp"

namespace headrace::worker {

/// Answers the parent's calls, which docs/worker-protocol.md lists, until it hangs up. Then stops
/// its work, and keeps what can be resumed.
void serve(Parent& parent);

}  // namespace headrace::worker
