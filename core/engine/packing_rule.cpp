#include "core/engine/packing_rule.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <string_view>

#include "core/base/error.hpp"
#include "core/expr/promotion.hpp"

namespace headrace {
namespace {

using enum DType;

bool is_nan(long double number) { return std::isnan(number); }

struct Factor {
  long double value = 0;
  DType dtype{};
};

/// One file's attributes, each checked as it is read.
class Reader {
 public:
  Reader(const std::vector<Attribute>& attributes, const std::string& path)
      : attributes_(attributes), path_(path) {}

  [[nodiscard]] std::optional<Factor> factor(std::string_view name) const {
    const Attribute* attribute = find(name);
    if (attribute == nullptr) return std::nullopt;
    const auto numbers = numbers_of(*attribute);
    if (!numbers || numbers->size() != 1 || !std::isfinite(numbers->front())) {
      refuse(*attribute, "one finite number");
    }
    const bool is_whole = attribute->json.find_first_of(".eE") == std::string::npos;
    return Factor{numbers->front(), attribute->dtype.value_or(is_whole ? int64 : float64)};
  }

  [[nodiscard]] std::vector<long double> markers() const {
    constexpr std::size_t kMostMarkers = 32;  // each is a comparison in the kernel
    std::vector<long double> all;
    for (const char* name : {"_FillValue", "missing_value"}) {
      const Attribute* attribute = find(name);
      if (attribute == nullptr) continue;
      const auto numbers = numbers_of(*attribute);
      if (!numbers || numbers->size() > kMostMarkers) {
        refuse(*attribute, fmt::format("a number, or a list of up to {}", kMostMarkers));
      }
      all.insert(all.end(), numbers->begin(), numbers->end());
    }
    return all;
  }

  [[nodiscard]] DType meant(DType stored) const {
    const Attribute* attribute = find("_Unsigned");
    if (attribute == nullptr || !is_integer(stored)) return stored;
    const std::string word =
        boost::to_lower_copy(boost::trim_copy_if(attribute->json, boost::is_any_of("[\"]")));
    if (word != "true" && word != "false") refuse(*attribute, R"("true" or "false")");
    return *dtype_named(fmt::format("{}int{}", word == "true" ? "u" : "", 8 * size_of(stored)));
  }

 private:
  [[nodiscard]] const Attribute* find(std::string_view name) const {
    const auto found = std::ranges::find(attributes_, name, &Attribute::name);
    return found != attributes_.end() && found->json != "null" ? &*found : nullptr;
  }

  [[noreturn]] void refuse(const Attribute& attribute, std::string_view what) const {
    constexpr std::size_t kLongest = 60;
    throw Error(ErrorKind::input, "cannot decode {}: {} must be {}, not {}{}", path_,
                attribute.name, what, attribute.json.substr(0, kLongest),
                attribute.json.size() > kLongest ? "..." : "");
  }

  const std::vector<Attribute>& attributes_;
  const std::string& path_;
};

bool holds(DType dtype, long double number) {
  return !is_integer(dtype) ||
         (number == std::floor(number) && number >= static_cast<long double>(lowest_of(dtype)) &&
          number <= static_cast<long double>(highest_of(dtype)));
}

DType scaled_dtype(DType meant, const std::optional<Factor>& scale,
                   const std::optional<Factor>& offset, bool masks) {
  if (offset) {
    const bool single = scale && scale->dtype == float32 && offset->dtype == float32;
    return single && meant != int32 && meant != uint32 ? float32 : float64;
  }
  if (kind_of(scale->dtype) == Kind::floating) return scale->dtype;
  return !masks && casts_safely(meant, scale->dtype) ? scale->dtype : float64;
}

DType masked_dtype(DType meant) {
  if (!is_integer(meant)) return meant;
  return size_of(meant) <= 2 ? float32 : float64;
}

}  // namespace

PackingRule packing_rule(DType stored, const std::vector<Attribute>& attributes,
                         const std::string& path) {
  if (stored == boolean || is_complex(stored)) {
    const auto found = std::ranges::find_if(attributes, changes_values);
    if (found == attributes.end()) return {.meant = stored, .result = stored, .working = stored};
    throw Error(ErrorKind::input, "cannot decode {}: {} applies to integers and floats, not to {}",
                path, found->name, name_of(stored));
  }
  const Reader reader(attributes, path);
  const std::optional<Factor> scale = reader.factor("scale_factor");
  const std::optional<Factor> offset = reader.factor("add_offset");
  PackingRule rule{.markers = reader.markers(), .meant = reader.meant(stored)};

  const bool has_nan = std::erase_if(rule.markers, is_nan) > 0;
  const bool masks = !rule.markers.empty();
  if (has_nan && !masks && !is_integer(stored)) {
    rule.result = stored;  // xarray takes such floats to have their final dtype already
  } else if (scale || offset) {
    rule.result = scaled_dtype(rule.meant, scale, offset, masks);
  } else {
    rule.result = masks ? masked_dtype(rule.meant) : rule.meant;
  }

  // Where the sign is reinterpreted, files spell a marker either way.
  std::erase_if(rule.markers, [&](long double marker) {
    return !holds(stored, marker) && !holds(rule.meant, marker);
  });
  rule.markers.erase(std::ranges::unique(rule.markers).begin(), rule.markers.end());

  rule.working = rule.result;
  for (const std::optional<Factor>& factor : {scale, offset}) {
    if (factor) rule.working = promote(rule.working, factor->dtype);
  }
  if (scale) rule.scale = scale->value;
  if (offset) rule.offset = offset->value;
  return rule;
}

bool changes_values(const Attribute& attribute) {
  if (!is_packing(attribute)) return false;
  if (attribute.name != "_FillValue" && attribute.name != "missing_value") return true;
  const auto numbers = numbers_of(attribute);
  return !numbers || !std::ranges::all_of(*numbers, is_nan);
}

}  // namespace headrace
