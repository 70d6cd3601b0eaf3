#pragma once

#include <map>
#include <memory>

#include "core/engine/destinations.hpp"
#include "core/engine/runner.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// How a sweep writes an output from its start to its end, in legs.
struct InOrder {
  const Sweep* sweep = nullptr;
  Axis loop = 0;
  Index row_bytes = 0;  // for each index of the loop
  Index stride = 0;     // the longest leg

  [[nodiscard]] Index ring_bytes() const {
    return round_up(2 * stride * row_bytes, kBufferAlignment);
  }
};

/// Those of the pipes that the plan can write in order, by the output's number.
std::map<std::size_t, InOrder> orders_in(const Plan& plan, const Destinations& destinations,
                                         Index flow_bytes);

/// Sends the outputs of a finite job down their pipes: as they are made where they come in order,
/// and otherwise from temporaries at the end.
class Pouring {
 public:
  Pouring(const Job& job, const Destinations& destinations, std::map<std::size_t, InOrder> orders,
          Index flow_bytes, Runner& runner);

  /// For the outputs that come in order.
  [[nodiscard]] std::map<std::size_t, std::shared_ptr<Array>> arrays() const;
  /// Runs a sweep, in legs if it writes one of those.
  void run(const BoundSweep& bound, const std::vector<Index>& segments);
  /// Sends the rest, and waits until all has gone.
  void finish(const Runner::Arrays& stored);

 private:
  struct Spout {
    const PipedOutput* output;
    Drain* drain;
    std::optional<InOrder> order;
    std::shared_ptr<Ring> ring = std::make_shared<Ring>();
  };

  void run_leg(const BoundSweep& bound, Index segment, const Leg& leg,
               const std::vector<Spout*>& spouts);
  void send(Spout& spout, const Array& from);

  Index flow_bytes_;
  Runner* runner_;
  std::map<std::size_t, Spout> spouts_;
};

}  // namespace headrace
