#pragma once

#include <array>

namespace headrace::tiff {

/// Of OME's Pixels, those that are an array's attributes.
inline constexpr std::array kPixelsAttributes{
    "PhysicalSizeX", "PhysicalSizeXUnit", "PhysicalSizeY", "PhysicalSizeYUnit",
    "PhysicalSizeZ", "PhysicalSizeZUnit", "TimeIncrement", "TimeIncrementUnit"};

}  // namespace headrace::tiff
