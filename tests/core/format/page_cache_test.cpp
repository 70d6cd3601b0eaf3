#include "core/format/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>
#include <thread>

#include "core/format/read_ahead.hpp"
#include "core/format/write_behind.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using std::chrono::seconds;

TEST(CacheShare, AdmitsAnEighthOfMemoryUntilAPause) {
  CacheShare share(800);
  const auto start = CacheShare::Clock::now();
  EXPECT_FALSE(share.admit(101, 1, start));
  EXPECT_TRUE(share.admit(60, 60, start));
  EXPECT_TRUE(share.admit(40, 40, start + seconds(9)));
  EXPECT_FALSE(share.admit(1, 1, start + seconds(18)));
  EXPECT_TRUE(share.admit(100, 100, start + seconds(29)));
}

/// A file with no name. Its holes take room in the cache as data does, and cost no time to read.
class OnDisk : public testing::Test {
 public:
  static constexpr Index kSize = 64 * kMiB;

  void SetUp() override {
    ASSERT_TRUE(file);
    if (lives_in_memory(file.get())) GTEST_SKIP() << "the temporary folder is not on a disk";
    ASSERT_EQ(::ftruncate(file.get(), kSize), 0);
    ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM);
  }

  [[nodiscard]] Index cached_bytes() const {
    const Index size = ::lseek(file.get(), 0, SEEK_END);
    std::vector<unsigned char> states(round_up(size, page_bytes()) / page_bytes());
    void* start = ::mmap(nullptr, size, PROT_NONE, MAP_SHARED, file.get(), 0);
    EXPECT_EQ(::mincore(start, size, states.data()), 0);
    ::munmap(start, size);
    return page_bytes() * std::ranges::count_if(states, [](auto state) { return state % 2 == 1; });
  }

  void read(ReadAhead& ahead, Extent extent) const {
    ReadAhead::Reader reader(ahead);
    reader.need(extent);
    std::vector<char> bytes(extent.bytes());
    EXPECT_EQ(::pread(file.get(), bytes.data(), bytes.size(), extent.begin), extent.bytes());
  }

  void read_all(ReadAhead& ahead, Index step) const {
    for (Index at = 0; at < kSize; at += step) read(ahead, {at, std::min(at + step, kSize)});
  }

  void write(WriteBehind& behind, Index offset, Index count) const {
    const std::vector<char> bytes(count, 1);
    EXPECT_EQ(::pwrite(file.get(), bytes.data(), count, offset), count);
    EXPECT_FALSE(behind.wrote({offset, offset + count}, count));
  }

  Descriptor file{::open(fs::temp_directory_path().c_str(), O_TMPFILE | O_RDWR, 0600)};
  CacheShare no_room{0};
};

TEST_F(OnDisk, ThreadsThatReadUnalignedChunksLeaveNothing) {
  constexpr Index kChunk = 70'001;
  {
    ReadAhead ahead(file.get(), kSize, true, no_room);
    std::atomic<Index> next = 0;
    std::vector<std::jthread> readers(4);
    for (std::jthread& thread : readers) {
      thread = std::jthread([&] {
        for (Index at = next++ * kChunk; at + kChunk < kSize; at = next++ * kChunk) {
          read(ahead, {at, at + kChunk});
        }
      });
    }
  }
  EXPECT_LT(cached_bytes(), kSize / 100);
}

TEST_F(OnDisk, PagesAreDroppedWhileTheFileIsStillRead) {
  constexpr Index kLong = 8 * kSize;
  ASSERT_EQ(::ftruncate(file.get(), kLong), 0);
  ReadAhead ahead(file.get(), kLong, true, no_room);
  for (Index at = 0; at < kLong; at += kMiB) read(ahead, {at, at + kMiB});
  EXPECT_LE(cached_bytes(), kLong / 3);
}

TEST_F(OnDisk, OnlyDenseReadsAreReadAheadOf) {
  CacheShare roomy(8 * kSize);
  ReadAhead sparse(file.get(), kSize, true, roomy);
  for (Index at = 0; at < 8 * kMiB; at += kMiB) read(sparse, {at, at + (64 * kKiB)});
  EXPECT_EQ(cached_bytes(), 512 * kKiB);

  ReadAhead dense(file.get(), kSize, true, roomy);
  for (Index at = 0; at < 16 * kMiB; at += kMiB) read(dense, {at, at + kMiB});
  EXPECT_GT(cached_bytes(), 18 * kMiB);
}

TEST_F(OnDisk, AFileThatIsReadAgainIsKeptIfItFitsHalfOfMemory) {
  for (const Index memory : {kSize, 2 * kSize}) {
    CacheShare share(memory);
    {
      ReadAhead ahead(file.get(), kSize, true, share);
      for (int pass = 0; pass < 3; ++pass) read_all(ahead, kMiB);
    }
    EXPECT_EQ(cached_bytes(), memory == kSize ? 0 : kSize);
  }
}

TEST_F(OnDisk, AnothersFileIsDroppedOnlyIfItWasCold) {
  const std::vector<char> data(kSize, 1);
  ASSERT_EQ(::pwrite(file.get(), data.data(), kSize, 0), kSize);
  ASSERT_EQ(::fsync(file.get()), 0);
  std::byte sample{};
  const iovec to{&sample, 1};
  if (::preadv2(file.get(), &to, 1, 0, RWF_NOWAIT) < 0) GTEST_SKIP() << "no RWF_NOWAIT here";
  drop_pages(file.get(), {kSize / 2, kSize});
  {
    ReadAhead ahead(file.get(), kSize, false, no_room);
    read_all(ahead, kMiB);
  }
  EXPECT_NEAR(cached_bytes(), kSize * 0.5, 2 * kMiB);
}

// Only pages that have reached the disk can be dropped, so this bounds the dirty ones too.
TEST_F(OnDisk, AWriterInAnyOrderStaysNearTheDisk) {
  constexpr Index kPieces = 128;
  constexpr Index kPiece = 4 * kMiB;
  WriteBehind behind(file.get(), no_room);
  for (Index i = 0; i < kPieces; ++i) write(behind, i * 37 % kPieces * kPiece, kPiece);
  EXPECT_LE(cached_bytes(), WriteBehind::kMostInOneFile);
  ASSERT_EQ(::fsync(file.get()), 0);
  behind.synced();
  EXPECT_EQ(cached_bytes(), 0);
}

TEST_F(OnDisk, ASmallOutputIsDroppedOnClosingOnceTheShareIsUsedUp) {
  CacheShare share(8 * kMiB);
  for (const Index expected : {kMiB, Index{0}}) {
    {
      WriteBehind behind(file.get(), share);
      write(behind, 0, kMiB);
    }
    EXPECT_EQ(cached_bytes(), expected);
  }
}

}  // namespace
}  // namespace headrace
