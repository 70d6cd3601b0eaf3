// What writing for ImageJ and for OME have in common.
#pragma once

#include <string>
#include <string_view>

#include "core/format/output.hpp"

namespace headrace::tiff {

/// T, Z, C, Y, X or S, for a name such as "z" or "time". Q for any other.
char axis_letter(const std::string& name);

/// Which of T, Z and C each of the first `count` axes is, by its name or else its position.
std::string hyperstack_axes(const NewArray& array, std::size_t count, std::string_view flavour);

}  // namespace headrace::tiff
