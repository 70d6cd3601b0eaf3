// An output that one process begins, and others go on with and publish.
#include <boost/algorithm/hex.hpp>
#include <map>
#include <random>

#include "core/format/formats.hpp"
#include "core/format/ledger.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using enum ErrorKind;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using Values = std::vector<std::int16_t>;

struct Form {
  std::string name;
  OutputSpec spec;
  Shape shape{8, 16, 32};
  bool edits = false;  // a file that has an array of the same name, and another
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name.
void PrintTo(const Form& form, std::ostream* to) { *to << form.name; }

class ResumeTest : public Sandbox, public testing::WithParamInterface<Form> {
 public:
  struct Started {
    std::unique_ptr<Output> output;
    std::shared_ptr<Array> array;
  };
  using Snapshot = std::map<fs::path, std::string>;

  const Shape shape = GetParam().shape;
  const Index quarter = shape.front() / 4;
  const OutputSpec spec = placed(GetParam().spec);
  const Values values = noise(1);

  void SetUp() override {
    if (!GetParam().edits) return;
    write_whole(spec, noise(2));
    write_whole({root / "a.h5::other"}, noise(3));
  }

  [[nodiscard]] OutputSpec placed(OutputSpec relative) const {
    relative.path = root / relative.path;
    return relative;
  }
  /// Ever harder to compress, so that chunks differ in size.
  [[nodiscard]] Values noise(unsigned seed) const {
    std::minstd_rand random(seed);
    Values all(volume(shape));
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = static_cast<std::int16_t>(random() % (2 + (i / 8)));
    return all;
  }
  [[nodiscard]] std::unique_ptr<Output> plan(const OutputSpec& target, bool overwrite) const {
    return plan_output(files, {{target, DType::int16, shape}}, overwrite);
  }
  [[nodiscard]] Started start(bool overwrite = GetParam().edits) const {
    auto planned = plan(spec, overwrite);
    auto array = planned->create("job").front();
    return {std::move(planned), std::move(array)};
  }
  void write_whole(const OutputSpec& target, const Values& all) const {
    const auto planned = plan(target, true);
    fill(*planned->create("other").front(), whole_box(shape), all);
    publish_output(files, target, "other", planned->seal().front());
  }
  void write_quarter(const Started& work, Index number) const {
    Box box = whole_box(shape);
    box.front() = {number * quarter, quarter};
    const Index count = volume(shape) / 4;
    const auto first = values.begin() + (number * count);
    fill(*work.array, box, Values(first, first + count));
  }
  [[nodiscard]] Seal sealed(bool overwrite = GetParam().edits) const {
    const Started work = start(overwrite);
    fill(*work.array, whole_box(shape), values);
    return work.output->seal().front();
  }
  [[nodiscard]] Values read_back() const {
    std::string path = spec.path;
    if (const auto field = path.find("{}"); field != std::string::npos) path.replace(field, 2, "*");
    return values_of(*open_input(files, {path}).array);
  }

  [[nodiscard]] std::vector<fs::path> hidden_files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      const bool is_hidden = entry.path().native().find(".headrace-") != std::string::npos;
      if (is_hidden && entry.is_regular_file()) found.push_back(entry);
    }
    return found;
  }
  [[nodiscard]] Snapshot snapshot() const {
    Snapshot all;
    for (const fs::path& path : hidden_files()) all[path] = contents(path);
    return all;
  }
  /// In place. Files that were made since are left empty.
  void fall_back_to(Snapshot earlier) const {
    for (const fs::path& path : hidden_files()) put(path, earlier[path]);
  }

  /// Each process checkpoints one quarter, and dies in the next.
  void expect_resumed(bool loses_power) const {
    std::optional<Fingerprint> mark;
    for (Index done = 0; done < 3; ++done) {
      Snapshot left;
      {
        EXPECT_EQ(plan(spec, true)->mark("job"), mark);
        const Started work = start();
        mark = work.output->mark("job");
        ASSERT_TRUE(mark);
        write_quarter(work, done);
        write_quarter(work, 3);  // which the checkpoint covers, though no journal says so
        work.output->checkpoint();
        if (loses_power) left = snapshot();
        write_quarter(work, done + 1);
        if (!loses_power) left = snapshot();
      }
      fall_back_to(left);
    }
    {
      const Started sealing = start();
      write_quarter(sealing, 3);
      sealing.output->checkpoint();
      sealing.output->seal();
    }
    publish_output(files, spec, "job", start().output->seal().front());
    EXPECT_EQ(read_back(), values);
    EXPECT_THAT(hidden_files(), testing::IsEmpty());
    if (GetParam().edits) {
      EXPECT_EQ(values_of(*open_input(files, {root / "a.h5::other"}).array), noise(3));
    }
  }
};

