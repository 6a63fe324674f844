#include "base/cgroup.h"

#include <filesystem>
#include <fstream>
#include <map>

#include <arrow/util/io_util.h>

#include "support/status.h"

namespace pennon {
namespace {

CgroupLimits LimitsAmong(const std::map<std::string, std::string>& files) {
  const auto folder = arrow::internal::TemporaryDir::Make("pennon-").ValueOrDie();
  const std::string root = folder->path().ToString();
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << content << '\n';
  }
  return CgroupLimits::Read(root);
}

TEST(Cgroup, TheTightestLimitOnTheWayUpCounts) {
  const CgroupLimits limits = LimitsAmong({{"proc/self/cgroup", "0::/pod/job"},
                                           {"sys/fs/cgroup/pod/cpu.max", "250000 100000"},
                                           {"sys/fs/cgroup/pod/memory.max", "4000"},
                                           {"sys/fs/cgroup/pod/job/cpu.max", "max 100000"},
                                           {"sys/fs/cgroup/pod/job/memory.max", "3000"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory_bytes, 3000);
}

TEST(Cgroup, AContainerOfTheFirstVersionSeesItsGroupAtTheTop) {
  const CgroupLimits limits =
      LimitsAmong({{"proc/self/cgroup", "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "5000"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_EQ(limits.memory_bytes, 5000);
}

TEST(Cgroup, WithoutOneThereIsNoLimit) {
  const CgroupLimits limits = LimitsAmong({{"proc/self/cgroup", "0::/"}});
  EXPECT_FALSE(limits.cores || limits.memory_bytes);
}

}  // namespace
}  // namespace pennon
