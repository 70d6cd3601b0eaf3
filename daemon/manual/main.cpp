// headrace-manual FOLDER: writes the man pages and the completions there.

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "daemon/manual/manual.hpp"

namespace headrace::manual {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& file, const std::string& text) {
  fs::create_directories(file.parent_path());
  if (!(std::ofstream(file) << text << std::flush)) {
    throw std::runtime_error("cannot write " + file.string());
  }
}

void write_all(const fs::path& share) {
  const Usage program = program_usage();
  const std::vector<Topic> topics = topics_of(program);
  for (const Topic& topic : topics) {
    write(share / "man/man1" / (topic.page() + ".1"), man_page(topic));
  }
  write(share / "bash-completion/completions/headrace", bash_completion(topics));
  write(share / "zsh/_headrace", zsh_completion(topics));
}

}  // namespace
}  // namespace headrace::manual

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("expected one folder");
  headrace::manual::write_all(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "headrace-manual: %s\n", error.what());
  return 1;
}
