#include "core/format/spec.hpp"

#include <initializer_list>
#include <utility>

namespace headrace {
namespace {

std::vector<std::string_view> those_set(
    std::initializer_list<std::pair<std::string_view, bool>> keys) {
  std::vector<std::string_view> set;
  for (const auto& [key, is_set] : keys) {
    if (is_set) set.push_back(key);
  }
  return set;
}

}  // namespace

std::vector<std::string_view> InputSpec::format_keys() const {
  return those_set({{"dtype", dtype.has_value()},
                    {"shape", shape.has_value()},
                    {"offset", offset.has_value()},
                    {"order", order.has_value()},
                    {"series", series.has_value()},
                    {"missing", missing.has_value()}});
}

std::vector<std::string_view> OutputSpec::format_keys() const {
  return those_set({{"order", order.has_value()},
                    {"byte_order", byte_order.has_value()},
                    {"npy_version", npy_version.has_value()},
                    {"chunks", chunks.has_value()},
                    {"shards", shards.has_value()},
                    {"compressor", compressor.has_value()},
                    {"level", level.has_value()},
                    {"zarr_format", zarr_format.has_value()},
                    {"bigtiff", bigtiff.has_value()},
                    {"imagej", imagej.has_value()},
                    {"dimension_names", dimension_names.has_value()},
                    {"attrs", attrs.has_value()}});
}

}  // namespace headrace
