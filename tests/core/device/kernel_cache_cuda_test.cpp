#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <set>
#include <sstream>

#include "core/device/cuda/compiler.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

TEST(CubinCache, DropsWhatWasUsedLongestAgoAndNothingThatIsNotItsOwn) {
  const fs::path folder = fs::temp_directory_path() / fmt::format("headrace-cubins-{}", getpid());
  const auto source = [](char name) {
    return KernelSource{fmt::format("__global__ void kernel_{}() {{}}", name)};
  };
  const auto bytes = compile_cubin(source('a'), 80).size();
  const CubinCache cache(folder, bytes * 5 / 2);
  fs::create_directory(folder);
  std::ofstream(folder / "notes") << std::string(3 * bytes, 'x');

  for (const char name : {'a', 'b', 'a', 'c'}) {
    EXPECT_EQ(cache.get(source(name), 80).size(), bytes);
    for (const auto& entry : fs::directory_iterator(folder)) {
      fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
    }
  }
  std::set<char> kept;
  for (const auto& entry : fs::directory_iterator(folder)) {
    std::ostringstream text;
    text << std::ifstream(entry.path()).rdbuf();
    const auto at = text.view().rfind("void kernel_");
    kept.insert(at != std::string::npos ? text.view()[at + 12] : 'x');
  }
  EXPECT_EQ(kept, (std::set{'a', 'c', 'x'}));
  fs::remove_all(folder);
}

}  // namespace
}  // namespace headrace
