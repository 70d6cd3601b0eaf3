#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/device/kernel.hpp"
#include "core/pipeline/hazards.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// A load or a store of one dense tile.
struct Transfer {
  Turn turn;
  const Stored* stored = nullptr;
  const Region* region = nullptr;  // of a load, which may wrap
  Box box;
  AxisOrder order;
  std::byte* data = nullptr;
};

/// The kernels of one step, on one stream.
struct Compute {
  Turn turn;
  std::vector<std::pair<std::size_t, Launch>> launches;  // with the number of their task
  Index bytes = 0;                                       // of the tiles loaded for it
};

/// A segment is done once its turn could start, and the stores before that are written.
struct SegmentEnd {
  Index segment = 0;
  Turn turn;
};

struct ScheduledStep {
  std::vector<Transfer> loads;
  Compute compute;
  std::vector<Transfer> stores;
  std::optional<SegmentEnd> end;  // if it is the last of a segment
};

/// The part of a segment that covers a range of one loop, which need not be whole tiles. Folds
/// along that loop leave their states in storage.
struct Leg {
  Axis loop = 0;
  Range range;
  bool resumes = false;  // from the states that the leg before it left
};

/// Turns segments of a sweep into operations on the memory at `lease`, a step at a time. It only
/// describes them, and touches neither memory nor a device.
class Schedule {
 public:
  Schedule(const Sweep& sweep, std::vector<Index> segments, std::byte* lease,
           std::optional<Leg> leg = {});

  [[nodiscard]] bool done() const { return segment_ == segments_.size(); }
  ScheduledStep next();

  /// The bytes of the states that the next steps need. All else can be loaded or computed again.
  [[nodiscard]] Index live_bytes() const;
  /// The loads or the stores of those states, which lie end to end in an array of bytes.
  std::vector<Transfer> move_states(Queue queue);
  /// Goes on in other memory, once all operations so far have ended. Turns are counted afresh.
  void move_to(std::byte* lease);

 private:
  /// What a tile's newest slot holds.
  struct Resident {
    std::optional<Box> box;
    std::byte* data = nullptr;
    Index fills = 0;
    bool is_lost = false;  // with the memory that held it
  };

  void enter_segment();
  void advance();
  /// Moves the tile to its next slot, unless the newest already holds this box.
  bool renew(std::size_t tile, const Box& box);
  /// Moves the kept tile to this box's own slot, and says whether that held another.
  bool revisit(std::size_t tile, const Box& box);
  void add_task(std::size_t number, const Box& grid_box, ScheduledStep& step);
  void load_state(const Task& task, Launch& launch, ScheduledStep& step);
  [[nodiscard]] Box state_box(const Task& task, Box result) const;
  void add_stores(const Task& task, const Launch& launch, ScheduledStep& step);
  [[nodiscard]] bool fold_is_at(const Task& task, const std::vector<Index>& edge) const;
  [[nodiscard]] Index live_bytes(const Task& task) const;
  [[nodiscard]] std::byte* state_of(const Task& task) const;
  /// This step's number, counting only along these loops.
  [[nodiscard]] Index step_along(const std::vector<Axis>& loops) const;
  [[nodiscard]] std::byte* slot(const Buffer& buffer, Index number) const;

  const Sweep* sweep_;
  std::vector<Index> segments_;
  std::byte* lease_;
  std::optional<Leg> leg_;
  Hazards hazards_;
  std::vector<Resident> residents_;
  std::map<Index, std::optional<Box>> kept_boxes_;  // by slot
  std::size_t segment_ = 0;
  Index steps_ = 0;
  // Tile indices by loop: this step's, and the segment's first and last.
  std::vector<Index> position_;
  std::vector<Index> first_;
  std::vector<Index> last_;
};

}  // namespace headrace
