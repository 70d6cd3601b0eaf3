#pragma once

#include "core/format/format.hpp"

namespace headrace {

/// Moves any "::NAME" from the spec's path to its name.
void separate_name(const Files& files, InputSpec& spec);

/// The format of one file or folder, from its extension or else its contents. Separates the name,
/// and drops trailing slashes. Throws unless the format can be read, and takes the keys.
const Format& identify(const Files& files, InputSpec& spec);
/// The same for writing, from the key `format` or else the extension.
const Format& identify(OutputSpec& spec);

}  // namespace headrace
