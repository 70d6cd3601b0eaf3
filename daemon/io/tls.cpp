#include "daemon/io/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <new>
#include <system_error>

#include "proto/failure.hpp"

namespace headrace::io {
namespace {

/// Throws the first of OpenSSL's errors, which is the nearest to the cause.
[[noreturn]] void refuse(const char* what, const std::string& file) {
  const auto code = ERR_get_error();
  ERR_clear_error();
  std::string cause = "it must be in PEM form, with no passphrase";
  if (ERR_SYSTEM_ERROR(code)) {
    cause = std::generic_category().message(ERR_GET_REASON(code));
  } else if (const char* const reason = ERR_reason_error_string(code)) {
    const bool is_about_form =
        ERR_GET_LIB(code) != ERR_LIB_SSL && ERR_GET_LIB(code) != ERR_LIB_X509;
    cause = is_about_form ? fmt::format("{}; {}", reason, cause) : reason;
  }
  throw proto::Failure(proto::kind::kInvalid, "cannot use {} {}: {}", what, file, cause);
}

}  // namespace

Tls::Tls() : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  if (!context_) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  ERR_clear_error();
}

Tls Tls::for_server(const std::filesystem::path& certificate, const std::filesystem::path& key) {
  Tls tls;
  SSL_CTX* const context = tls.context_.get();
  // Clients do not resume, so nothing is kept for those that have gone.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // Or OpenSSL would ask the terminal, and wait.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1) {
    refuse("tls_certificate", certificate);
  }
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1) {
    refuse("tls_key", key);
  }
  if (SSL_CTX_check_private_key(context) != 1) {
    throw proto::Failure(proto::kind::kInvalid, "tls_key {} is not the key of tls_certificate {}",
                         key.string(), certificate.string());
  }
  return tls;
}

Tls Tls::for_client(const std::optional<std::string>& authorities) {
  Tls tls;
  SSL_CTX* const context = tls.context_.get();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (!authorities) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, authorities->c_str()) != 1) {
    refuse("the CA file", *authorities);
  }
  return tls;
}

bool Tls::is_out_of_date() const {
  const X509* const certificate = SSL_CTX_get0_certificate(context_.get());
  return X509_cmp_timeframe(nullptr, X509_get0_notBefore(certificate),
                            X509_get0_notAfter(certificate)) != 0;
}

ssl_st* Tls::new_session(const std::string& host) const {
  std::unique_ptr<SSL, decltype(&SSL_free)> session(SSL_new(context_.get()), SSL_free);
  if (!session) throw std::bad_alloc();
  if (!host.empty()) {
    if (SSL_set1_host(session.get(), host.c_str()) != 1) refuse("the host name", host);
    // A proxy may route by the name. An address in digits must not be sent as one.
    const bool is_name = X509_VERIFY_PARAM_get0_host(SSL_get0_param(session.get()), 0) != nullptr;
    if (is_name) SSL_set_tlsext_host_name(session.get(), host.c_str());
  }
  return session.release();
}

}  // namespace headrace::io
