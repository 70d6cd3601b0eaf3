#pragma once

#include <filesystem>
#include <fstream>

#include "core/engine/claims.hpp"

namespace headrace {

/// It replaces an earlier trace, and anything else only where an output could.
std::ofstream open_trace(const Files& files, const std::filesystem::path& path, bool overwrite,
                         Claims& claims);

}  // namespace headrace
