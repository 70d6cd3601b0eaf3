#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "core/engine/job.hpp"
#include "core/format/files.hpp"
#include "core/format/output.hpp"

// Between sealing and publishing, a job's outputs are known only by a text, which can be stored. So
// any process can publish them, without the inputs and without a plan.
namespace headrace {

/// The seals go by the outputs' numbers.
std::string sealed_text(const std::map<std::size_t, Seal>& seals);

/// Whether each output is still the very one that was sealed, hidden or under its name.
bool is_publishable(const Files& files, const Job& job, const std::string& work_id,
                    const std::string& sealed);
/// After a crash at any point, another call completes it.
void publish_sealed(const Files& files, const Job& job, const std::string& work_id,
                    const std::string& sealed);

}  // namespace headrace
