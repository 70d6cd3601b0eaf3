#include "core/format/flat_array.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

/// A file with no name in `folder`, holding the layout at an offset that suits no element or page.
struct Unnamed {
  static constexpr Index kOffset = 77;

  Unnamed(const char* folder, const Layout& layout)
      : file(
            std::make_shared<File>(Descriptor(::open(folder, O_TMPFILE | O_RDWR, 0600)), "x.raw")) {
    file->grow(kOffset + layout.bytes());
    array = flat_array(file, layout, kOffset, std::endian::native);
  }

  std::shared_ptr<File> file;
  std::shared_ptr<Array> array;
};

// tmpfs takes huge pages, and this is longer than a window.
TEST(FlatArray, ThreadsFillAFileInMemoryInAnyOrder) {
  constexpr Index kRows = 8;
  constexpr Index kColumns = 2'500'001;
  const Unnamed made("/dev/shm", Layout::c_order(DType::int16, {kRows, kColumns}));
  std::vector<std::int16_t> expected(kRows * kColumns);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] = static_cast<std::int16_t>(i % 32'749);
  }
  {
    std::vector<std::jthread> writers;
    for (Index row = kRows; row-- > 0;) {
      writers.emplace_back([&, row] {
        const auto* values = reinterpret_cast<const std::byte*>(&expected[row * kColumns]);
        made.array->write({{row, 1}, {0, kColumns}}, values, {kColumns, 1}, {});
      });
    }
  }
  EXPECT_TRUE(values_of(*made.array) == expected);
  EXPECT_EQ(made.file->read(Unnamed::kOffset + 2, 4), std::string("\1\0\2\0", 4));
}

TEST(FlatArray, AFileCutShortFailsTheReadAndNotTheProcess) {
  const Unnamed made("/dev/shm", Layout::c_order(DType::int16, {100'000}));
  ASSERT_EQ(::ftruncate(made.file->descriptor(), 5000), 0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { values_of(*made.array); }, fails(ErrorKind::input, "x.raw", "changed"));
  }
}

}  // namespace
}  // namespace headrace
