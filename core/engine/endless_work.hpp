#pragma once

#include <functional>
#include <memory>

#include "core/engine/endless_job.hpp"
#include "core/engine/engine.hpp"
#include "core/engine/runner.hpp"

namespace headrace {

/// Prepares the ordinary job that ends an endless one.
using SequelMaker = std::function<std::shared_ptr<Work>(Job, std::vector<Input>)>;

/// Its one pass has one segment, which runs once, for as long as the streams last.
std::shared_ptr<Work> endless_work(std::unique_ptr<const EndlessJob> job,
                                   std::shared_ptr<Runner> runner, SequelMaker make_sequel);

}  // namespace headrace
