#pragma once

#include <cstdint>
#include <string>

namespace headrace {

/// An entry of a job's `compute` section.
struct Definition {
  std::string names;  // one, or several with commas between
  std::string expression;
};

/// How float32 products round.
enum class Precision : std::uint8_t { exact, split, tf32 };

}  // namespace headrace
