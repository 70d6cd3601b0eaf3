#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "daemon/cli/arguments.hpp"
#include "daemon/cli/progress_bar.hpp"
#include "daemon/io/rpc_client.hpp"
#include "daemon/io/tls.hpp"

namespace headrace::cli {

/// A daemon, to which it has said hello. Calls block, and throw Failure.
class Remote {
 public:
  explicit Remote(const Arguments& arguments);

  proto::Json call(const char* method, proto::Json params);
  /// For a call that is harmless to repeat: if the daemon goes away, it is asked again when it is
  /// back. Any answer is final.
  proto::Json insist(const char* method, const proto::Json& params);
  /// The report of the job when it has ended, however often the daemon restarts meanwhile.
  proto::Json watch(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;
  using Condition = std::function<bool()>;

  void pause();
  void connect();
  proto::Json ask(const char* method, proto::Json params, const Condition& is_late);
  /// Why there is no answer.
  [[nodiscard]] proto::Failure silence(bool is_late) const;
  proto::Json persist(const char* method, const proto::Json& params, const Condition& may_repeat);
  void reconnect(proto::Failure cause, Clock::time_point lost);

  const Arguments* arguments_;
  std::optional<io::Tls> tls_;
  std::chrono::duration<double> reconnect_time_;
  std::string token_;
  io::EventLoop loop_;
  bool interrupted_ = false;
  io::Subscription signals_;
  ProgressBar bar_;
  std::optional<io::RpcClient> link_;
};

}  // namespace headrace::cli
