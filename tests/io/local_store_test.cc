#include <filesystem>

#include <arrow/util/io_util.h>

#include "io/location.h"
#include "support/status.h"

namespace pennon::io {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

class LocalStoreTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(directory_, arrow::internal::TemporaryDir::Make("pennon-"));
    ASSERT_OK_AND_ASSIGN(root_, Locate(directory_->path().ToString(), {}));
  }

  std::unique_ptr<arrow::internal::TemporaryDir> directory_;
  Location root_;
};

TEST_F(LocalStoreTest, ListsATreeWithSizes) {
  ASSERT_OK((root_ / "a").WriteAll("1"));
  ASSERT_OK((root_ / "b/c/d").WriteAll("123"));
  std::filesystem::create_directory((root_ / "empty").path);
  ASSERT_OK_AND_ASSIGN(const auto files, root_.store->ListTree(root_.path));
  std::map<std::string, int64_t> sizes;
  for (const TreeEntry& file : files) sizes[file.path] = file.status.size;
  EXPECT_THAT(sizes, UnorderedElementsAre(Pair("a", 1), Pair("b/c/d", 3)));
  ASSERT_OK_AND_ASSIGN(const auto none, root_.store->ListTree((root_ / "missing").path));
  EXPECT_TRUE(none.empty());
}

TEST_F(LocalStoreTest, ALinkSharesTheContentAndIsYoung) {
  const Location from = root_ / "from";
  const Location to = root_ / "new/folder/to";
  ASSERT_OK(from.WriteAll("content"));
  std::filesystem::last_write_time(
      from.path, std::filesystem::file_time_type::clock::now() - std::chrono::days(30));
  ASSERT_OK(root_.store->Link(from.path, to.path));
  EXPECT_TRUE(std::filesystem::equivalent(from.path, to.path));
  ASSERT_OK_AND_ASSIGN(const FileStatus status, root_.store->Stat(to.path));
  EXPECT_GT(status.modified, std::chrono::system_clock::now() - std::chrono::days(1));
}

TEST_F(LocalStoreTest, ALinkNeedsASourceAndAFreeName) {
  const Location from = root_ / "from";
  const Location taken = root_ / "taken";
  EXPECT_TRUE(IsNotFound(root_.store->Link(from.path, taken.path)));
  ASSERT_OK(from.WriteAll("new"));
  ASSERT_OK(taken.WriteAll("old"));
  EXPECT_THAT(root_.store->Link(from.path, taken.path), FailsWith(ErrorKind::kStorage, "exists"));
  EXPECT_EQ(taken.ReadAll().ValueOr(""), "old");
}

}  // namespace
}  // namespace pennon::io
