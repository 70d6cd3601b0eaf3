#include "core/base/cgroup.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace headrace {
namespace {

namespace fs = std::filesystem;

class Cgroup : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(top_); }

  void put(const fs::path& file, std::string_view line) const {
    fs::create_directories((top_ / file).parent_path());
    std::ofstream(top_ / file, std::ios::app) << line << '\n';
  }
  void mount(const char* root, const char* folder, const char* type, const char* options) const {
    put("mountinfo", fmt::format("30 23 0:26 {} {} rw,nosuid shared:4 - {} cgroup {}", root,
                                 (top_ / folder).string(), type, options));
  }
  [[nodiscard]] CgroupLimits limits() const { return read_cgroup_limits(top_); }

 private:
  fs::path top_ = fs::temp_directory_path() / fmt::format("headrace-cgroup-{}", getpid());
};

TEST_F(Cgroup, TheTightestAncestorCountsInVersion2) {
  put("cgroup", "0::/pod/container");
  mount("/", "all", "cgroup2", "rw");
  put("all/pod/memory.max", "1073741824");
  put("all/pod/cpu.max", "max 100000");
  put("all/pod/container/memory.max", "max");
  put("all/pod/container/memory.high", "2147483648");
  put("all/pod/container/cpu.max", "250000 100000");
  put("all/pod/neighbour/memory.max", "4096");
  EXPECT_EQ(limits().memory_bytes, kGiB);
  EXPECT_EQ(limits().cores, 2.5);
}

TEST_F(Cgroup, ThrottlingIsALimitToo) {
  put("cgroup", "0::/");
  mount("/", "all", "cgroup2", "rw");
  put("all/memory.high", "1048576");
  EXPECT_EQ(limits().memory_bytes, kMiB);
  EXPECT_EQ(limits().cores, std::nullopt);
}

TEST_F(Cgroup, AContainerSeesOnlyItsOwnPartInVersion1) {
  put("cgroup", "5:cpuset:/elsewhere\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/");
  mount("/docker/b", "other", "cgroup", "rw,memory");
  mount("/docker/a", "memory", "cgroup", "rw,memory");
  mount("/docker/a", "cpu", "cgroup", "rw,cpu,cpuacct");
  put("other/memory.limit_in_bytes", "4096");
  put("memory/memory.limit_in_bytes", "536870912");
  put("cpu/cpu.cfs_quota_us", "50000");
  put("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(limits().memory_bytes, 512 * kMiB);
  EXPECT_EQ(limits().cores, 0.5);
}

TEST_F(Cgroup, Version1SpellsNoLimitInNumbers) {
  put("cgroup", "4:memory:/\n3:cpu:/");
  mount("/", "memory", "cgroup", "rw,memory");
  mount("/", "cpu", "cgroup", "rw,cpu");
  put("memory/memory.limit_in_bytes", "9223372036854771712");
  put("cpu/cpu.cfs_quota_us", "-1");
  put("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(limits().memory_bytes, std::nullopt);
  EXPECT_EQ(limits().cores, std::nullopt);
}

TEST_F(Cgroup, ThereAreNoLimitsWithoutControlGroups) {
  EXPECT_EQ(limits().memory_bytes, std::nullopt);
  EXPECT_EQ(limits().cores, std::nullopt);
}

}  // namespace
}  // namespace headrace
