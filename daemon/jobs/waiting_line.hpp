#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>

#include "daemon/store/rows.hpp"

namespace headrace::jobs {

/// The order in which queued jobs start: by class, and then by age. A class that has long been
/// passed over gets a share of the turns, so none starves, and a backlog holds up no higher one.
class WaitingLine {
 public:
  using Clock = std::chrono::steady_clock;
  /// `interrupted` is for jobs that were running when the last daemon ended.
  enum class Class : std::uint8_t { high, interrupted, normal, low };
  static constexpr std::array kClasses{Class::high, Class::interrupted, Class::normal, Class::low};

  static constexpr int kMostPasses = 16;
  static constexpr std::chrono::seconds kPatience{3};

  void add(Class line, store::Serial serial) { at(line).jobs.insert(serial); }
  /// Whether it was there.
  bool remove(Class line, store::Serial serial);
  /// Removes the oldest of a class, which passes over the lower ones.
  store::Serial take(Class line, Clock::time_point now);

  [[nodiscard]] std::optional<Class> highest() const;
  [[nodiscard]] std::optional<Class> overdue(Clock::time_point now) const;
  /// Oldest first.
  [[nodiscard]] const std::set<store::Serial>& jobs(Class line) const { return at(line).jobs; }

 private:
  struct Line {
    std::set<store::Serial> jobs;
    int passes = 0;  // since its last turn
    std::optional<Clock::time_point> passed_since;
  };

  Line& at(Class line) { return lines_.at(static_cast<std::size_t>(line)); }
  [[nodiscard]] const Line& at(Class line) const {
    return lines_.at(static_cast<std::size_t>(line));
  }

  std::array<Line, kClasses.size()> lines_;
};

}  // namespace headrace::jobs
