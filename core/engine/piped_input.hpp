#pragma once

#include <memory>
#include <vector>

#include "core/engine/job.hpp"
#include "core/format/dense.hpp"
#include "core/stream/pipe.hpp"
#include "core/stream/ring.hpp"

namespace headrace {

/// Raw elements that come through a pipe.
struct PipedInput {
  PipedInput(std::size_t place, Pipe from, const InputSpec& spec);

  /// Otherwise its whole shape is stated, and it is collected before the work starts.
  [[nodiscard]] bool is_endless() const { return !dense.shape.empty() && dense.shape[0] < 0; }
  [[nodiscard]] Index frame_bytes() const;
  /// As an array, which has so many frames if it is endless.
  [[nodiscard]] Input input(Index frames) const;

  std::size_t number;
  Pipe pipe;
  Index offset;
  Dense dense;
  std::shared_ptr<Ring> ring = std::make_shared<Ring>();
};

/// A job's inputs, with its files open and its pipes untouched.
struct OpenInputs {
  OpenInputs(const Job& job, const Files& files, std::optional<int> standard_output);

  /// With so many frames in each endless one.
  [[nodiscard]] std::vector<Input> at(Index frames) const;

  std::vector<PipedInput> streams;
  std::vector<PipedInput> collected;

 private:
  std::vector<Input> inputs_;
};

}  // namespace headrace
