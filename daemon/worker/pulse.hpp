#pragma once

#include <thread>

#include "daemon/worker/parent.hpp"

namespace headrace::worker {

/// Tells the parent a few times a second that this process runs, whatever its other threads wait
/// for. If the parent dies, the process has a few seconds to checkpoint, and is then ended.
class Pulse {
 public:
  explicit Pulse(Parent& parent);

 private:
  std::jthread thread_;
};

}  // namespace headrace::worker
