#pragma once

#include <array>
#include <string_view>

#include "core/format/format.hpp"

namespace headrace {

Format hdf5_format();
Format netcdf_format();

namespace hdf5 {

inline constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
inline constexpr std::string_view kHdf4Magic = "\x0e\x03\x13\x01";
inline constexpr std::array<std::string_view, 3> kClassicMagics{"CDF\x01", "CDF\x02", "CDF\x05"};

}  // namespace hdf5
}  // namespace headrace