TEST_P(ResumeTest, GoesOnAfterAKill) { expect_resumed(false); }
TEST_P(ResumeTest, GoesOnAfterALossOfPower) { expect_resumed(true); }

TEST_P(ResumeTest, PublishingCanBeRepeatedWithoutOverwrite) {
  const Seal seal = sealed();
  for (int time = 0; time < 2; ++time) {
    EXPECT_TRUE(is_publishable(files, spec, "job", seal));
    publish_output(files, spec, "job", seal);
    EXPECT_EQ(read_back(), values);
  }
}

TEST_P(ResumeTest, PublishingAgainNeverBringsBackWhatWasReplaced) {
  write_whole(spec, noise(4));
  const Seal seal = sealed(true);
  publish_output(files, spec, "job", seal);
  publish_output(files, spec, "job", seal);
  EXPECT_EQ(read_back(), values);
}

TEST_P(ResumeTest, AStrangersFileIsNotTakenForItsOwn) {
  const Seal seal = sealed();
  write_whole(spec, noise(4));
  discard_output(files, spec, "job");
  EXPECT_FALSE(is_publishable(files, spec, "job", seal));
  EXPECT_THAT([&] { publish_output(files, spec, "job", seal); }, fails(output, "cannot write"));
  EXPECT_EQ(read_back(), noise(4));
}

TEST_P(ResumeTest, DiscardingLeavesNothingToGoOnWith) {
  {
    const Started work = start();
    write_quarter(work, 0);
    work.output->checkpoint();
    EXPECT_GT(work.output->bytes_held("job"), 0);
  }
  discard_output(files, spec, "job");
  EXPECT_THAT(names_in(root), Each(Not(HasSubstr(".headrace"))));
  EXPECT_EQ(plan(spec, true)->mark("job"), std::nullopt);
}

const Shape kChunks{1, 4, 16};
const Shape kManyPages{132, 2, 4};

INSTANTIATE_TEST_SUITE_P(
    Formats, ResumeTest,
    testing::Values(
        Form{"Npy", {"a.npy"}}, Form{"Tiff", {"a.tif"}},
        Form{"CompressedTiff", {.path = "a.tif", .compressor = "zstd"}}, Form{"Hdf5", {"a.h5::x"}},
        Form{"CompressedHdf5", {.path = "a.h5::x", .chunks = kChunks, .compressor = "gzip"}},
        Form{"Hdf5WithADeepIndex", {.path = "a.h5::x", .chunks = Shape{1, 1, 2}}},
        Form{.name = "Hdf5Edit", .spec = {"a.h5::x"}, .edits = true},
        Form{.name = "CompressedHdf5Edit",
             .spec = {.path = "a.h5::x", .chunks = kChunks, .compressor = "gzip"},
             .edits = true},
        Form{"Zarr", {.path = "a.zarr", .chunks = Shape{1, 8, 32}}},
        Form{"ShardsInNewGroups",
             {.path = "a.zarr/b/c", .chunks = kChunks, .shards = Shape{2, 8, 32}}},
        Form{"TiffSeries", {"out/{}.tif"}},
        Form{"ShortCompressedSeries",
             {.path = "out/{}.h5::x", .chunks = Shape{4, 16}, .compressor = "gzip"}},
        Form{"LongCompressedSeries", {.path = "out/{}.tif", .compressor = "zstd"}, kManyPages}),
    testing::PrintToStringParamName());

