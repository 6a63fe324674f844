#include "table/commit/history.h"

#include "support/tables.h"
#include "table/write/write_table.h"

namespace pennon::table {
namespace {

Result<Snapshot> AppendRows(const Storage& storage, int64_t count,
                            WriteMode mode = WriteMode::kAppend) {
  ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::RecordBatchReader::Make({testing::Rows(0, count)}));
  return WriteTable(storage, *rows, {.mode = mode, .max_rows_per_file = 1});
}

TEST(History, ReadsNoManifestWithinARunOfAppends) {
  constexpr int kAppends = 10;
  const testing::TemporaryDirectory directory;
  ASSERT_OK_AND_ASSIGN(const auto storage, Storage::Open(directory / "table", testing::kNoSync));
  ASSERT_OK_AND_ASSIGN(const Snapshot start, AppendRows(storage, 1000));
  Snapshot head;
  for (int i = 0; i < kAppends; ++i) ASSERT_OK(AppendRows(storage, 2).Value(&head));
  const int64_t before = storage.traffic().bytes_read;
  History history(start);
  ASSERT_OK(history.AdvanceTo(head));
  EXPECT_LT(storage.traffic().bytes_read - before, head.manifest().Serialize().size());
  EXPECT_EQ(history.appended_rows(), 2 * kAppends);
  EXPECT_TRUE(history.IsAppended(1000) && !history.IsAppended(999));
}

TEST(History, SeesAnOverwriteAmongAppends) {
  const testing::TemporaryDirectory directory;
  ASSERT_OK_AND_ASSIGN(const auto storage, Storage::Open(directory / "table", testing::kNoSync));
  ASSERT_OK_AND_ASSIGN(const Snapshot start, AppendRows(storage, 1));
  Snapshot head;
  for (int i = 0; i < 5; ++i) {
    ASSERT_OK(
        AppendRows(storage, 1, i == 2 ? WriteMode::kOverwrite : WriteMode::kAppend).Value(&head));
  }
  EXPECT_THAT(History(start).AdvanceTo(head),
              FailsWith(ErrorKind::kCommitConflict, "overwrote the table in version 4"));
}

}  // namespace
}  // namespace pennon::table
