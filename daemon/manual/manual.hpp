#pragma once

#include <string>
#include <vector>

#include "daemon/manual/usage.hpp"

/// Man pages and completions, which the build writes from the command line's own definition.
namespace headrace::manual {

/// The program itself, or a command at any depth.
struct Topic {
  std::string words;  // "headrace token add"
  const Usage* usage;

  /// The words with dashes between, as git names its pages.
  [[nodiscard]] std::string page() const;
};

/// Each before its commands.
std::vector<Topic> topics_of(const Usage& program);

std::string man_page(const Topic& topic);
std::string bash_completion(const std::vector<Topic>& topics);
std::string zsh_completion(const std::vector<Topic>& topics);

}  // namespace headrace::manual
