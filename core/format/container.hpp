#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/format.hpp"

namespace headrace {

/// The arrays of a container that was given without a name. Nothing for any other input.
std::optional<std::vector<std::string>> choices_in(const Files& files, const Format& format,
                                                   const InputSpec& spec);
/// Gives such a container the name of its only array, or throws with the choices.
void choose_array(const Files& files, const Format& format, InputSpec& spec);

Error no_such_array(const std::string& path, const std::string& name,
                    std::vector<std::string> names);

/// An array that cannot be opened is listed with the reason.
Listing listing_of(std::string_view format, const std::vector<std::string>& names,
                   const std::function<Input(const std::string&)>& open);

}  // namespace headrace
