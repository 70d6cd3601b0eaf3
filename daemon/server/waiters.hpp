#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/server/call.hpp"

namespace headrace::server {

/// The calls that wait for jobs to end.
class Waiters {
 public:
  void add(const std::string& id, const Call& call, bool wants_progress);
  void tell_progress(const std::string& id, const proto::Json& report) const;
  void answer(const std::string& id, const std::string& report);
  /// Fails every call, now and from now on.
  void close();

 private:
  static constexpr std::size_t kFewestToSweep = 64;

  struct Waiter {
    Call call;
    bool wants_progress;
  };

  void drop_abandoned();

  std::unordered_map<std::string, std::vector<Waiter>> by_job_;
  std::size_t count_ = 0;
  std::size_t next_sweep_ = kFewestToSweep;
  bool closed_ = false;
};

}  // namespace headrace::server
