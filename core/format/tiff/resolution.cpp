#include "core/format/tiff/resolution.hpp"

#include <algorithm>
#include <cmath>

namespace headrace::tiff {
namespace {

/// The tags are fractions of 32-bit numbers.
bool is_resolution(double value) { return value > 1e-9 && value < 4e9; }
bool is_unit(double value) {
  return value == RESUNIT_NONE || value == RESUNIT_INCH || value == RESUNIT_CENTIMETER;
}

double take(std::vector<Attribute>& attributes, std::string_view name, bool (*is_valid)(double)) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  if (found == attributes.end()) return 1;
  const auto numbers = numbers_of(*found);
  if (!numbers || numbers->size() != 1 || !is_valid(static_cast<double>(numbers->front())))
    return 1;
  attributes.erase(found);
  return static_cast<double>(numbers->front());
}

}  // namespace

std::vector<Attribute> resolution_of(const Directory& directory) {
  const auto x = directory.field<float>(TIFFTAG_XRESOLUTION);
  const auto y = directory.field<float>(TIFFTAG_YRESOLUTION);
  if (!is_resolution(x) || !is_resolution(y) || (x == 1 && y == 1)) return {};
  const auto unit = directory.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  return {{"XResolution", fmt::format("{}", x), DType::float32},
          {"YResolution", fmt::format("{}", y), DType::float32},
          {"ResolutionUnit", std::to_string(unit), DType::int64}};
}

Resolution take_resolution(std::vector<Attribute>& attributes) {
  return {take(attributes, "XResolution", is_resolution),
          take(attributes, "YResolution", is_resolution),
          static_cast<int>(take(attributes, "ResolutionUnit", is_unit))};
}

}  // namespace headrace::tiff
