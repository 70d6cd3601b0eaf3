#include "core/pipeline/schedule.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/core/pipeline/workloads.hpp"
#include "tests/support/planned.hpp"

namespace headrace {
namespace {

/// Follows a schedule with vector clocks, trusting nothing but its waits and each stream's order.
/// Unlike a run, it judges every order in which the operations could go.
class Replay {
 public:
  /// `dropped` names a queue whose waits for another are ignored.
  explicit Replay(const Sweep& sweep,
                  std::optional<std::pair<std::size_t, std::size_t>> dropped = {})
      : sweep_(&sweep),
        dropped_(std::move(dropped)),
        lease_(sweep.estimate.device_bytes),
        done_(kFirstCompute + sweep.streams) {
    std::vector<Index> segments(sweep.segments);
    std::iota(segments.begin(), segments.end(), 0);
    for (Schedule schedule(sweep, segments, lease_.data()); !schedule.done();) add(schedule.next());
  }

  Index races = 0;
  Index loaded_bytes = 0;

 private:
  using Clock = std::vector<Index>;
  struct Access {
    std::size_t queue;
    Index number;
    bool writes;
  };

  void add(const ScheduledStep& step) {
    for (const Transfer& load : step.loads) {
      touch(load.turn, start(load.turn), load.data, true);
      loaded_bytes += volume(shape_of(load.box)) * size_of(load.stored->layout.dtype);
    }
    const Turn& turn = step.compute.turn;
    const Clock clock = start(turn);
    for (const auto& [task, launch] : step.compute.launches) {
      for (const TileView& input : launch.inputs) touch(turn, clock, input.data, false);
      if (launch.last) touch(turn, clock, launch.result.data, true);
      if (launch.state != nullptr) touch(turn, clock, launch.state, true);
      if (!launch.scratch.empty()) touch(turn, clock, launch.scratch.data(), true);
    }
    for (const Transfer& store : step.stores)
      touch(store.turn, start(store.turn), store.data, false);
  }

  /// How many operations of each queue are known to have ended when this one starts.
  Clock start(const Turn& turn) {
    Clock clock(done_.size(), 0);
    for (std::size_t queue = 0; queue < done_.size(); ++queue) {
      Index count = dropped_ == std::pair{turn.queue, queue} ? 0 : turn.after[queue];
      if (queue == turn.queue && queue >= kFirstCompute) count = turn.number;
      if (count > 0) join(clock, done_[queue][count - 1]);
    }
    Clock ended = clock;
    ended[turn.queue] = turn.number + 1;
    if (turn.number > 0) join(ended, done_[turn.queue].back());
    done_[turn.queue].push_back(ended);
    return clock;
  }

  static void join(Clock& into, const Clock& other) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i] = std::max(into[i], other[i]);
  }

  void touch(const Turn& turn, const Clock& clock, const std::byte* data, bool writes) {
    auto& accesses = accesses_[slot_of(data - lease_.data())];
    for (const Access& earlier : accesses) {
      const bool is_self = earlier.queue == turn.queue && earlier.number == turn.number;
      if (!is_self && (writes || earlier.writes) && clock[earlier.queue] <= earlier.number) ++races;
    }
    accesses.push_back({turn.queue, turn.number, writes});
  }

  [[nodiscard]] Index slot_of(Index offset) const {
    std::vector<Buffer> buffers;
    buffers.reserve(sweep_->tiles.size() + (2 * sweep_->tasks.size()));
    for (const Tile& tile : sweep_->tiles) buffers.push_back(tile.buffer);
    for (const Task& task : sweep_->tasks)
      buffers.insert(buffers.end(), {task.state, task.scratch});
    for (const auto& [first, bytes, slots] : buffers) {
      if (offset >= first && offset < first + (bytes * slots)) {
        return first + round_down(offset - first, bytes);
      }
    }
    ADD_FAILURE() << "offset " << offset << " is outside the lease";
    return -1;
  }

  const Sweep* sweep_;
  std::optional<std::pair<std::size_t, std::size_t>> dropped_;
  std::vector<std::byte> lease_;
  std::vector<std::vector<Clock>> done_;
  std::map<Index, std::vector<Access>> accesses_;
};

class Scheduled : public testing::TestWithParam<Workload> {
 protected:
  static Planned plan(Index buffers) {
    Limits limits = GetParam().limits(kMiB, 512);
    limits.buffers = buffers;
    return {GetParam().expressions, GetParam().shapes, limits, DType::float32, GetParam().chunks};
  }
};

TEST_P(Scheduled, OrdersEveryConflict) {
  for (const Index buffers : {1, 2, 3, 4}) {
    const Planned job = plan(buffers);
    for (const Sweep* sweep : job.plan.sweeps()) EXPECT_EQ(Replay(*sweep).races, 0) << buffers;
  }
}

TEST_P(Scheduled, NeedsEachKindOfWait) {
  const Planned job = plan(3);
  const Sweep& sweep = job.plan.passes.back().sweep;
  const std::size_t compute = kFirstCompute;
  for (const std::size_t transfers : {std::size_t{kLoads}, std::size_t{kStores}}) {
    EXPECT_GT(Replay(sweep, std::pair{transfers, compute}).races, 0) << transfers;
    EXPECT_GT(Replay(sweep, std::pair{compute, transfers}).races, 0) << transfers;
  }
}

TEST_P(Scheduled, LoadsWhatThePlanPredicts) {
  const Planned job = plan(3);
  for (const Sweep* sweep : job.plan.sweeps()) {
    EXPECT_EQ(Replay(*sweep).loaded_bytes, sweep->estimate.read_bytes);
  }
}

INSTANTIATE_TEST_SUITE_P(Schedule, Scheduled, testing::ValuesIn(workloads()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Kept, Scheduled, testing::Values(kept_product()));

TEST(Schedule, LoadsAKeptFactorOnceAndTheOtherForEachOfItsPanels) {
  const Workload product = kept_product();
  const Planned job(product.expressions, product.shapes, product.limits(0, 0));
  ASSERT_EQ(job.first().kept, 0);
  EXPECT_EQ(Replay(job.first()).loaded_bytes, 4 * ((100 * 150) + (2 * 150 * 150)));
}

}  // namespace
}  // namespace headrace
