#pragma once

#include "core/array/array.hpp"

namespace headrace {

/// Enough for the threads that share a few members, and little of a process's 1,024 descriptors.
inline constexpr Index kMembersKeptOpen = 16;

/// The chunks that tiles should follow in one of `count` such members. Where they cannot all stay
/// open, they grow towards `bytes`, so that no file is opened for little.
Shape chunks_worth_opening(const Layout& member, Index count, Index bytes);

}  // namespace headrace
