// Inputs that change under a job, or between two of its runs.
#include <thread>

#include "core/format/formats.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using enum ErrorKind;
using testing::ElementsAre;
using testing::HasSubstr;

struct Source {
  std::string name;
  std::vector<std::string> outputs;  // that make it
  std::string input;
  std::string part;  // a file with some of its values
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name.
void PrintTo(const Source& source, std::ostream* to) { *to << source.name; }

class Changing : public Sandbox {
 public:
  void make(const OutputSpec& spec, const Shape& shape) const {
    const auto planned = plan_output(files, {{spec, DType::int16, shape}}, false);
    fill(*planned->create("job").front(), whole_box(shape),
         std::vector<std::int16_t>(volume(shape), 7));
    publish_output(files, spec, "job", planned->seal().front());
  }

  /// As `cp -p` would, so that only the time of the last change of any kind tells.
  static void rewrite(const fs::path& path) {
    const fs::file_time_type modified = fs::last_write_time(path);
    const FileStatus before = Files({}).open(path)->status();
    while (Version(Files({}).status(path)).has_data_of(Version(before))) {  // the clock is coarse
      std::this_thread::yield();
      put(path, contents(path));
      fs::last_write_time(path, modified);
    }
  }
};

class ChangeTest : public Changing, public testing::WithParamInterface<Source> {
 public:
  const fs::path part = root / GetParam().part;

  void SetUp() override {
    for (const std::string& name : GetParam().outputs) make({root / name}, {2, 3});
  }
  [[nodiscard]] Input open() const { return open_input(files, {root / GetParam().input}); }

  void expect_noticed(const std::function<void()>& change) const {
    const Fingerprint before = open().fingerprint();
    const Input running = open();
    values_of(*running.array);
    EXPECT_NO_THROW(running.conclude());
    EXPECT_EQ(open().fingerprint(), before);
    change();
    EXPECT_THAT(running.conclude, fails(input, "changed while the job ran"));
    EXPECT_NE(open().fingerprint(), before);
  }
};

TEST_P(ChangeTest, NoticesAWriteThatKeepsSizeAndTime) {
  expect_noticed([&] { rewrite(part); });
}

TEST_P(ChangeTest, NoticesACopyThatIsRenamedOverIt) {
  expect_noticed([&] {
    fs::copy_file(part, outside / "copy");
    fs::last_write_time(outside / "copy", fs::last_write_time(part));
    fs::rename(outside / "copy", part);
  });
}

TEST_P(ChangeTest, DoesNotMindANewModeOrLink) {
  const Input running = open();
  values_of(*running.array);
  const fs::path top_entry = root / GetParam().outputs.back();
  fs::permissions(top_entry, fs::perms::owner_all);
  if (top_entry == part) fs::create_hard_link(part, outside / "link");
  EXPECT_NO_THROW(running.conclude());
}

INSTANTIATE_TEST_SUITE_P(
    Formats, ChangeTest,
    testing::Values(Source{"Npy", {"a.npy"}, "a.npy", "a.npy"},
                    Source{"Tiff", {"a.tif"}, "a.tif", "a.tif"},
                    Source{"Hdf5", {"a.h5"}, "a.h5", "a.h5"},
                    Source{"Zarr", {"a.zarr"}, "a.zarr", "a.zarr/c/0/0"},
                    Source{"Files", {"1.npy", "2.npy"}, "*.npy", "2.npy"},
                    Source{"Stores", {"1.zarr", "2.zarr"}, "*.zarr", "2.zarr/c/0/0"}),
    testing::PrintToStringParamName());

TEST_F(Changing, ASliceOfALargeStoreMindsOnlyItsOwnChunksUntilAFingerprintIsTaken) {
  make({.path = root / "a.zarr", .chunks = Shape{1}}, {100});
  const Input slice = open_input(files, {root / "a.zarr"});
  std::vector<std::byte> memory(slice.array->layout().workspace_bytes);
  std::int16_t value = 0;
  slice.array->read({{5, 1}}, reinterpret_cast<std::byte*>(&value), {1}, Workspace(memory));
  rewrite(root / "a.zarr/c/6");
  EXPECT_NO_THROW(slice.conclude());
  rewrite(root / "a.zarr/c/5");
  EXPECT_THAT(slice.conclude, fails(input, "a.zarr/c/5 changed"));
  EXPECT_THAT(slice.fingerprint, fails(input, "a.zarr/c/5 changed"));

  const Input marked = open_input(files, {root / "a.zarr"});
  marked.fingerprint();
  fs::remove(root / "a.zarr/c/99");
  EXPECT_THAT(marked.conclude, fails(input, "a.zarr changed"));
}

TEST_F(Changing, AReviewCountsTheMissingChunksThatOthersHaveRead) {
  make({.path = root / "plain.zarr", .chunks = Shape{1}}, {2, 3});
  make({.path = root / "sharded.zarr", .chunks = Shape{1}, .shards = Shape{1, 3}}, {2, 3});
  const auto reviewed = [&](const char* name) {
    const Input unread = open_input(files, {root / name});
    unread.review();
    return unread.conclude();
  };
  EXPECT_THAT(reviewed("*.zarr"), testing::IsEmpty());
  fs::remove(root / "plain.zarr/c/1/2");
  fs::remove(root / "sharded.zarr/c/1/0");
  EXPECT_THAT(reviewed("plain.zarr"), ElementsAre(HasSubstr("1 missing chunk was")));
  EXPECT_THAT(reviewed("*.zarr"), ElementsAre(HasSubstr("c/1/2"), HasSubstr("3 missing chunks")));
}

TEST(Fingerprint, IsTheSameInEveryRelease) {
  EXPECT_EQ(fingerprint_of({0}), 0xE220A8397B1DCDAF);  // SplitMix64's first number
}

}  // namespace
}  // namespace headrace
