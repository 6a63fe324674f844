// The order of a commit's system calls, seen by standing in for them.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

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

int Sync(int fd) {
  Record(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)));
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

TEST(Durability, EverythingIsSyncedBeforeTheManifestIsLinkedAndThatAfterwards) {
  const TemporaryDirectory directory;
  const std::string path = std::filesystem::weakly_canonical(directory / "table");
  ASSERT_OK(Write(path, Rows(0, 30), WriteMode::kCreate));
  const auto old_files = FilesIn(path);
  std::vector<std::string> seen;
  events = &seen;
  const auto result = UpdateColumns(path, Increment, {"x"});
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
  EXPECT_EQ(new_files, 4);  // One for each fragment, and the transaction.
}

}  // namespace
}  // namespace pennon::testing
