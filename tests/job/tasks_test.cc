// A job is data: its tasks can travel as bytes to a worker that has never seen the manifest.

#include <arrow/api.h>
#include <arrow/compute/initialize.h>

#include "api/tables.h"
#include "job/committer.h"
#include "job/task_runner.h"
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
  return Plan(snapshot, {.kind = Kind::kUpdate, .transform = SqlColumns{{"x", "x + 1"}}},
              {.filter = "id < 15"});
}

Result<std::string> RunElsewhere(const std::string& spec_bytes, const std::string& task_bytes,
                                 io::UncommittedFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const Spec spec, Spec::Parse(spec_bytes));
  ARROW_ASSIGN_OR_RAISE(const FragmentTask task, FragmentTask::Parse(task_bytes));
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(spec));
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(spec.uri, kNoSync));
  Workers workers(WorkerFunctions(spec.expressions, bound), 1);
  TaskRunner runner(spec, bound, storage.WithBases(spec.bases), workers, 1, nullptr);
  Receipt receipt;
  ARROW_RETURN_NOT_OK(workers.Run([&] { return runner.Run(task, files).Value(&receipt); },
                                  [] { return Status::OK(); }));
  return receipt.Serialize();
}

TEST(Tasks, RunFromBytesAndTwiceWithOneEffect) {
  const testing::TemporaryDirectory directory;
  ASSERT_OK_AND_ASSIGN(const table::Snapshot snapshot, Create(directory / "table", 3));
  ASSERT_OK_AND_ASSIGN(const Spec spec, PlanIncrement(snapshot));
  ASSERT_OK_AND_ASSIGN(const BoundSpec bound, BoundSpec::Make(spec));
  io::UncommittedFiles files;
  Committer committer(snapshot, spec, bound, files);
  for (const FragmentTask& task : committer.tasks()) {
    io::UncommittedFiles abandoned;
    ASSERT_OK(RunElsewhere(spec.Serialize(), task.Serialize(), abandoned));
    ASSERT_OK_AND_ASSIGN(const std::string bytes,
                         RunElsewhere(spec.Serialize(), task.Serialize(), files));
    ASSERT_OK_AND_ASSIGN(Receipt receipt, Receipt::Parse(bytes));
    EXPECT_EQ(receipt.file.has_value(), task.fragment.id() < 2);
    committer.Accept(std::move(receipt));
  }
  EXPECT_EQ(committer.TryCommit({}), true);
  EXPECT_EQ(committer.result().rows_updated, 15);
  const table::Snapshot& after = committer.snapshot();
  ASSERT_OK_AND_ASSIGN(const auto filter, table::Filter::Bind("x = 1", after.schema()));
  EXPECT_EQ(
      table::CountRows(
          {.storage = after.storage(), .fragments = after.manifest().fragments, .filter = filter}),
      15);
  EXPECT_EQ(testing::FilesIn(directory / "table/data").size(), 5);
}

TEST(Tasks, TheirSizeAndTheTransactionsDoNotGrowWithTheTable) {
  const testing::TemporaryDirectory directory;
  ASSERT_OK_AND_ASSIGN(const table::Snapshot small, Create(directory / "small", 2));
  ASSERT_OK_AND_ASSIGN(const table::Snapshot large, Create(directory / "large", 500));
  EXPECT_EQ(PlanIncrement(small)->Serialize().size(), PlanIncrement(large)->Serialize().size());
  const table::DataFile file = large.manifest().fragments[0].Parse()->files[0];
  const RowSet changed({0, 1});
  const std::vector<table::ColumnFile> files{{0, &file, &changed}};
  table::LostCoverage lost;
  ASSERT_OK_AND_ASSIGN(const auto change,
                       table::UpdateColumns(large, large.schema().fields, files, lost));
  EXPECT_LT(change.body.size(), 200);
}

}  // namespace
}  // namespace pennon::job
