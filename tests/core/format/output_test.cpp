#include "core/format/output.hpp"

#include <sys/fsuid.h>

#include "core/format/formats.hpp"
#include "core/format/scratch.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using enum ErrorKind;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

class OutputTest : public Sandbox {
 public:
  const OutputSpec spec{root / "out.npy"};
  const Shape shape{2, 3};

  struct Started {
    std::unique_ptr<Output> output;
    std::shared_ptr<Array> array;
  };

  [[nodiscard]] Started start(const OutputSpec& target, bool overwrite = false,
                              const std::string& id = "job") const {
    auto planned = plan_output(files, {{target, DType::int16, shape}}, overwrite);
    auto array = planned->create(id).front();
    return {std::move(planned), std::move(array)};
  }
  void publish(const Started& made, const OutputSpec& target) const {
    publish_output(files, target, "job", made.output->seal().front());
  }
  void write(const OutputSpec& target, bool overwrite = false) const {
    const Started made = start(target, overwrite);
    fill(*made.array, whole_box(shape), {1, 2, 3, 4, 5, 6});
    publish(made, target);
  }
  [[nodiscard]] auto checking(const OutputSpec& target, bool overwrite = false) const {
    return [=, this] {
      const auto planned = plan_output(files, {{target, DType::int16, shape}}, overwrite);
      planned->folder().check_room(planned->blueprints().front().least_bytes, target.path);
    };
  }
  [[nodiscard]] auto read_back(const fs::path& path) const {
    return values_of(*open_input(files, {path}).array);
  }
};

TEST_F(OutputTest, WritesTheHeaderOfNpSave) {
  write(spec);
  EXPECT_EQ(contents(spec.path),
            fmt::format("\x93NUMPY\1{0}v{0}{1:<117}\n\1{0}\2{0}\3{0}\4{0}\5{0}\6{0}", '\0',
                        "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }"));
}

TEST_F(OutputTest, WritesRawInEitherOrder) {
  write({.path = root / "out.bin", .order = "F", .byte_order = "big"});
  EXPECT_EQ(contents(root / "out.bin"), std::string("\0\1\0\4\0\2\0\5\0\3\0\6", 12));
}

