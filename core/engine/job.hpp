#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/expr/definition.hpp"
#include "core/format/access.hpp"
#include "core/format/spec.hpp"
#include "core/pipeline/priority.hpp"

namespace headrace {

struct JobInput {
  std::string name;
  InputSpec file;
  bool is_stream = false;  // the engine found it to be endless
};

struct JobOutput {
  std::string name;
  std::optional<OutputSpec> file;  // without one, the value goes in the report
  /// In the sequel of an endless job, the place of an unnamed input that holds it already.
  std::optional<std::size_t> made;
};

/// Each option that is absent takes the engine's setting.
struct JobOptions {
  bool overwrite = false;
  std::optional<Index> chunk;
  std::optional<int> buffers;
  std::optional<int> streams;
  std::optional<Precision> precision;
  Priority priority = Priority::normal;
};

struct Job {
  std::vector<JobInput> inputs;
  std::vector<Definition> compute;
  std::vector<JobOutput> outputs;
  JobOptions options;
  std::optional<Access> access;  // without it, all of the engine's roots
  std::uint64_t digest = 0;      // of its inputs, expressions and outputs as they are written
};

}  // namespace headrace
