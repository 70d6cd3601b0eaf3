#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/format/format.hpp"

namespace headrace {

Input open_input(const Files& files, const InputSpec& spec);
std::variant<FileDescription, Listing> describe_input(const Files& files, const InputSpec& spec);

/// The output's path, without the name of an array inside it.
std::string container_of(const OutputSpec& spec);
/// Where the temporaries of a job with this output belong: the folder in which the output appears,
/// or else the store that holds it, or else the folder that its series is to make.
std::filesystem::path folder_beside(const Files& files, const OutputSpec& spec);

/// For arrays of one container.
std::unique_ptr<Output> plan_output(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite);

// These do for any output what its `Publisher` does.
bool is_publishable(const Files& files, const OutputSpec& spec, const std::string& work_id,
                    const Seal& seal);
void publish_output(const Files& files, const OutputSpec& spec, const std::string& work_id,
                    const Seal& seal);
/// Removes what work of this id has left unpublished.
void discard_output(const Files& files, const OutputSpec& spec, const std::string& work_id);

}  // namespace headrace