TEST_F(OutputTest, IsHiddenUntilPublishedAndSharedByItsId) {
  fill(*start(spec).array, {{0, 1}, {0, 3}}, {1, 2, 3});
  const Started second = start(spec);
  fill(*second.array, {{1, 1}, {0, 3}}, {4, 5, 6});
  EXPECT_THAT(names_in(root), ElementsAre(StartsWith(".")));
  publish(second, spec);
  EXPECT_THAT(names_in(root), ElementsAre("out.npy"));
  EXPECT_THAT(read_back(spec.path), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(OutputTest, DiscardingTouchesOnlyThatWork) {
  put(spec.path, "old");
  const Started mine = start(spec, true, "mine");
  const Started theirs = start(spec, true, "theirs");
  discard_output(files, spec, "mine");
  discard_output(files, spec, "mine");
  discard_output(files, {outside / "out.npy"}, "mine");
  EXPECT_THAT(names_in(root), ElementsAre(testing::HasSubstr("theirs"), "out.npy"));
  EXPECT_EQ(contents(spec.path), "old");
}

TEST_F(OutputTest, NeverReplacesAFileThatAppearedMeanwhile) {
  const Started late = start(spec);
  put(spec.path, "first");
  EXPECT_THAT([&] { publish(late, spec); }, fails(output, spec.path, "exists"));
  EXPECT_EQ(contents(spec.path), "first");
}

TEST_F(OutputTest, OverwritesThroughALinkAndKeepsAFilePrivate) {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  put(root / "real", "old");
  fs::permissions(root / "real", owner_only);
  fs::create_symlink("real", spec.path);
  EXPECT_THAT(start(spec, true).output->paths(), ElementsAre(root / "real"));
  const FileId old = id_of(files.open(spec.path)->status());

  write(spec, true);
  EXPECT_TRUE(fs::is_symlink(spec.path));
  EXPECT_THAT(read_back(root / "real"), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(fs::status(root / "real").permissions(), owner_only);
  EXPECT_NE(id_of(files.open(spec.path)->status()), old);
}

TEST_F(OutputTest, TakesTheLongestNames) {
  const std::string stem(250, 'x');
  const Started sibling = start({root / (stem + "a.npy")});
  write({root / (stem + "b.npy")});
  EXPECT_THAT(names_in(root), ElementsAre(StartsWith("."), stem + "b.npy"));
  EXPECT_THAT(checking({root / (stem + "cc.npy")}), fails(output, "too long"));
}

TEST_F(OutputTest, WillNotWriteIntoALinkPlantedUnderItsHiddenName) {
  const Started first = start(spec);
  const fs::path hidden = root / *names_in(root).begin();
  put(outside / "victim", "precious");
  fs::remove(hidden);
  fs::create_symlink(outside / "victim", hidden);
  EXPECT_THAT([&] { return start(spec); }, fails(output, spec.path));
  fs::remove(hidden);
  fs::create_hard_link(outside / "victim", hidden);
  EXPECT_THAT([&] { return start(spec); }, fails(output, "in the way"));
  EXPECT_EQ(contents(outside / "victim"), "precious");
}

TEST_F(OutputTest, CheckingRefusesWhatCannotBeWrittenAndCreatesNothing) {
  EXPECT_NO_THROW(checking(spec)());
  EXPECT_THAT(checking({root / "gone/out.npy"}), fails(output, "gone does not exist"));
  EXPECT_THAT(checking({root / "out.CSV/"}), fails(invalid, "text or tables"));
  EXPECT_THAT(checking({.path = spec.path, .chunks = Shape{1}}), fails(invalid, "has no chunks"));
  EXPECT_THAT(checking({root / "out.npy::x"}), fails(invalid, "single array"));
  EXPECT_THAT(checking({.path = spec.path, .format = "png"}), fails(invalid, "one of npy, raw"));
  EXPECT_THAT(checking({.path = spec.path, .byte_order = "odd"}), fails(invalid, "little or big"));
  EXPECT_THAT(checking({.path = spec.path, .npy_version = 4}), fails(invalid, "1, 2 or 3"));
  EXPECT_THAT(checking({.path = root / "a.raw", .npy_version = 2}), fails(invalid, "raw"));
  EXPECT_THAT([&] { files.open_folder(root).check_room(kMaxElements, spec.path); },
              fails(output, spec.path, "bytes of space"));
  EXPECT_THAT(names_in(root), IsEmpty());

  put(spec.path, "old");
  EXPECT_THAT(checking(spec), fails(output, spec.path, "--overwrite"));
  EXPECT_NO_THROW(checking(spec, true)());
  EXPECT_THAT(checking({make_folder(root / "in.npy")}, true), fails(output, "it is a folder"));
}

TEST_F(OutputTest, CheckingRefusesAFolderThatIsNotWritable) {
  fs::permissions(top, fs::perms::others_exec, fs::perm_options::add);
  fs::permissions(root, fs::perms::owner_exec | fs::perms::others_exec);
  constexpr uid_t kNobody = 65534;  // root may write anywhere; for other users this does nothing
  const int before = ::setfsuid(kNobody);
  EXPECT_THAT(checking(spec), fails(output, spec.path, "Permission denied"));
  ::setfsuid(before);
  fs::permissions(root, fs::perms::owner_all);
}

class ScratchTest : public Sandbox {
 public:
  static Scratch scratch_in(const Files& within, const fs::path& folder, const std::string& id) {
    return {std::make_shared<Folder>(within.scratch_folder(folder)), id};
  }
  [[nodiscard]] std::shared_ptr<Array> temporary(const std::string& id, std::size_t number) const {
    return temporary_in(scratch_in(files, root, id).file(number), layout);
  }

  const Layout layout = Layout::c_order(DType::int16, {3});
};

TEST_F(ScratchTest, IsPrivateAndSharedByItsId) {
  fill(*temporary("job", 0), {{0, 3}}, {7, 8, 9});
  EXPECT_THAT(values_of(*temporary("job", 0)), ElementsAre(7, 8, 9));
  EXPECT_THAT(values_of(*temporary("job", 1)), ElementsAre(0, 0, 0));
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

TEST_F(ScratchTest, DiscardsWhatAnotherMadeUnderItsIdAlone) {
  const auto first = temporary("job", 0);
  const auto other = temporary("job-2", 0);
  scratch_in(files, root, "job").discard();
  scratch_in(files, root, "gone").discard();
  EXPECT_THAT(names_in(root), ElementsAre(testing::HasSubstr("job-2")));
}

TEST_F(ScratchTest, OnlyTemporariesMayUseTheChosenFolderOutsideTheRoots) {
  EXPECT_THAT([&] { return scratch_in(files, outside, "job").file(0); }, fails(denied, "outside"));
  const Files allowing({root}, outside);
  EXPECT_EQ(temporary_in(scratch_in(allowing, outside, "job").file(0), layout)->layout(), layout);
  const fs::path made = outside / *names_in(outside).begin() / "0";
  EXPECT_THAT([&] { return allowing.open(made); }, fails(denied, "outside"));
  EXPECT_THAT([&] { return allowing.locate_output(made); }, fails(denied, "outside"));
}

TEST_F(ScratchTest, TouchesNothingUntilAsked) {
  const Scratch scratch = scratch_in(files, root, "job");
  EXPECT_THAT(names_in(root), IsEmpty());
}

}  // namespace
}  // namespace headrace
