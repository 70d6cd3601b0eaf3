#include "core/format/direct_reader.hpp"

#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <random>

#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

class DirectReads : public Sandbox {
 public:
  static constexpr Index kSize = (64 * kKiB) + 77;
  static constexpr Index kSector = 4 * kKiB;

  void SetUp() override {
    std::ranges::generate(data, std::minstd_rand(std::random_device()()));
    put(root / "data", data);
    file = files.open(root / "data");
    if (!Descriptor(::open((root / "data").c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC))) {
      GTEST_SKIP() << "the temporary folder has no direct I/O";
    }
  }

  std::string data = std::string(kSize, 0);
  std::shared_ptr<File> file;
};

TEST_F(DirectReads, GiveTheBytesAtAnyAlignmentAndTouchNoOthers) {
  DirectReader reader(file->descriptor());
  for (const Index offset : {0, 1, 128, 4095, 4096, 8191}) {
    for (const Index place : {0, 1, 4095}) {
      for (const Index count :
           {2 * kSector, (3 * kSector) - 2, (3 * kSector) + 1, kSize - offset}) {
        std::string memory(kSize + (3 * kSector), '.');
        const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(memory.data()));
        const Index first = round_up(address, kSector) - address + place;
        const std::string expected = std::string(memory).replace(first, count, data, offset, count);
        ASSERT_TRUE(
            reader.read(offset, as_writable_bytes(std::span(memory)).subspan(first, count)));
        ASSERT_TRUE(memory == expected) << offset << ' ' << place << ' ' << count;
      }
    }
  }
}

TEST_F(DirectReads, AreDeclinedPastTheEnd) {
  std::vector<std::byte> memory(kSize);
  EXPECT_FALSE(DirectReader(file->descriptor()).read(1, memory));
}

}  // namespace
}  // namespace headrace
