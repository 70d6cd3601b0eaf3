#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <memory>
#include <optional>
#include <string>

#include "daemon/io/coroutine.hpp"
#include "daemon/io/descriptor.hpp"
#include "daemon/io/tls.hpp"

namespace headrace::io {

using Socket = asio::generic::stream_protocol::socket;

inline Socket adopt(asio::io_context& context, Descriptor socket) {
  // The protocol matters only to calls that open or name a socket.
  return {context, asio::generic::stream_protocol(AF_UNSPEC, 0), socket.release()};
}

/// The bytes of a connection, in the clear or through TLS. A read and a write may overlap.
class Stream {
 public:
  /// With `required`, the peer must begin with a handshake.
  explicit Stream(Socket socket, std::optional<Tls> required = {});
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// The calling side's handshake. Throws Failure.
  Task secure(Tls tls, std::string host);
  /// Comes before the first read, and waits for the peer to begin. Gives the reason if the two
  /// cannot talk; what is written then goes in the clear, so that the peer can be told.
  asio::awaitable<std::optional<std::string>> open();

  asio::awaitable<std::size_t> read(asio::mutable_buffer room, error_code& error);
  asio::awaitable<std::size_t> write(asio::const_buffer bytes, error_code& error);
  /// Until the peer stops sending.
  Task discard_input();
  /// Tells the peer that nothing more will be written.
  Task finish();

  [[nodiscard]] Socket& socket() { return socket_; }

 private:
  struct Cipher;

  Task readable();

  Socket socket_;
  std::optional<Tls> required_;
  std::unique_ptr<Cipher> cipher_;
  bool shaking_hands_ = false;
};

}  // namespace headrace::io
