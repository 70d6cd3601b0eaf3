#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

// NOLINTBEGIN(readability-identifier-naming): OpenSSL's names.
struct ssl_ctx_st;
struct ssl_st;
// NOLINTEND(readability-identifier-naming)

namespace headrace::io {

/// One side's certificates and rules, for TLS 1.2 or later. Copies share them.
class Tls {
 public:
  // The files are PEM. Both throw Failure.
  static Tls for_server(const std::filesystem::path& certificate, const std::filesystem::path& key);
  /// Trusts the certificates in `authorities`, or else the system's.
  static Tls for_client(const std::optional<std::string>& authorities);

  /// Whether a server's certificate has expired, or is not valid yet.
  [[nodiscard]] bool is_out_of_date() const;

  /// For the caller to own. A client's accepts only a certificate for `host`.
  [[nodiscard]] ssl_st* new_session(const std::string& host = {}) const;

 private:
  Tls();

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace headrace::io
