// Times a job's kernels with all their data on the device: each sweep runs as one step.
//
// headrace-kernel-times DEVICE PRECISION REPEATS FOLDER ITEM...
//
// An item is NAME=PATH for an input, or NAMES:EXPRESSION for results, which go to FOLDER/NAME.npy.
// It prints the median seconds of each kernel, and last of them all.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/device/device.hpp"
#include "core/engine/storage.hpp"
#include "core/pipeline/block.hpp"
#include "core/plan/estimate.hpp"
#include "core/plan/fusion.hpp"
#include "kernels/catalog.hpp"

namespace headrace {
namespace {

Job job_of(const std::string& folder, std::span<const std::string> items) {
  Job job{.options = {.overwrite = true}};
  for (const std::string& item : items) {
    const std::size_t mark = item.find_first_of("=:");
    const std::string names = item.substr(0, mark);
    if (item.at(mark) == '=') {
      job.inputs.push_back({names, {.path = item.substr(mark + 1)}});
      continue;
    }
    job.compute.push_back({names, item.substr(mark + 1)});
    for (const auto part : std::views::split(names, ',')) {
      const std::string name(part.begin(), part.end());
      job.outputs.push_back({name, OutputSpec{.path = fmt::format("{}/{}.npy", folder, name)}});
    }
  }
  return job;
}

std::vector<Root> roots_of(const CheckedJob& job) {
  std::vector<Root> roots;
  const auto add = [&](const Node* node) {
    const Layout layout = Layout::c_order(node->dtype, node->shape);
    roots.push_back({node, {{Stored::Kind::output, roots.size(), layout}}});
  };
  for (const Node* result : job.typed->results) add(result);
  for (const Caution& caution : job.planned.cautions) add(caution.flags);
  return roots;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class Timer {
 public:
  Timer(Device& device, const Catalog& catalog, Storage& storage, int repeats)
      : device_(&device), catalog_(&catalog), storage_(&storage), repeats_(repeats) {}

  double run(const Sweep& sweep) {
    const Memory lease = device_->allocate(sweep.estimate.device_bytes);
    ScheduledStep step = Schedule(sweep, {0}, lease.get()).next();
    for (const Transfer& load : step.loads) {
      Block block = whole(load);
      const Piece piece = block.piece(0);
      std::vector<std::byte> bytes(piece.bytes());
      block.read(piece, bytes.data());
      copy(piece.on_device, bytes.data(), piece.bytes());
    }
    const double seconds = time(sweep, step.compute);
    for (const Transfer& store : step.stores) {
      Block block = whole(store);
      const Piece piece = block.piece(0);
      std::vector<std::byte> bytes(piece.bytes());
      copy(bytes.data(), piece.on_device, piece.bytes());
      block.write(piece, bytes.data());
    }
    return seconds;
  }

 private:
  /// The arrays are flat, and so need no memory for decoding.
  [[nodiscard]] Block whole(const Transfer& transfer) const {
    const BoxPart all{transfer.box, std::vector<Index>(transfer.box.size())};
    return Block({&transfer, storage_->array(*transfer.stored).get(), all, Lease(), kMaxElements});
  }

  void copy(std::byte* to, const std::byte* from, Index bytes) {
    stream_->copy(to, from, bytes);
    stream_->record()->wait();
  }

  double time(const Sweep& sweep, Compute& compute) {
    const Memory fault = device_->allocate_pinned(sizeof(const char*));
    std::vector<std::unique_ptr<Kernel>> kernels;
    for (auto& [number, launch] : compute.launches) {
      const Task& task = sweep.tasks[number];
      kernels.push_back(task.op ? task.op->kernel(*device_, task.spec)
                                : catalog_->chain_kernel(*device_, task.spec.chain));
      launch.fault = reinterpret_cast<const char**>(fault.get());
    }
    // Every round is queued before any is waited for, so that no kernel waits for the host.
    std::vector<std::unique_ptr<Event>> marks;
    for (int round = 0; round <= repeats_; ++round) {
      for (std::size_t i = 0; i < kernels.size(); ++i) {
        stream_->launch(*kernels[i], compute.launches[i].second);
        // The first round only warms up.
        if (round > 0 || i + 1 == kernels.size()) marks.push_back(stream_->record());
      }
    }
    marks.back()->wait();
    const auto between = [&](std::size_t first, std::size_t last) {
      std::vector<double> seconds;
      for (std::size_t at = 0; at + last < marks.size(); at += kernels.size()) {
        seconds.push_back(marks[at + last]->seconds_since(*marks[at + first]));
      }
      return median(seconds);
    };
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      const auto& op = sweep.tasks[compute.launches[i].first].op;
      fmt::print("{}: {:.6g}\n", op ? op->signature().name : "chain", between(i, i + 1));
    }
    return between(0, kernels.size());
  }

  Device* device_;
  const Catalog* catalog_;
  Storage* storage_;
  int repeats_;
  std::unique_ptr<Stream> stream_ = device_->make_stream(Urgency::ordinary);
};

void time_kernels(const std::vector<std::string>& words) {
  const std::map<std::string, Precision> precisions{
      {"exact", Precision::exact}, {"split", Precision::split}, {"tf32", Precision::tf32}};
  const std::string& folder = words.at(4);
  const std::unique_ptr<Device> device = open_device(words[1]);
  const Limits limits{.device_budget = device->traits().free_bytes,
                      .buffers = 1,
                      .operations_per_second = device->traits().operations_per_second};
  const Catalog catalog = make_catalog();
  const Files files({}, folder);
  const Language language{&catalog, precisions.at(words[2]), limits.usable_bytes()};
  const Job given = job_of(folder, std::span(words).subspan(5));
  CheckedJob job(given, OpenInputs(given, files, {}).at(0), {&files, {}, language, limits});
  Runner runner({.files = &files, .scratch_folder = folder, .work_id = "timed"}, {}, {});
  Storage storage(job, job.destinations.create("timed"), runner, nullptr);
  Timer timer(*device, catalog, storage, std::stoi(words[3]));
  double seconds = 0;
  for (FusedSweep& fused : fuse(roots_of(job), limits)) {
    Sweep& sweep = fused.sweep;
    sweep.tiling.tile = sweep.tiling.grid;
    sweep.segments = 1;
    assess(sweep, limits);
    if (sweep.estimate.largest_box > kMaxTileElements) throw std::length_error("too large a tile");
    seconds += timer.run(sweep);
  }
  job.destinations.seal();
  job.destinations.publish();
  fmt::print("all: {:.6g}\n", seconds);
}

}  // namespace
}  // namespace headrace

int main(int count, char** words) try {
  headrace::time_kernels({words, words + count});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
