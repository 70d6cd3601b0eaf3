#include "daemon/cli/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <vector>

#include "daemon/cli/measure/render.hpp"
#include "daemon/cli/table.hpp"
#include "daemon/cli/words.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

using proto::Json;

std::string seconds(double count) { return fmt::format("{:.3f} s", count); }
std::string percent(double share) { return fmt::format("{:.0f}%", std::floor(100 * share)); }

/// A plan has -1 for what depends on the length of an endless input.
std::string amount(const Json& count, std::string (*show)(const Json&)) {
  return count < 0 ? "endless" : show(count);
}

std::string rate(double bytes, double in_seconds) {
  return bytes == 0 || in_seconds == 0 ? "-" : byte_rate(bytes / in_seconds);
}

std::string counted(const Json& count, const char* one, const char* many) {
  return fmt::format("{} {}", word(count), count == 1 ? one : many);
}

std::string clock_time(double in_seconds) {
  const auto whole = std::llround(in_seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// With the fewest digits that give back the number in its own precision.
std::string real(const Json& number, bool is_double) {
  if (number == "NaN") return "nan";
  if (number.is_string()) return number == "Infinity" ? "inf" : "-inf";
  std::string digits =
      is_double ? fmt::format("{}", number.get<double>()) : fmt::format("{}", number.get<float>());
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return digits;
}

std::string element(const Json& value, const std::string& dtype) {
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  if (value.is_number_integer()) return word(value);
  const bool is_double = dtype == "float64" || dtype == "complex128";
  if (!value.is_array()) return real(value, is_double);
  const std::string imaginary = real(value[1], is_double);
  return fmt::format("({}{}{}j)", real(value[0], is_double), imaginary.starts_with('-') ? "" : "+",
                     imaginary);
}

std::string nested(const Json& value, const std::string& dtype, std::size_t rank) {
  if (rank == 0) return element(value, dtype);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(nested(item, dtype, rank - 1));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string stage_table(const Json& stages) {
  Table rows{{"stage", "bytes", "busy", "rate", "overlapped"}};
  for (const auto& [name, stage] : stages.items()) {
    const double busy = stage.at("busy_seconds");
    const double overlapped = stage.at("overlapped_seconds");
    rows.push_back({name, size(stage.at("bytes")), seconds(busy), rate(stage.at("bytes"), busy),
                    busy > 0 ? percent(overlapped / busy) : "-"});
  }
  return render_table(rows, "<>>>>");
}

/// Nothing where all was staged. Older daemons do not say.
std::string transfer_line(const Json& report) {
  const Json paths = report.value("transfer", Json::object());
  if (paths.size() == paths.count("staged")) return "";
  std::vector<std::string> parts;
  for (const auto& [path, bytes] : paths.items()) parts.push_back(size(bytes) + ' ' + path);
  return fmt::format("transfer: {}\n", fmt::join(parts, ", "));
}

std::string share_of_ceiling(const Json& report) {
  const Json fraction = report.value("ceiling_fraction", Json());
  return fraction.is_null() ? "" : fmt::format("; {} of the measured ceiling", percent(fraction));
}

std::string peaks(const Json& figures) {
  return fmt::format("peak memory: {} on the device, {} on the host\n",
                     size(figures.at("peak_device_bytes")), size(figures.at("peak_host_bytes")));
}

}  // namespace

std::string render_value(const Json& report, const std::string& name) {
  const Json& array = report.at("outputs").at(name);
  return nested(report.at("values").at(name), array.at("dtype"), array.at("shape").size()) + '\n';
}

std::string render_values(const Json& report) {
  std::string text;
  for (const auto& value : report.at("values").items()) {
    text +=
        fmt::format("{} = {}", proto::printable(value.key()), render_value(report, value.key()));
  }
  return text;
}

std::string render_summary(const Json& report) {
  const std::string state = report.at("state");
  if (report.at("passes") == 0) return state + '\n';
  const Json& overlap = report.at("overlap");
  const Json devices = report.value("devices", Json::array());  // older daemons have none
  const std::int64_t resumed = report.at("resumed_tiles");
  const Json& done = report.at("progress");
  return fmt::format(
      "{} on {}: {}, {}, {}{}\n{}overlap: {}; bottleneck: {}\n{}", state,
      devices.empty() ? word(report.at("device")) : joined(devices), seconds(report.at("seconds")),
      counted(report.at("passes"), "pass", "passes"),
      counted(report.at("tiles"), "tile", "tiles") +
          (resumed > 0 ? fmt::format(" ({} resumed)", resumed) : ""),
      done.is_null() ? "" : fmt::format(", {} done", percent(done)),
      stage_table(report.at("stages")) + transfer_line(report),
      overlap.is_null() ? "nothing to hide" : fmt::format("{:.2f}", overlap.get<double>()),
      word(report.at("bottleneck")) + share_of_ceiling(report), peaks(report));
}

std::string render_brief(const Json& report) {
  std::string text = fmt::format("{} in {}\n{}", word(report.at("state")),
                                 seconds(report.at("seconds")), render_values(report));
  text.pop_back();
  return boost::replace_all_copy(text, "\n", "; ") + '\n';
}

std::string render_progress(const Json& report, std::size_t width) {
  constexpr std::size_t kBarWidth = 30;
  if (report.at("state") == "queued") return "queued";
  const double elapsed = report.at("seconds");
  const Json& stages = report.at("stages");
  const double read = stages.at("read").at("bytes");
  const double written = stages.at("write").at("bytes");
  const std::string speed = rate(std::max(read, written), elapsed);
  if (report.at("progress").is_null()) {
    return fmt::format("{} read  {}", size(stages.at("read").at("bytes")), speed).substr(0, width);
  }
  const double done = report.at("progress");
  const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
  const double tiles = report.at("tiles");
  const double resumed = report.at("resumed_tiles");
  const double done_now = tiles > 0 ? done * (tiles - resumed) / tiles : 0;
  return fmt::format("[{:<{}}] {:>4}  {}  {} left", filled, kBarWidth, percent(done), speed,
                     done_now > 0 ? clock_time(elapsed * (1 - done) / done_now) : "?")
      .substr(0, width);
}

std::string render_jobs(const Json& reports) {
  Table rows{{"id", "state", "done", "time", "device"}};
  for (const Json& report : reports) {
    const Json& done = report.at("progress");
    rows.push_back({word(report.at("id")), word(report.at("state")),
                    done.is_null() ? "-" : percent(done), seconds(report.at("seconds")),
                    word(report.at("device"))});
  }
  return render_table(rows, "<<>><");
}

std::string render_plan(const Json& plan) {
  Table arrays{{"name", "dtype", "shape"}};
  for (const auto& [name, array] : plan.at("arrays").items()) {
    arrays.push_back({name, word(array.at("dtype")), shape(array.at("shape"))});
  }
  Table passes{{"pass", "tile", "tiles", "reads", "writes", "device memory", "gives"}};
  for (const Json& pass : plan.at("passes")) {
    passes.push_back({std::to_string(passes.size()), shape(pass.at("tile")),
                      amount(pass.at("tiles"), word), amount(pass.at("read_bytes"), size),
                      amount(pass.at("written_bytes"), size), size(pass.at("device_bytes")),
                      joined(pass.at("results"))});
  }
  return fmt::format("{}\n{}\non {}: reads {}, writes {}, needs {} of scratch space\n{}",
                     render_table(arrays, "<<<"), render_table(passes, "<<>>>><"),
                     word(plan.at("device")), amount(plan.at("read_bytes"), size),
                     amount(plan.at("written_bytes"), size), size(plan.at("scratch_bytes")),
                     peaks(plan) + render_outlook(plan));
}

}  // namespace headrace::cli
