#pragma once

#include <functional>
#include <memory>

#include "core/engine/engine.hpp"
#include "core/engine/journal.hpp"

namespace headrace {

/// Work that a crash has interrupted after its receipt. Its last `finish` calls `publish`, whether
/// or not it was cancelled, since some of the outputs may have their names already.
std::shared_ptr<Work> sealed_work(Receipt receipt, std::function<void()> publish);

}  // namespace headrace
