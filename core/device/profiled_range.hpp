#pragma once

#include <string_view>

namespace headrace {

/// An NVTX range on this thread, which Nsight Systems shows. With no profiler it costs a call.
class ProfiledRange {
 public:
  /// `name` is a whole literal.
  explicit ProfiledRange(std::string_view name);
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;
  ~ProfiledRange();
};

}  // namespace headrace
