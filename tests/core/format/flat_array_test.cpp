#include "core/format/flat_array.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <numeric>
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

TEST(FlatArray, ShortRowsFarApartAreReadIntoTheirPlaces) {
  constexpr Index kRows = 7;
  constexpr Index kColumns = 40'000;
  const Unnamed made("/dev/shm", Layout::c_order(DType::int32, {kRows, kColumns}));
  std::vector<std::int32_t> values(kRows * kColumns);
  std::iota(values.begin(), values.end(), 0);
  made.array->write({{0, kRows}, {0, kColumns}}, reinterpret_cast<std::byte*>(values.data()),
                    {kColumns, 1}, {});

  std::vector<std::int32_t> found(9, -1);
  made.array->read({{1, 3, 2}, {50, 2}}, reinterpret_cast<std::byte*>(found.data()), {3, 1}, {});
  EXPECT_THAT(found,
              testing::ElementsAre(40'050, 40'051, -1, 120'050, 120'051, -1, 200'050, 200'051, -1));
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
