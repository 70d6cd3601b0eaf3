#include "kernels/chain/emitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"

namespace headrace {
namespace {

constexpr Index kMostUnrolled = 96;  // instructions, counting each lane's

/// Wide enough that the narrowest array moves 16 bytes at once, unless the chain is so long that
/// it is bound by arithmetic and copies of it would only slow the compiler.
Index pack_width(const Program& program, Index widest) {
  Index narrowest = size_of(program.back().dtype);
  for (const Instruction& instruction : program) {
    if (!std::holds_alternative<Operand>(instruction.action)) continue;
    narrowest = std::min(narrowest, size_of(instruction.dtype));
  }
  Index width = std::min(widest, 16 / narrowest);
  while (width > 1 && width * std::ssize(program) > kMostUnrolled) width /= 2;
  return width;
}

/// How many packs a thread that loops should load before it uses the first. A short chain waits on
/// memory, and one load for each thread cannot keep that busy.
Index packs_ahead(const Program& program, Index width) {
  return std::clamp<Index>(kMostUnrolled / 3 / (width * std::ssize(program)), 1, 4);
}

constexpr std::string_view kChainTemplate = R"(
struct Chain {{
  using Value = {value};
  static constexpr int kOperands = {operands}, kConstants = {constants}, kWidth = {width};
  static constexpr int kAhead = {ahead};

  static HEADRACE_INLINE Value at(const ChainData<Chain>& data{parameters}) {{
{body}    return v{last};
  }}

  struct Loaded {{{members} }};

  static HEADRACE_INLINE Loaded load(const ChainData<Chain>& data, const Index* offsets,
                                     const Index* strides, int count) {{
    return {{{loads}}};
  }}

  static HEADRACE_INLINE Pack<Value, kWidth> pack(const ChainData<Chain>& data, const Loaded& in) {{
    Pack<Value, kWidth> values;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) values.lanes[lane] = at(data{lanes});
    return values;
  }}
}};
)";

}  // namespace

EmittedChain::EmittedChain(const Program& program, Index widest_pack)
    : width_(pack_width(program, widest_pack)), is_long_(std::ssize(program) > kMostUnrolled) {
  std::string body;
  for (std::size_t i = 0; i < program.size(); ++i) {
    body +=
        fmt::format("    const {} v{} = {};\n", type_name(program[i].dtype), i, emit(program[i]));
  }
  std::string parameters;
  std::string members;
  std::string loads;
  std::string lanes;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const std::string_view type = type_name(operands_[i]);
    parameters += fmt::format(", {} x{}", type, i);
    loads += fmt::format(
        "load_pack<{1}, kWidth>(data.operands[{0}], offsets[{0}], strides[{0}], count),\n", i,
        type);
    members += fmt::format(" Pack<{}, kWidth> x{};", type, i);
    lanes += fmt::format(", in.x{}.lanes[lane]", i);
  }
  text_ = fmt::format(
      kChainTemplate, fmt::arg("value", type_name(program.back().dtype)),
      fmt::arg("operands", operands_.size()), fmt::arg("constants", constants_.size()),
      fmt::arg("width", width_), fmt::arg("parameters", parameters), fmt::arg("body", body),
      fmt::arg("last", program.size() - 1), fmt::arg("loads", loads), fmt::arg("members", members),
      fmt::arg("ahead", packs_ahead(program, width_)), fmt::arg("lanes", lanes));
}

std::string EmittedChain::emit(const Instruction& instruction) {
  const auto& [action, dtype, arguments] = instruction;
  if (const auto* function = std::get_if<ScalarFunction>(&action)) {
    return fmt::format("scalar::{}(v{})", function->symbol, fmt::join(arguments, ", v"));
  }
  if (const auto* operand = std::get_if<Operand>(&action)) {
    operands_.resize(std::max(operands_.size(), operand->index + 1));
    operands_[operand->index] = dtype;
    return fmt::format("x{}", operand->index);
  }
  const std::size_t slot = constants_.size();
  if (const auto* requirement = std::get_if<Requirement>(&action)) {
    // The device only hands the reason's address back to the host.
    std::memcpy(constants_.emplace_back().bytes.data(),
                static_cast<const void*>(&requirement->reason), sizeof(const char*));
    return fmt::format("data.require(v{}, {})", fmt::join(arguments, ", v"), slot);
  }
  constants_.push_back(std::get<Constant>(action));
  return fmt::format("data.constant<{}>({})", type_name(dtype), slot);
}

KernelSource EmittedChain::source(std::string_view preamble, std::string_view header) const {
  return {fmt::format("{}#include \"kernels/chain/walk.cuh\"\n"
                      "#include \"kernels/scalar/scalar.cuh\"\n"
                      "namespace headrace {{{}}}\n{}\n#include \"{}\"\n",
                      is_long_ ? "#define HEADRACE_LONG_CHAIN\n" : "", text_, preamble, header),
          embedded_headers()};
}

void EmittedChain::append_arguments(KernelArguments& arguments, const Launch& launch,
                                    const Nest& nest) const {
  // Each array ends in a spare entry, since C++ has no arrays of none.
  for (const Constant& constant : constants_) arguments << constant;
  arguments << Constant{};
  for (const TileView& operand : launch.inputs) arguments << operand.data;
  arguments << static_cast<std::byte*>(nullptr) << launch.fault;
  arguments.align(alignof(Constant));

  for (const Index stride : nest.row.strides) arguments << stride;
  const Nest::Loop unused{.strides = Strides(nest.row.strides.size(), 0)};
  const auto loop = [&](Axis i) -> auto& { return i < nest.loops.size() ? nest.loops[i] : unused; };
  for (Axis i = 0; i < kMaxRank; ++i) {
    for (const Index stride : loop(i).strides) arguments << stride;
  }
  for (Axis i = 0; i < kMaxRank; ++i) arguments << static_cast<unsigned>(loop(i).extent);
  arguments << static_cast<int>(nest.kept_rank) << static_cast<int>(nest.loops.size())
            << static_cast<unsigned>(nest.kept_items) << static_cast<unsigned>(nest.folded_items)
            << static_cast<unsigned>(nest.row.extent) << nest.row.folded;
}

}  // namespace headrace
