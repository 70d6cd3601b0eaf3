#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace headrace {

enum Stage : std::uint8_t { kRead, kH2D, kCompute, kD2H, kWrite };
inline constexpr std::array kStages{kRead, kH2D, kCompute, kD2H, kWrite};

template <class T>
using PerStage = std::array<T, kStages.size()>;

inline constexpr PerStage<std::string_view> kStageNames{"read", "h2d", "compute", "d2h", "write"};

}  // namespace headrace
