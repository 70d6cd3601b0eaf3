#include "core/format/dropped_attribute.hpp"

#include <algorithm>

namespace headrace {

void drop_attribute(const NewArray& array, const Attribute& attribute, std::string_view reason) {
  if (!array.spec.attrs) return;
  if (std::ranges::count(*array.spec.attrs, attribute.name, &Attribute::name) == 0) return;
  throw Error(ErrorKind::invalid, "{} cannot keep the attribute '{}': {}", array.spec.path,
              attribute.name, reason);
}

}  // namespace headrace
