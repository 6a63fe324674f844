// A job is data: its tasks can travel as bytes to a worker that has never seen the manifest.

#include <arrow/api.h>
#include <arrow/compute/initialize.h>

#include "job/ops/transform/planning.h"
#include "pennon/job.h"
#include "support/tables.h"
#include "table/commit/update.h"
#include "table/write/write_table.h"

namespace pennon::job {
namespace {

using testing::kNoSync;

Result<table::Snapshot> Create(const std::string& uri, int64_t fragments) {
  ARROW_RETURN_NOT_OK(arrow::compute::Initialize());
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, kNoSync));
  ARROW_ASSIGN_OR_RAISE(const auto rows,
                        arrow::RecordBatchReader::Make({testing::Rows(0, 10 * fragments)}));
  return table::WriteTable(storage, *rows,
                           {.max_rows_per_file = 10, .enable_stable_row_ids = true});
}

Result<Spec> PlanIncrement(const table::Snapshot& snapshot) {
  return PlanTransform(snapshot, {.kind = Kind::kUpdate, .transform = SqlColumns{{"x", "x + 1"}}},
                       {.filter = "id < 15"});
}

TEST(Tasks, RunFromBytesAndTwiceWithOneEffect) {
  const testing::TemporaryDirectory directory;
  const std::string uri = directory / "table";
  ASSERT_OK(Create(uri, 3));
  std::vector<std::pair<bool, size_t>> sets;
  const Executor twice = [&](const TaskSet& set) {
    sets.emplace_back(set.transforms, set.tasks.size());
    for (const std::string& task : set.tasks) {
      const PerWorker function{[]() -> Result<BatchFunction> { return testing::Increment; }};
      ARROW_RETURN_NOT_OK(pennon::RunTask(set.job, task, kNoSync, function));
      ARROW_ASSIGN_OR_RAISE(const std::string result,
                            pennon::RunTask(set.job, task, kNoSync, function));
      ARROW_RETURN_NOT_OK(set.accept(result));
    }
    return Status::OK();
  };
  ASSERT_OK_AND_ASSIGN(
      const JobResult result,
      pennon::UpdateColumns(
          uri, testing::Increment, {"x"},
          {.filter = "id < 15", .executor = twice, .rows_per_task = 4, .access = kNoSync}));
  EXPECT_EQ(result.rows_updated, 15);
  // One probe of them all, the five ranges that match, and a join for each fragment.
  EXPECT_EQ(sets, (std::vector<std::pair<bool, size_t>>{{false, 1}, {true, 5}, {false, 3}}));
  EXPECT_EQ(Dataset::Open(uri)->CountRows({.filter = "x = 1"}), 15);
  EXPECT_EQ(testing::FilesIn(uri + "/data").size(), 5);
  EXPECT_THAT(testing::FilesIn(uri + "/_pennon"), ::testing::IsEmpty());
}

TEST(Tasks, TheirSizeAndTheTransactionsDoNotGrowWithTheTable) {
  const testing::TemporaryDirectory directory;
  ASSERT_OK_AND_ASSIGN(const table::Snapshot small, Create(directory / "small", 2));
  ASSERT_OK_AND_ASSIGN(const table::Snapshot large, Create(directory / "large", 500));
  EXPECT_EQ(PlanIncrement(small)->Serialize().size(), PlanIncrement(large)->Serialize().size());
  const table::DataFile file = large.manifest().fragments[0].Parse()->files[0];
  const RowSet changed({0, 1});
  table::Update update;
  ASSERT_OK(update.Rewrite(large, 0, table::IdsOf(large.schema().fields), {&file, 1}, changed));
  table::LostCoverage lost;
  ASSERT_OK_AND_ASSIGN(const auto change, update.ToChange(large, lost));
  EXPECT_LT(change.body.size(), 200);
}

}  // namespace
}  // namespace pennon::job
