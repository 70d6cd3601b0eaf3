#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/array/box.hpp"
#include "core/array/dtype.hpp"
#include "core/engine/profile.hpp"
#include "core/format/target.hpp"

namespace headrace {

struct NamedArray {
  std::string name;
  DType dtype{};
  Shape shape;
};

/// Of an endless job, what grows with its input is -1, here and in shapes.
struct PassSummary {
  std::vector<std::string> results;  // the outputs that it writes, and the operators that it stores
  Shape grid;
  Shape tile;
  Index tiles = 0;  // with those that finishing the pass takes
  Index segments = 0;
  Index read_bytes = 0;
  Index written_bytes = 0;
  Index device_bytes = 0;
  double operations = 0;   // by a rough count, but for products
  bool divisible = false;  // several workers may run its segments at once
};

/// Where work goes on from.
struct Resumption {
  std::size_t pass = 0;
  std::vector<Index> segments;  // of that pass, those that are done
  Index tiles = 0;              // that will not be run again
};

struct PlanSummary {
  std::vector<NamedArray> arrays;   // every input and computed name
  std::vector<PassSummary> passes;  // at least one
  Index peak_device_bytes = 0;
  Index peak_host_bytes = 0;
  Index scratch_bytes = 0;
  std::vector<std::string> warnings;
  std::vector<std::string> output_warnings;  // those of them that are about files
  bool uses_pipes = false;                   // so it may wait on another program without end
  std::vector<Target> targets;
  Resumption resume;
  std::optional<Profile> profile;  // if the job asks, and has no pipe and no checkpoint
  std::string tuning;              // that was applied
};

/// An output that goes in the report.
struct ReportedValue {
  std::string name;
  DType dtype{};
  Shape shape;
  std::vector<std::byte> bytes;  // in C order
};

/// What a job adds to its report at its end.
struct Conclusion {
  std::vector<ReportedValue> values;
  std::vector<NamedArray> outputs;  // where the plan did not know their shapes
  std::vector<std::string> warnings;
};

}  // namespace headrace
