#include "daemon/jobs/waiting_line.hpp"

namespace headrace::jobs {

bool WaitingLine::remove(Class line, store::Serial serial) {
  const bool was_there = at(line).jobs.erase(serial) != 0;
  if (at(line).jobs.empty()) at(line) = {};
  return was_there;
}

store::Serial WaitingLine::take(Class line, Clock::time_point now) {
  if (line == highest()) at(line).passed_since.reset();
  at(line).passes = 0;
  for (const Class lower : kClasses) {
    Line& passed = at(lower);
    if (lower <= line || passed.jobs.empty()) continue;
    if (passed.passes < kMostPasses) ++passed.passes;
    if (!passed.passed_since) passed.passed_since = now;
  }
  const store::Serial oldest = *at(line).jobs.begin();
  remove(line, oldest);
  return oldest;
}

std::optional<WaitingLine::Class> WaitingLine::highest() const {
  for (const Class line : kClasses) {
    if (!at(line).jobs.empty()) return line;
  }
  return std::nullopt;
}

std::optional<WaitingLine::Class> WaitingLine::overdue(Clock::time_point now) const {
  std::optional<Class> found;
  for (const Class line : kClasses) {
    // The lowest: where turns are scarce, it would otherwise always find another before it.
    const Line& passed = at(line);
    if (passed.passes == kMostPasses && now - *passed.passed_since >= kPatience) found = line;
  }
  return found;
}

}  // namespace headrace::jobs
