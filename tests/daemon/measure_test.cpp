#include "daemon/cli/measure/search.hpp"

#include <gmock/gmock.h>

#include "daemon/cli/measure/advice.hpp"
#include "proto/failure.hpp"

namespace headrace::cli {
namespace {

using proto::Json;
using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<Knob> kKnobs{{"chunk", {1, 2, 3}}, {"streams", {1, 2}}};

/// `seconds` is given the options, and how many runs there have been. There is time for `most`.
Findings search_with(const std::function<double(const Json&, int)>& seconds, int most = 1000) {
  int runs = 0;
  return search(kKnobs, {.run = [&](const Json& options) { return seconds(options, runs++); },
                         .has_time_for = [&](int more) { return runs + more <= most; }});
}

TEST(Search, KeepsTheBestOfEachKnobThatMatters) {
  const Findings found = search_with([](const Json& options, int) {
    const std::array by_chunk{1.0, 0.9, 0.7, 0.8};
    return by_chunk.at(options.value("chunk", 0)) * (options.value("streams", 0) == 1 ? 0.5 : 1);
  });
  EXPECT_EQ(found.best.options, (Json{{"chunk", 2}, {"streams", 1}}));
  EXPECT_DOUBLE_EQ(found.best.median(), 0.35);
  EXPECT_DOUBLE_EQ(found.standard.median(), 1);
}

TEST(Search, AGainWithinTheNoiseIsNotKept) {
  const auto best_with = [](double gain, double noise) {
    return search_with([=](const Json& options, int run) {
             return (options.value("chunk", 0) == 2 ? 1 - gain : 1) + (noise * (run % 5));
           })
        .best.options;
  };
  EXPECT_TRUE(best_with(0.02, 0).empty());
  EXPECT_TRUE(best_with(0.1, 0.05).empty());
  EXPECT_FALSE(best_with(0.1, 0.01).empty());
}

TEST(Search, AHostThatGetsQuickerMakesNoWinner) {
  const Findings found = search_with([](const Json&, int run) { return run < 12 ? 2 : 1; });
  EXPECT_TRUE(found.best.options.empty());
  EXPECT_EQ(found.best.median(), found.standard.median());
}

TEST(Search, AValueThatFailsIsPassedOver) {
  const Findings found = search_with([](const Json& options, int) {
    if (options.value("chunk", 0) == 1) throw proto::Failure("budget", "too large");
    return options.value("chunk", 0) == 3 ? 0.5 : 1;
  });
  EXPECT_EQ(found.trials.at(2).error, "too large");
  EXPECT_EQ(found.best.options, (Json{{"chunk", 3}}));
}

TEST(Search, LeavesTimeToConfirmAndSaysWhatItSkipped) {
  const Findings found = search_with(
      [](const Json& options, int run) {
        EXPECT_LT(run, 27);
        return options.contains("chunk") ? 0.5 : 1;
      },
      27);
  EXPECT_EQ(found.best.options, (Json{{"chunk", 1}}));
  EXPECT_THAT(found.skipped, ElementsAre("chunk", "streams"));
}

TEST(Advice, NamesEachFaultAndNothingOnASoundHost) {
  const Json sound = Json::parse(R"({
    "device": {"name": "cuda:0", "memory_bytes": 80, "free_bytes": 79, "numa_node": 1,
               "near_cores": 8, "link": {"gigatransfers": 32.0, "lanes": 16,
                                         "best_gigatransfers": 32.0, "best_lanes": 16}},
    "host": {"cores": 16, "open_files": 1024, "cgroup_memory_bytes": null,
             "huge_pages": "madvise", "tmpfs_huge_pages": "never"},
    "ceilings": {"h2d": 50e9},
    "file_systems": [{"path": "/data", "read": 6e9, "write": 3e9, "write_many": 4e9,
                      "free_bytes": 1e12}]})");
  EXPECT_THAT(advice_for(sound), testing::IsEmpty());
  for (const auto& [place, value, words] : std::vector<std::tuple<std::string, Json, std::string>>{
           {"/device/link/lanes", 8, "32 GT/s x8"},
           {"/device/link/gigatransfers", 16.0, "runs at 16 GT/s"},
           {"/ceilings/h2d", 20e9, "under half of the link"},
           {"/device/free_bytes", 10, "is free"},
           {"/device/near_cores", 0, "cores of node 1"},
           {"/host/cores", 4, "With 4 cores"},
           {"/host/cgroup_memory_bytes", 1 << 30, "The cgroup allows"},
           {"/host/huge_pages", "never", "transparent_hugepage/enabled"},
           {"/host/tmpfs_huge_pages", "deny", "shmem_enabled"},
           {"/file_systems/0/read", 1e9, "/data reads at 1.0 GB/s"},
           {"/file_systems/0/write_many", 30e9, "as Zarr"},
           {"/file_systems/0/free_bytes", 1000, "/data has only"}}) {
    Json faulty = sound;
    faulty.at(Json::json_pointer(place)) = value;
    EXPECT_THAT(advice_for(faulty), ElementsAre(HasSubstr(words))) << place;
  }
}

}  // namespace
}  // namespace headrace::cli
