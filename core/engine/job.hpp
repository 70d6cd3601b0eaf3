#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/expr/definition.hpp"
#include "core/format/access.hpp"
#include "core/format/spec.hpp"
#include "core/pipeline/priority.hpp"
#include "core/pipeline/transport.hpp"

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
  std::optional<TransferChoice> transfer;
  std::optional<int> io_threads;
  std::optional<int> block_size;
  Priority priority = Priority::normal;
};

struct Profile;

/// Brings stored options to a job. A tuning is text that only these two read.
struct Tuner {
  std::function<std::string(const Profile&)> find;  // gives none as ""; null spares the profile
  std::function<JobOptions(const std::string&)>
      apply;  // the job's own, and the tuning's for the rest
};

/// What the daemon adds to a job that several machines work on.
struct Spread {
  std::string id;                      // of its hidden files, on every machine
  std::optional<std::string> scratch;  // the folder for its journal and temporaries
  bool is_prepared = false;            // so that it must go on, and never start again
};

struct Job {
  std::vector<JobInput> inputs;
  std::vector<Definition> compute;
  std::vector<JobOutput> outputs;
  JobOptions options;
  std::optional<Access> access;  // without it, all of the engine's roots
  std::uint64_t digest = 0;      // of its inputs, expressions and outputs as they are written
  std::optional<Spread> spread;
  Tuner tuner;
};

}  // namespace headrace
