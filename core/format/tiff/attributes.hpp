#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/format/metadata.hpp"

namespace headrace::tiff {

/// A number or a truth value if the text spells one, and otherwise the text.
Attribute attribute_from_text(std::string_view name, std::string_view text);
/// The reverse. Nothing for a list or a mapping.
std::optional<std::string> text_of(const Attribute& attribute);

}  // namespace headrace::tiff
