#pragma once

#include "daemon/server/http.hpp"
#include "daemon/server/log.hpp"
#include "daemon/server/policy.hpp"
#include "daemon/server/views.hpp"

namespace headrace::server {

/// The status page's addresses, and who may see them. Each request brings its token.
class StatusSite {
 public:
  StatusSite(const Views& views, const Policy& policy, Log& log)
      : views_(&views), policy_(&policy), log_(&log) {}

  void answer(const PageRequest& request, const PageReply& reply) const;

 private:
  /// Why no token may be sent over the request's connection, if so.
  [[nodiscard]] std::optional<std::string_view> objection_to(const PageRequest& request) const;
  void show(const PageRequest& request, const Identity& identity, const PageReply& reply) const;

  const Views* views_;
  const Policy* policy_;
  Log* log_;
};

}  // namespace headrace::server
