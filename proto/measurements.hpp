#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "proto/json.hpp"

namespace headrace::proto {

/// What `doctor` and `tune` have found, as schema/measurements.schema.json describes it. Every
/// entry holds for one `model` of device and one number of `cores`.
struct Measurements {
  static constexpr int kVersion = 1;

  static std::filesystem::path file_in(const std::filesystem::path& state) {
    return state / "measurements.json";
  }
  /// Never throws: a file that is missing or cannot be used gives no entries.
  static Measurements read(const std::filesystem::path& file);

  Json value{{"version", kVersion},
             {"devices", Json::array()},
             {"file_systems", Json::array()},
             {"tunings", Json::array()}};
  std::optional<std::string> problem;  // why a file that is there cannot be used
  bool may_be_replaced = true;         // false if another release or user could still read it
};

}  // namespace headrace::proto
