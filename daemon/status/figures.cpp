#include "daemon/status/figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace headrace::status {

std::string duration(double seconds) {
  if (seconds == 0) return "0 s";
  if (seconds < 1) return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.01 ? 1 : 0);
  if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string rate(double bytes, double seconds) {
  if (bytes == 0 || seconds == 0) return kNothing;
  const double mega = bytes / seconds / 1e6;
  return mega < 1e3 ? fmt::format("{:.1f} MB/s", mega) : fmt::format("{:.1f} GB/s", mega / 1e3);
}

std::string percent(const proto::Json& share) {
  return share.is_null() ? kNothing : fmt::format("{:.0f}%", std::floor(100 * share.get<double>()));
}

std::string grouped(std::int64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string counted(std::int64_t count, const char* one, const char* many) {
  return fmt::format("{} {}", grouped(count), count == 1 ? one : many);
}

}  // namespace headrace::status
