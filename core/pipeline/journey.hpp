#pragma once

#include <memory>

#include "core/pipeline/schedule.hpp"
#include "core/pipeline/shelf.hpp"

namespace headrace {

/// How far some segments have come. It outlasts a run that gives up its memory.
struct Journey {
  Schedule schedule;
  bool may_pause = true;
  std::unique_ptr<Shelf> shelf;  // while it pauses
};

}  // namespace headrace
