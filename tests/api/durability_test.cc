// The order of a commit's system calls, seen by standing in for them.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <mutex>

#include "support/tables.h"

namespace {

std::mutex mutex;
/// While a test watches: the paths that were synced, and "link" where a manifest got its name.
std::vector<std::string>* events = nullptr;

void Record(const std::string& event) {
  const std::lock_guard lock(mutex);
  if (events != nullptr) events->push_back(event);
}

/// If it is not negative, so many syncs succeed before one fails.
std::atomic<int> syncs_until_fault = -1;

int Sync(int fd) {
  Record(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)));
  if (syncs_until_fault-- == 0) {
    errno = EIO;
    return -1;
  }
  return static_cast<int>(syscall(SYS_fsync, fd));
}

}  // namespace

extern "C" int fsync(int fd) { return Sync(fd); }
extern "C" int fdatasync(int fd) { return Sync(fd); }
extern "C" int link(const char* from, const char* to) noexcept {
  Record(std::string("link ") + from);
  return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

namespace pennon::testing {
namespace {

using ::testing::Contains;

/// More than are synced together.
constexpr int kFragments = 70;

Status Update(const std::string& path) { return UpdateColumns(path, Increment, {"x"}).status(); }
Status Append(const std::string& path) {
  return Write(path, Rows(0, kFragments), WriteMode::kAppend, 1, {}).status();
}

class Durability : public ::testing::TestWithParam<Status (*)(const std::string&)> {
 protected:
  void SetUp() override { ASSERT_OK(Write(path, Rows(0, kFragments), WriteMode::kCreate, 1)); }

  const TemporaryDirectory directory;
  const std::string path = std::filesystem::weakly_canonical(directory / "table");
};

INSTANTIATE_TEST_SUITE_P(Writes, Durability, ::testing::Values(Update, Append));

TEST_P(Durability, EverythingIsSyncedBeforeTheManifestIsLinkedAndThatAfterwards) {
  const auto old_files = FilesIn(path);
  std::vector<std::string> seen;
  events = &seen;
  const Status result = GetParam()(path);
  events = nullptr;
  ASSERT_OK(result);

  const auto linked =
      std::ranges::find_if(seen, [](const auto& event) { return event.starts_with("link "); });
  ASSERT_NE(linked, seen.end());
  const std::vector before(seen.begin(), linked);
  EXPECT_THAT(before, Contains(linked->substr(5)));
  EXPECT_THAT(std::vector(linked, seen.end()), Contains(path + "/_versions"));
  int new_files = 0;
  for (const auto& [file, size] : FilesIn(path)) {
    if (old_files.contains(file) || file.ends_with(".manifest")) continue;
    ++new_files;
    const auto synced = std::ranges::find(before, file);
    EXPECT_THAT(std::vector(synced, before.end()),
                Contains(std::filesystem::path(file).parent_path()))
        << file;
  }
  EXPECT_EQ(new_files, kFragments + 1);  // With the transaction.
  EXPECT_EQ(std::ranges::count(before, path + "/data"), 2);
}

TEST_P(Durability, NothingIsCommittedOrLeftAfterASyncHasFailed) {
  const auto old_files = FilesIn(path);
  // Among the first files, and among the last.
  for (const int successes : {10, kFragments}) {
    syncs_until_fault = successes;
    const Status result = GetParam()(path);
    syncs_until_fault = -1;
    EXPECT_THAT(result.message(), ::testing::HasSubstr("cannot sync " + path + "/data/"));
    EXPECT_EQ(FilesIn(path), old_files);
  }
}

}  // namespace
}  // namespace pennon::testing
