#include "daemon/io/stream.hpp"

#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "proto/failure.hpp"

namespace headrace::io {
namespace {

using proto::Failure;

constexpr char kHandshakeRecord = 0x16;  // how TLS begins, and JSON never does

bool is_from_openssl(const error_code& error) {
  return error.category() == asio::error::get_ssl_category();
}

}  // namespace

struct Stream::Cipher : asio::ssl::stream<Socket&> {
  using stream::stream;
};

Stream::Stream(Socket socket, std::optional<Tls> required)
    : socket_(std::move(socket)), required_(std::move(required)) {}

Stream::~Stream() = default;

Task Stream::secure(Tls tls, std::string host) {
  cipher_ = std::make_unique<Cipher>(socket_, tls.new_session(host));
  error_code error;
  co_await cipher_->async_handshake(Cipher::client, noting(error));
  if (!error) co_return;

  if (const auto verdict = SSL_get_verify_result(cipher_->native_handle()); verdict != X509_V_OK) {
    throw Failure(proto::kind::kDenied, "its certificate is not trusted for {}: {}", host,
                  X509_verify_cert_error_string(verdict));
  }
  const int reason = is_from_openssl(error) ? ERR_GET_REASON(error.value()) : 0;
  if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_PACKET_LENGTH_TOO_LONG) {
    throw Failure(proto::kind::kInvalid, "it does not speak TLS");
  }
  throw Failure(proto::kind::kUnavailable, "the TLS handshake failed: {}", error.message());
}

asio::awaitable<std::optional<std::string>> Stream::open() {
  if (cipher_) co_return std::nullopt;
  char first = 0;
  error_code error;
  co_await socket_.async_receive(asio::buffer(&first, 1), Socket::message_peek, noting(error));
  if (error) {
    co_await readable();
    co_return std::nullopt;  // the first read ends likewise
  }

  if (first != kHandshakeRecord && !required_) co_return std::nullopt;
  if (first != kHandshakeRecord) co_return "this daemon speaks only TLS; give --tls or --ca-file";
  if (!required_) co_return "this daemon does not speak TLS";

  auto cipher = std::make_unique<Cipher>(socket_, required_->new_session());
  shaking_hands_ = true;
  co_await cipher->async_handshake(Cipher::server, noting(error));
  if (error) co_return "the TLS handshake failed: " + error.message();
  shaking_hands_ = false;
  cipher_ = std::move(cipher);
  co_return std::nullopt;
}

asio::awaitable<std::size_t> Stream::read(asio::mutable_buffer room, error_code& error) {
  if (cipher_) return cipher_->async_read_some(room, noting(error));
  return socket_.async_read_some(room, noting(error));
}

asio::awaitable<std::size_t> Stream::write(asio::const_buffer bytes, error_code& error) {
  if (cipher_) return asio::async_write(*cipher_, bytes, noting(error));
  // A peer in the middle of a handshake could make nothing of them.
  if (shaking_hands_) bytes = {};
  return asio::async_write(socket_, bytes, noting(error));
}

Task Stream::discard_input() {
  constexpr std::size_t kBytes = 4096;
  std::string discarded(kBytes, '\0');
  co_await readable();
  error_code error;
  while (!error) co_await socket_.async_read_some(asio::buffer(discarded), noting(error));
}

/// Once a read has met the end, Asio holds the next one back until a new event, which never comes.
/// A wait makes it look at the socket again.
Task Stream::readable() {
  error_code ignored;
  co_await socket_.async_wait(Socket::wait_read, noting(ignored));
}

Task Stream::finish() {
  error_code ignored;
  if (cipher_) {
    // Sends the closing alert without waiting for the peer's.
    SSL_set_shutdown(cipher_->native_handle(), SSL_RECEIVED_SHUTDOWN);
    co_await cipher_->async_shutdown(noting(ignored));
  }
  ignored = socket_.shutdown(Socket::shutdown_send, ignored);
}

}  // namespace headrace::io
