#include <fmt/format.h>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/rank/operator.hpp"
#include "kernels/rank/workspace.hpp"

namespace headrace::ranking {
namespace {

constexpr unsigned kThreads = 128;

/// The kernel `name`, whose one parameter, `given`, is a `parameter`.
CudaFunction compile(CudaDevice& device, const char* header, const char* name,
                     const char* parameter, const std::string& body) {
  return device.function({fmt::format("#include \"kernels/rank/{}.cuh\"\n"
                                      "using namespace headrace;\n"
                                      "using namespace headrace::ranking;\n"
                                      "extern \"C\" __global__ void __launch_bounds__({})\n"
                                      "{}(const __grid_constant__ {} given) {{\n{}\n}}\n",
                                      header, kThreads, name, parameter, body),
                          embedded_headers()},
                         name);
}

std::string printed(const Network& network) {
  static constexpr std::array kFunctions{"", "lesser", "greater", "unless_nan"};
  std::string text;
  for (std::size_t i = 0; i < network.steps.size(); ++i) {
    const auto [action, a, b] = network.steps[i];
    text += fmt::format("const auto k{} = ", i);
    if (action == Network::Action::load) {
      text += fmt::format("block.load({{{}}});\n", fmt::join(network.points[a], ", "));
    } else {
      text += fmt::format("{}(k{}, k{});\n", kFunctions.at(static_cast<std::size_t>(action)), a, b);
    }
  }
  for (const auto& [point, step] : network.results) {
    text += fmt::format("block.store({{{}}}, k{});\n", fmt::join(point, ", "), step);
  }
  return text;
}

class GpuRankKernel final : public CudaKernel {
 public:
  GpuRankKernel(CudaDevice& device, const Recipe& recipe) : recipe_(recipe), block_(recipe.block) {
    const std::string_view type = type_name(recipe.dtype);
    const std::string key = fmt::format("Int{}", 8 * recipe.key_bytes());
    const int dimensions = recipe.dimensions();
    pad_ = compile(device, "pad", "rank_pad", "Frame",
                   fmt::format("pad<{}, {}>(given);", type, dimensions));
    if (!recipe.widenings().empty()) {
      spread_ =
          compile(device, "pad", "rank_spread", "Spread", fmt::format("spread<{}>(given);", key));
    }
    if (recipe.method == Method::network) {
      const bool in_pairs = recipe.key_bytes() == 2 && device.cuda_traits().architecture >= 90;
      block_.back() = in_pairs ? 2 : 1;
      select_ = compile(
          device, "block", "rank_network", "Frame",
          fmt::format("if (thread_number() >= given.block_count) return;\n"
                      "const Block<{}, {}, {}> block(given);\n{}",
                      type, in_pairs ? "KeyPair" : key, dimensions, printed(recipe.network())));
      return;
    }
    list_runs_ = compile(device, "scan", "rank_list_runs", "Scan",
                         fmt::format("list_runs<{}>(given);", dimensions));
    select_ = compile(device, "scan", "rank_scan", "Scan",
                      fmt::format("scan_window<{}, {}, {}>(given);", type, dimensions, choice()));
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const auto call = [&](const CudaFunction& function, Index threads, const auto&... members) {
      const auto blocks = static_cast<unsigned>(ceil_div(threads, kThreads));
      stream.call(function, {.blocks_x = blocks, .threads_x = kThreads},
                  (KernelArguments() << ... << members));
    };
    const Workspace space(recipe_, launch);
    call(pad_, space.padding.key_count / recipe_.group_size(), space.padding);
    for (const Spread& pass : space.spreads) {
      call(spread_, pass.to_count / recipe_.group_size(), pass);
    }
    const Frame frame = space.in_blocks(block_);
    if (recipe_.method == Method::network) {
      call(select_, frame.block_count, frame);
      return;
    }
    stream.clear(reinterpret_cast<std::byte*>(space.runs.totals), sizeof(Runs::Totals));
    call(list_runs_, space.runs.volume, frame, space.runs);
    call(select_, frame.block_count, frame, space.runs);
  }

 private:
  [[nodiscard]] std::string choice() const {
    if (recipe_.method == Method::ranked) return fmt::format("Ranked<{}>", kThreads);
    return recipe_.method == Method::greatest ? "Greatest" : "Highest";
  }

  Recipe recipe_;
  Shape block_;
  CudaFunction pad_;
  CudaFunction spread_;
  CudaFunction list_runs_;
  CudaFunction select_;
};

}  // namespace

std::unique_ptr<Kernel> make_gpu_kernel(CudaDevice& device, const Recipe& recipe) {
  return std::make_unique<GpuRankKernel>(device, recipe);
}

}  // namespace headrace::ranking
