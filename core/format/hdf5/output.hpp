#pragma once

#include <memory>
#include <vector>

#include "core/format/format.hpp"
#include "core/format/hdf5/attributes.hpp"

namespace headrace::hdf5 {

/// A file that exists keeps all but the arrays named: they are changed in a hidden copy of it.
std::unique_ptr<Output> plan_container(const Files& files, const std::vector<NewArray>& arrays,
                                       bool overwrite, Dialect dialect);
FilePlan plan_single(const NewArray& array, Dialect dialect);

extern const Publisher kPublisher;

}  // namespace headrace::hdf5
