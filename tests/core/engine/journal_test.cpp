#include "core/engine/journal.hpp"

#include <future>

#include "core/engine/checkpointer.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using testing::ElementsAre;
using testing::Pair;

class JournalTest : public Sandbox {
 public:
  [[nodiscard]] Journal journal(const std::string& name = "journal") const {
    return Journal(Logbook(std::make_shared<Folder>(files.scratch_folder(root)), name));
  }

  const std::string version_1 = contents("tests/core/engine/version_1.journal");
};

TEST_F(JournalTest, ReadsVersionOne) {
  put(root / "journal", version_1);
  const History history = journal().read();
  const Opening opening = history.opening.value_or(Opening{});
  ASSERT_EQ(opening.outputs.size(), 2);
  EXPECT_EQ(opening.outputs[0].path, "/data/a b.npy");
  EXPECT_EQ(opening.outputs[1].format, "raw");
  EXPECT_EQ(history.basis.value_or(Basis{}).budgets.device_bytes, kGiB);
  EXPECT_EQ(history.inputs, (Fingerprints{11, ~std::uint64_t{0}}));
  EXPECT_THAT(history.progress.segments,
              ElementsAre(Pair(0, ElementsAre(0, 1, 2)), Pair(1, ElementsAre(5))));
  EXPECT_THAT(history.progress.closed, ElementsAre(0));

  const Receipt receipt = history.receipt.value_or(Receipt{});
  EXPECT_THAT(receipt.plan.warnings, ElementsAre("100% slow"));
  ASSERT_EQ(receipt.conclusion.values.size(), 1);
  EXPECT_THAT(receipt.conclusion.values[0].bytes,
              ElementsAre(std::byte{1}, std::byte{0}, std::byte{32}, std::byte{0}));
  journal("copy").record(receipt);
  EXPECT_THAT(version_1, testing::EndsWith(contents(root / "copy")));
}

TEST_F(JournalTest, ClaimsOnlyWholeRecordsWhereverItIsCutOrDamaged) {
  const std::size_t end_of_first = version_1.find('\n', version_1.find("segments 0"));
  for (std::size_t at = 0; at < version_1.size(); ++at) {
    std::string damaged = version_1;
    damaged[at] ^= 1;
    for (const std::string& text : {version_1.substr(0, at), damaged}) {
      put(root / "journal", text);
      const History history = journal().read();
      EXPECT_EQ(history.progress.has(0, 2), at > end_of_first) << at;
      EXPECT_FALSE(history.receipt) << at;
    }
  }
}

TEST_F(JournalTest, IsTakenOnlyWhenNobodyHoldsIt) {
  const Journal waiting = journal();
  {
    const Journal lead = journal();
    ASSERT_TRUE(lead.book().try_take());
    EXPECT_FALSE(journal().book().try_share());
    ASSERT_TRUE(lead.book().try_share());
    EXPECT_TRUE(journal().book().try_share());
    EXPECT_FALSE(waiting.book().try_take());
    lead.book().remove();
  }
  EXPECT_FALSE(waiting.book().try_take());
  EXPECT_TRUE(journal().book().try_take());
}

TEST(Checkpointer, NeverSavesAgainAfterAFailure) {
  int saves = 0;
  std::promise<void> stopped;
  Checkpointer checkpointer(
      {},
      [&](const Progress&) {
        if (++saves == 1) throw Error(ErrorKind::output, "the disk failed");
      },
      [&] { stopped.set_value(); });
  checkpointer.note({.closed = {0}});
  stopped.get_future().wait();
  checkpointer.note({.closed = {1}});
  EXPECT_THAT([&] { checkpointer.flush(); }, fails(ErrorKind::output, "the disk failed"));
  EXPECT_EQ(saves, 1);
}

}  // namespace
}  // namespace headrace
