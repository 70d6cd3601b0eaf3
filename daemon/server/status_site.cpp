#include "daemon/server/status_site.hpp"

#include <utility>

#include "daemon/io/network.hpp"
#include "daemon/status/pages.hpp"

namespace headrace::server {
namespace {

using store::Store;

Page html(unsigned status, std::string document) {
  return {status, std::move(document), "text/html; charset=utf-8"};
}

bool is_on_this_host(const std::string& peer) try {
  return io::resolve(peer).is_loopback;
} catch (const proto::Failure&) {
  return false;  // its interface has gone
}

/// Ids are hexadecimal, so nothing needs decoding.
std::optional<std::string> id_in(const std::string& query, std::string_view prefix) {
  if (!query.starts_with(prefix)) return std::nullopt;
  return query.substr(prefix.size(), query.find('&') - prefix.size());
}

Store::Reply answering(PageReply reply) {
  return [reply = std::move(reply)](Store::Found found) {
    if (found.text) {
      reply(html(200, std::move(*found.text)));
    } else if (found.failure) {
      reply(html(503, status::notice_page("The queue cannot be read", found.failure->message)));
    } else {
      reply(html(404, status::notice_page("No such job", "It may have ended too long ago.")));
    }
  };
}

}  // namespace

void StatusSite::answer(const PageRequest& request, const PageReply& reply) const {
  if (const auto asset = status::asset_at(request.path)) {
    reply({200, std::string(asset->text), std::string(asset->content_type)});
  } else if (request.path != "/") {
    reply({404, "there are /, /healthz, /readyz and /metrics\n"});
  } else if (const auto objection = objection_to(request)) {
    reply(html(403, status::notice_page("This connection is not encrypted", *objection)));
  } else if (!request.token) {
    reply(html(401, status::sign_in_page("")));
  } else if (const auto identity = policy_->tokens.identify(digest_of(*request.token))) {
    show(request, *identity, reply);
  } else {
    log_->warn(fmt::format("the client at {} is refused the status page: the token is wrong",
                           request.peer));
    reply(html(401, status::sign_in_page("The token is wrong, or has been removed.")));
  }
}

std::optional<std::string_view> StatusSite::objection_to(const PageRequest& request) const {
  if (request.is_encrypted || policy_->config.allow_plaintext || is_on_this_host(request.peer)) {
    return std::nullopt;
  }
  if (policy_->tls) return "Open the same address with https:// in place of http://.";
  return "Your token would cross the network in the clear. Reach this port through an SSH tunnel, "
         "or ask the administrator to set tls_certificate and tls_key, or else allow_plaintext.";
}

void StatusSite::show(const PageRequest& request, const Identity& identity,
                      const PageReply& reply) const {
  const status::Reader reader{identity.name, identity.is_admin};
  if (const auto id = id_in(request.query, "job=")) {
    views_->show_job(
        viewer_of(identity), *id, [reader](const auto& job) { return job_page(job, reader); },
        answering(reply));
    return;
  }
  const auto before = id_in(request.query, "before=");
  const auto render = before ? status::history_page : status::overview_page;
  views_->show_overview(
      viewer_of(identity), before, [=](const auto& overview) { return render(overview, reader); },
      answering(reply));
}

}  // namespace headrace::server
