#pragma once

#include <string_view>

#include "core/format/output.hpp"

namespace headrace {

/// For an attribute that a format has no place for: throws if the job states it.
void drop_attribute(const NewArray& array, const Attribute& attribute, std::string_view reason);

}  // namespace headrace
