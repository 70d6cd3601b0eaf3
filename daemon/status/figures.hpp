#pragma once

#include <cstdint>
#include <string>

#include "proto/json.hpp"

/// Numbers as people read them.
namespace headrace::status {

/// "4.2 ms", "1.30 s" or "2 h 05 min".
std::string duration(double seconds);
/// "7.4 GB/s", or a dash if nothing moved.
std::string rate(double bytes, double seconds);
/// Rounded down, so that only the whole is 100%. A dash for null.
std::string percent(const proto::Json& share);
/// "1,536".
std::string grouped(std::int64_t count);
/// "1 pass" or "2 passes".
std::string counted(std::int64_t count, const char* one, const char* many);

inline constexpr const char* kNothing = "–";

}  // namespace headrace::status
