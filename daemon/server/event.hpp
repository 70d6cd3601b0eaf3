#pragma once

#include <cstdint>
#include <string>

namespace headrace::server {

/// Something for the log.
struct Event {
  enum class Severity : std::uint8_t { debug, info, warning, error };

  Severity severity;
  std::string message;  // a whole sentence; it may hold a user's text, as it was written
  std::string job;      // the id, if it is about one
  std::string token;    // the name, if it is about a client or its job
};

}  // namespace headrace::server
