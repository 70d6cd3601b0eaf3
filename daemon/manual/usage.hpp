#pragma once

#include <string>
#include <vector>

namespace headrace::manual {

/// What --help says of the program or of one command, for the man pages and the completions.
struct Usage {
  struct Parameter {
    std::vector<std::string> flags;  // none for one that goes by position
    std::string value;               // such as FILE; empty for a switch
    std::string help;
    bool is_repeatable = false;
  };

  std::string name;
  std::string help;
  std::vector<Parameter> options;
  std::vector<Parameter> operands;
  std::vector<Usage> commands;
};

Usage program_usage();

}  // namespace headrace::manual