class InterruptedTest : public Sandbox {
 public:
  const Shape shape{2, 2};
  const Values values{1, 2, 3, 4};

  [[nodiscard]] std::unique_ptr<Output> written(const OutputSpec& spec) const {
    auto planned = plan_output(files, {{spec, DType::int16, shape}}, false);
    fill(*planned->create("job").front(), whole_box(shape), values);
    planned->checkpoint();
    return planned;
  }
  [[nodiscard]] std::unique_ptr<Output> taken_up(const OutputSpec& spec) const {
    auto planned = plan_output(files, {{spec, DType::int16, shape}}, false);
    planned->create("job");
    return planned;
  }
  [[nodiscard]] fs::path hidden() const { return root / *names_in(root).begin(); }
  [[nodiscard]] fs::path ledger() const {
    for (const std::string& name : names_in(root)) {
      if (contents(root / name).starts_with("headrace ledger")) return root / name;
    }
    return {};
  }
};

TEST_F(InterruptedTest, ASeriesThatWasHalfPublishedIsCompleted) {
  const OutputSpec spec{root / "{}.npy"};
  const Seal seal = written(spec)->seal().front();
  fs::rename(hidden() / "0", root / "0.npy");
  EXPECT_TRUE(is_publishable(files, spec, "job", seal));
  publish_output(files, spec, "job", seal);
  EXPECT_EQ(values_of(*open_input(files, {root / "*.npy"}).array), values);
}

TEST_F(InterruptedTest, AFlatFileThatWasCutShortHasNoMark) {
  const auto work = written({root / "a.npy"});
  fs::resize_file(hidden(), fs::file_size(hidden()) - 1);
  EXPECT_EQ(work->mark("job"), std::nullopt);
}

TEST_F(InterruptedTest, AStoreThatLostAChunkIsNeverPublished) {
  const OutputSpec spec{.path = root / "a.zarr", .chunks = Shape{1, 2}};
  written(spec).reset();
  ASSERT_TRUE(fs::remove(hidden() / "array/c/1/0"));
  EXPECT_THAT([&] { taken_up(spec)->seal(); }, fails(output, "a.zarr was not written whole"));
}

TEST_F(InterruptedTest, ALedgerOfVersion1IsRead) {
  const std::string records =
      "0000000000000000010000000000000000100000000000001000000000000000a61b2ed000000000"
      "0200000000000000000000000000000010100000000000002c010000000000006f70449400000000";
  put(root / "ledger", "headrace ledger 1\n" + boost::algorithm::unhex(records));
  EXPECT_THAT(Ledger(files.open_folder(root), "ledger", "a.h5").take_earlier(),
              testing::ElementsAre(testing::FieldsAre(0, 1, 4096, 16),
                                   testing::FieldsAre(2, 0, 4112, 300)));
}

TEST_F(InterruptedTest, ADamagedLedgerIsBelievedOnlyUpToTheDamage) {
  const OutputSpec spec{.path = root / "a.h5", .chunks = Shape{1, 2}};
  written(spec).reset();
  std::string bytes = contents(ledger());
  bytes[bytes.size() - 20] ^= 1;
  put(ledger(), bytes);
  EXPECT_THAT([&] { taken_up(spec)->seal(); }, fails(output, "lacks 1 of its chunks"));

  put(ledger(), "headrace ledger 2\n");
  EXPECT_THROW(std::ignore = taken_up(spec), Unusable);
}

}  // namespace
}  // namespace headrace
