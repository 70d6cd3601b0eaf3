#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/format/metadata.hpp"

namespace headrace {

/// What the CF attributes of one file say to do with its values, in this order.
struct PackingRule {
  std::vector<long double> markers;  // stored values that become NaN
  DType meant{};                     // the stored dtype, with the sign that _Unsigned gives it
  DType result{};
  std::optional<long double> scale;
  std::optional<long double> offset;
  DType working{};  // of the product and the sum, each of which then rounds to `result`
};

/// Chooses dtypes as xarray does. Throws if an attribute is malformed.
PackingRule packing_rule(DType stored, const std::vector<Attribute>& attributes,
                         const std::string& path);

/// Whether the stored values may differ from those meant. A marker that is NaN changes nothing.
bool changes_values(const Attribute& attribute);

}  // namespace headrace
