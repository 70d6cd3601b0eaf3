#include "core/engine/piped_input.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/format/formats.hpp"

namespace headrace {
namespace {

Dense dense_of(const InputSpec& spec) {
  const std::set<std::string_view> known{"dtype", "shape", "offset", "order"};
  for (const std::string_view key : spec.format_keys()) {
    if (known.contains(key)) continue;
    throw Error(ErrorKind::invalid, "{} is a pipe of raw frames, which has no {}", spec.path, key);
  }
  if (!spec.dtype) {
    throw Error(
        ErrorKind::invalid,
        "{0} is a pipe or FIFO, so it is read as raw frames; give their dtype and shape, as in "
        "{{path: {0}, dtype: uint16, shape: [-1, 512, 512]}}",
        spec.path);
  }
  return {encoding_named(*spec.dtype), spec.shape.value_or(Shape{-1}),
          is_fortran(spec.order, spec.path)};
}

}  // namespace

PipedInput::PipedInput(std::size_t place, Pipe from, const InputSpec& spec)
    : number(place), pipe(std::move(from)), offset(spec.offset.value_or(0)), dense(dense_of(spec)) {
  const Shape stated(dense.shape.begin() + (is_endless() ? 1 : 0), dense.shape.end());
  if (std::ranges::count(stated, -1) > 0) {
    throw Error(ErrorKind::invalid, "{} is a pipe, so only the first extent of its shape may be -1",
                spec.path);
  }
  check_shape(stated);
  if (is_endless() && volume(stated) == 0) {
    throw Error(ErrorKind::invalid, "{}: frames of no elements cannot be counted", spec.path);
  }
  if (is_endless() && dense.fortran && !stated.empty()) {
    throw Error(ErrorKind::invalid,
                "{} is endless, so its frames come one after another, which order F does not allow",
                spec.path);
  }
}

Index PipedInput::frame_bytes() const {
  return volume({dense.shape.begin() + 1, dense.shape.end()}) * size_of(dense.encoding.dtype);
}

Input PipedInput::input(Index frames) const {
  Dense sized = dense;
  if (is_endless()) sized.shape[0] = frames;
  return {.array = ring_array(ring, sized.layout(), dense.encoding.byte_order),
          .description =
              FileDescription{.format = "raw", .dtype = dense.encoding.dtype, .shape = sized.shape},
          .files = {pipe.id},
          .conclude = [] { return std::vector<std::string>(); }};
}

OpenInputs::OpenInputs(const Job& job, const Files& files, std::optional<int> standard_output) {
  std::set<FileId> pipes;
  for (const auto& input : job.inputs) {
    attributed_to({"inputs", input.name}, [&] {
      const InputSpec& spec = input.file;
      const auto pipe = spec.list.empty()
                            ? Pipe::at(spec.path, Pipe::Direction::in, files, standard_output)
                            : std::nullopt;
      if (!pipe) {
        inputs_.push_back(open_input(files, spec));
        return;
      }
      if (!pipes.insert(pipe->id).second) {
        throw Error(ErrorKind::invalid,
                    "two inputs would both read {}, which gives its bytes only once", spec.path);
      }
      const PipedInput piped(inputs_.size(), *pipe, spec);
      (piped.is_endless() ? streams : collected).push_back(piped);
      inputs_.push_back(piped.input(0));
    });
  }
}

std::vector<Input> OpenInputs::at(Index frames) const {
  std::vector<Input> inputs = inputs_;
  for (const PipedInput& stream : streams) inputs[stream.number] = stream.input(frames);
  return inputs;
}

}  // namespace headrace
