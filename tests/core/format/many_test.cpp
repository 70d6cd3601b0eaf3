#include <array>
#include <atomic>
#include <random>

#include "core/base/thread_pool.hpp"
#include "core/format/formats.hpp"
#include "core/format/many/member_cache.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using enum ErrorKind;
using testing::ElementsAre;

TEST(MemberCache, NeverHasAMemberOpenTwiceOrManyAtOnce) {
  constexpr int kThreads = 8;
  constexpr Index kCapacity = 4;
  constexpr Index kUnreadable = 7;
  std::array<std::atomic<int>, 32> copies{};
  std::atomic<int> open_now = 0;
  MemberCache<Index> cache(
      kCapacity,
      [&](Index number) {
        if (number == kUnreadable) throw Error(input, "unreadable");
        EXPECT_EQ(++copies[number], 1);
        EXPECT_LE(++open_now, kCapacity + kThreads);
        return number;
      },
      [&](Index number, Index /*member*/) {
        std::this_thread::yield();
        --open_now;
        --copies[number];
      });
  ThreadPool("test", kThreads).parallel_for(kThreads, [&](Index seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 300; ++round) {
      const auto number = static_cast<Index>(random() % copies.size());
      const auto use = [&] {
        cache.use(number, [&](Index member) {
          std::this_thread::yield();
          EXPECT_EQ(member, number);
          EXPECT_EQ(copies[number], 1);
          return round % 5 == 0;
        });
      };
      number == kUnreadable ? [&] { EXPECT_THAT(use, fails(input, "unreadable")); }() : use();
    }
  });
  cache.close_all();
  EXPECT_EQ(open_now, 0);
}

class JoinedTest : public Sandbox {
 public:
  const fs::path second = root / "2.raw";

  [[nodiscard]] Input open() const {
    put(root / "1.raw", std::string("\1\0", 2));
    put(second, std::string("\2\0", 2));
    return open_input(files, {root / "*.raw", "int16"});
  }

  void expect_noticed(const std::function<void()>& change) const {
    const Input unread = open();
    change();
    EXPECT_THAT([&] { return values_of(*unread.array); }, fails(input, "2.raw changed"));

    const Input read = open();
    EXPECT_THAT(values_of(*read.array), ElementsAre(1, 2));
    change();
    EXPECT_THAT(read.conclude, fails(input, "2.raw changed"));
  }
};

TEST_F(JoinedTest, NoticesAMemberThatGrew) {
  expect_noticed([&] { put(second, "more"); });
}

TEST_F(JoinedTest, NoticesAMemberThatWasWrittenTo) {
  expect_noticed(
      [&] { fs::last_write_time(second, fs::last_write_time(second) + std::chrono::seconds(1)); });
}

TEST_F(JoinedTest, NoticesAMemberThatWasReplaced) {
  expect_noticed([&] {
    put(root / "new", "xx");
    fs::last_write_time(root / "new", fs::last_write_time(second));
    fs::rename(root / "new", second);
  });
}

TEST_F(JoinedTest, NoticesAMemberThatWasRemoved) {
  expect_noticed([&] { fs::remove(second); });
}

/// Of two members of 2 by 2 elements.
class SeriesTest : public Sandbox {
 public:
  struct Started {
    std::unique_ptr<Output> output;
    std::shared_ptr<Array> array;
  };

  [[nodiscard]] Started start(const OutputSpec& spec) const {
    auto planned = plan_output(files, {{spec, DType::int16, {2, 2, 2}}}, false);
    auto array = planned->create("job").front();
    return {std::move(planned), std::move(array)};
  }
  [[nodiscard]] auto publish(const Started& series, const OutputSpec& spec) const {
    publish_output(files, spec, "job", series.output->seal().front());
    return values_of(*open_input(files, {root / "out/*"}).array);
  }
};

TEST_F(SeriesTest, WorkersShareFlatMembers) {
  const OutputSpec spec{root / "out/{}.npy"};
  fill(*start(spec).array, {{0, 2}, {0, 1}, {0, 2}}, {1, 2, 5, 6});
  const Started last = start(spec);
  fill(*last.array, {{0, 2}, {1, 1}, {0, 2}}, {3, 4, 7, 8});
  EXPECT_THAT(publish(last, spec), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_THAT(names_in(root / "out"), ElementsAre("0.npy", "1.npy"));
}

TEST_F(SeriesTest, CompressedMembersSurviveRepeatsAndOtherWorkers) {
  const OutputSpec spec{.path = root / "out/{}.h5::x", .chunks = Shape{1, 2}, .compressor = "gzip"};
  const Box first_row{{0, 2}, {0, 1}, {0, 2}};
  fill(*start(spec).array, first_row, {9, 9, 9, 9});  // a worker that dies
  const Started last = start(spec);
  fill(*last.array, first_row, {1, 2, 5, 6});
  fill(*last.array, first_row, {1, 2, 5, 6});
  fill(*last.array, {{0, 2}, {1, 1}, {0, 2}}, {3, 4, 7, 8});
  fill(*last.array, first_row, {1, 2, 5, 6});
  EXPECT_THAT(publish(last, spec), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
}

TEST_F(SeriesTest, ACompressedMemberThatLacksAChunkIsNeverPublished) {
  const Started series =
      start({.path = root / "out/{}.h5::x", .chunks = Shape{1, 2}, .compressor = "gzip"});
  fill(*series.array, {{0, 2}, {0, 1}, {0, 2}}, {1, 2, 5, 6});
  EXPECT_THAT([&] { series.output->seal(); }, fails(output, "0.h5 was not written whole"));
}

TEST_F(SeriesTest, DiscardingKeepsANewFolderThatOthersHaveUsed) {
  const OutputSpec spec{root / "out/{}.npy"};
  const Started series = start(spec);
  put(root / "out/0.npy", "theirs");
  EXPECT_THAT([&] { series.output->check_names(); }, fails(output, "0.npy exists"));
  discard_output(files, spec, "job");
  EXPECT_THAT(names_in(root / "out"), ElementsAre("0.npy"));
}

}  // namespace
}  // namespace headrace
