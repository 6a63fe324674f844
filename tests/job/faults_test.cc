// Every job that has a record, with the store's first call failing, then its second, and so on.

#include "pennon/refresh.h"
#include "pennon/staged_job.h"
#include "support/faulty_store.h"
#include "support/tables.h"

namespace pennon::testing {
namespace {

std::shared_ptr<arrow::RecordBatchReader> Labels() {
  const auto source = *(*Rows(5, 10)->SelectColumns({0, 0}))->RenameColumns({"id", "x"});
  return *arrow::RecordBatchReader::Make({source});
}

Status Resumable(const std::string& uri) {
  const JobOptions options{.batch_size = 6,
                           .job_id = "job",
                           .checkpoint_seconds = 0,
                           .transform_version = "1",
                           .access = kNoSync};
  return UpdateColumns(uri, Increment, {"x"}, options).status();
}

Status NamedMerge(const std::string& uri) {
  const StagedOptions options{.on = {"id"}, .overwrite = true, .job_id = "job", .access = kNoSync};
  return MergeColumns(uri, *Labels(), {options}).status();
}

Status HeldMerge(const std::string& uri) {
  const StagedOptions options{.on = {"id"}, .overwrite = true, .access = kNoSync};
  return MergeColumns(uri, *Labels(), {options}).status();
}

/// It begins to hold its source, and needs a record only once that turns out too large.
Status SpilledMerge(const std::string& uri) {
  const auto source = *(*Rows(5, 300)->SelectColumns({0, 0}))->RenameColumns({"id", "x"});
  arrow::RecordBatchVector batches;  // Each is charged a few kilobytes.
  for (int64_t row = 0; row < source->num_rows(); ++row) batches.push_back(source->Slice(row, 1));
  const StagedOptions options{
      .on = {"id"}, .overwrite = true, .memory_limit = 1 << 20, .access = kNoSync};
  return MergeColumns(uri, **arrow::RecordBatchReader::Make(batches), {options}).status();
}

Status TransformElsewhere(const std::string& uri) {
  const JobOptions options{
      .filter = "id < 15", .executor = FromBytes(Increment), .access = kNoSync};
  return UpdateColumns(uri, Increment, {"x"}, options).status();
}

Status MoveRows(const std::string& uri) {
  const JobOptions options{
      .filter = "id % 5 = 0", .write_mode = UpdateMode::kRows, .access = kNoSync};
  return UpdateColumns(uri, Increment, {"x"}, options).status();
}

Status MoveRowsOnce(const std::string& uri) {
  const JobOptions options{.filter = "id % 5 = 0",
                           .job_id = "job",
                           .transform_version = "1",
                           .write_mode = UpdateMode::kRows,
                           .access = kNoSync};
  return UpdateColumns(uri, Increment, {"x"}, options).status();
}

Status RefreshACopy(const std::string& uri, UpdateMode mode) {
  const BatchFunction copy = [](const BatchPtr& rows) { return rows->RenameColumns({"b"}); };
  const std::vector<ComputedColumns> b{
      {.columns = {"b"}, .transform = copy, .version = "1", .options = {.read_columns = {{"x"}}}}};
  return Refresh(uri, b, {.write_mode = mode, .access = kNoSync}).status();
}

Status RefreshByMovingRows(const std::string& uri) { return RefreshACopy(uri, UpdateMode::kRows); }
Status RefreshInOnePiece(const std::string& uri) { return RefreshACopy(uri, UpdateMode::kColumns); }

Status RefreshTwoStages(const std::string& uri) {
  const BatchFunction copy = [](const BatchPtr& rows) { return rows->RenameColumns({"b"}); };
  const std::vector<ComputedColumns> computed{
      {.transform = SqlColumns{{"a", "id + 1"}}},
      {.columns = {"b"},
       .transform = copy,
       .version = "1",
       .options = {.read_columns = {{"a"}}, .batch_size = 6, .checkpoint_seconds = 0}}};
  return Refresh(uri, computed, {.access = kNoSync}).status();
}

Status WriteElsewhere(const std::string& uri) {
  const auto write = [](const std::string& job) -> Result<std::vector<std::string>> {
    ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::RecordBatchReader::Make({Rows(100, 5)}));
    ARROW_ASSIGN_OR_RAISE(const std::string part, Dataset::WritePart(job, *rows, kNoSync));
    return std::vector{part};
  };
  const WriteOptions options{.mode = WriteMode::kAppend, .access = kNoSync};
  return Dataset::Write(uri, *Rows(0, 0)->schema(), write, options).status();
}

Status CompactElsewhere(const std::string& uri) {
  ARROW_ASSIGN_OR_RAISE(const Dataset dataset, Dataset::Open(uri, {}, kNoSync));
  return dataset.CompactFiles({}, FromBytes({})).status();
}

Status TryOnABranch(const std::string& uri) {
  ARROW_ASSIGN_OR_RAISE(const Dataset main, Dataset::Open(uri, {}, kNoSync));
  ARROW_ASSIGN_OR_RAISE(const Dataset trial, main.CreateBranch("trial"));
  ARROW_RETURN_NOT_OK(UpdateColumns(trial.uri(), Increment, {"x"}, {.access = kNoSync}));
  ARROW_RETURN_NOT_OK(main.RestoreColumns({"x"}, BranchVersion{"trial", std::nullopt}));
  return main.DeleteBranch("trial");
}

class JobStoreTest : public ::testing::Test {
 protected:
  using Job = Status (*)(const std::string& uri);

  void SetUp() override {
    FaultyStore::Register();
    ASSERT_OK_AND_ASSIGN(const Dataset dataset, Write(original_, Rows(0, 20), WriteMode::kCreate));
    ASSERT_OK(dataset.Delete("id IN (1, 11)"));
  }

  void Reset() {
    std::filesystem::remove_all(path_);
    std::filesystem::copy(original_, path_, std::filesystem::copy_options::recursive);
  }

  int64_t Version() const { return Dataset::Open(path_)->version(); }

  /// Before each call of the store in turn, another driver does the whole job and sweeps up.
  void ExpectToGiveWayToARival(Job job) {
    Reset();
    ASSERT_OK(job(path_));
    ASSERT_OK_AND_ASSIGN(const auto expected, ReadAll(path_));
    for (int64_t call = 1; (call == 1 || Faults::Get().fired()) && !HasFailure(); ++call) {
      SCOPED_TRACE("call " + std::to_string(call));
      Reset();
      Faults::Get().Interrupt(call, [&] { ASSERT_OK(job(path_)); });
      ASSERT_OK(job(scheme_ + path_));
      ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
      EXPECT_TRUE(rows->Equals(*expected));
    }
  }

  const TemporaryDirectory directory_;
  const std::string original_ = directory_ / "original";
  const std::string path_ = directory_ / "table";
  std::string scheme_ = "faulty://";
};

TEST_F(JobStoreTest, ARivalFinishesATransform) { ExpectToGiveWayToARival(Resumable); }
TEST_F(JobStoreTest, ARivalFinishesAMerge) { ExpectToGiveWayToARival(NamedMerge); }
TEST_F(JobStoreTest, ARivalFinishesMovingRows) { ExpectToGiveWayToARival(MoveRowsOnce); }

TEST_F(JobStoreTest, ARivalFinishesATransformOnARemoteStore) {
  scheme_ = "faulty-remote://";
  ExpectToGiveWayToARival(Resumable);
}

TEST_F(JobStoreTest, ARivalFinishesARefresh) {
  ASSERT_OK(RefreshByMovingRows(original_));
  ASSERT_OK(UpdateColumns(original_, Increment, {"x"}, {.filter = "id = 5", .access = kNoSync}));
  ExpectToGiveWayToARival(RefreshByMovingRows);
}

class JobFaultsTest : public JobStoreTest, public ::testing::WithParamInterface<Fault> {
 protected:
  /// Calls `check` after each failing run, with the rows and the number of data files that a run
  /// without a fault leaves.
  void FailEachCall(Job job,
                    const std::function<void(const Status&, const arrow::Table&, size_t)>& check) {
    Reset();
    ASSERT_OK(job(path_));
    ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
    const size_t files = FilesIn(path_ + "/data").size();
    const int64_t last_version = Version();
    int failures = 0;
    for (int64_t call = 1; (call == 1 || Faults::Get().fired()) && !HasFailure(); ++call) {
      SCOPED_TRACE("call " + std::to_string(call));
      Reset();
      Faults::Get().Arm(GetParam(), call);
      const Status status = job(scheme_ + path_);
      Faults::Get().LoseUnsyncedWrites();
      failures += status.ok() ? 0 : 1;
      EXPECT_TRUE(!status.ok() || Version() == last_version);
      check(status, *rows, files);
    }
    EXPECT_GT(failures, 5);
  }

  void ExpectToLandOnce(Job job) {
    FailEachCall(job, [&](const Status&, const arrow::Table& expected, size_t files) {
      ASSERT_OK(job(path_));
      EXPECT_EQ(Version(), 3);
      ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
      EXPECT_TRUE(rows->Equals(expected));
      EXPECT_EQ(FilesIn(path_ + "/_pennon").size(), 1);
      EXPECT_EQ(FilesIn(path_ + "/data").size(), files);
    });
  }

  void ExpectToGoOn(Job job) {
    FailEachCall(job, [&](const Status&, const arrow::Table& expected, size_t) {
      ASSERT_OK(job(path_));
      ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
      EXPECT_TRUE(rows->Equals(expected));
      ASSERT_OK_AND_ASSIGN(const auto statuses, Dataset::Open(path_)->Freshness());
      for (const ColumnStatus& status : statuses) EXPECT_EQ(status.fresh, rows->num_rows());
    });
  }

  void ExpectOneCommitOrNone(Job job) {
    ASSERT_OK_AND_ASSIGN(const auto before, ReadAll(original_));
    FailEachCall(job, [&](const Status& status, const arrow::Table& expected, size_t files) {
      const bool landed = status.ok() || KindOf(status) == ErrorKind::kCommitUnknown;
      ASSERT_EQ(Version(), landed ? 3 : 2) << status;
      ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
      EXPECT_TRUE(rows->Equals(landed ? expected : *before));
      if (GetParam() != Fault::kOnce || Faults::Get().delete_failed()) return;
      EXPECT_EQ(FilesIn(path_ + "/data").size(), landed ? files : 2);
      EXPECT_THAT(FilesIn(path_ + "/_pennon"), ::testing::IsEmpty());
    });
  }

  /// Main has its old rows or its new ones, and a branch that is listed can be read.
  void ExpectWholeBranches(Job job) {
    ASSERT_OK_AND_ASSIGN(const auto before, ReadAll(original_));
    FailEachCall(job, [&](const Status&, const arrow::Table& expected, size_t) {
      Faults::Get().Heal();  // The branch names its parent's files by their faulty URI.
      ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
      EXPECT_TRUE(rows->Equals(Version() == 3 ? expected : *before));
      ASSERT_OK_AND_ASSIGN(const auto branches, Dataset::Open(path_)->Branches());
      for (const auto& [name, info] : branches) {
        ASSERT_OK_AND_ASSIGN(const auto tried, ReadAll(*Dataset::UriOfBranch(path_, name)));
        EXPECT_TRUE(tried->Equals(expected) || tried->Equals(*before));
      }
    });
  }
};

TEST_P(JobFaultsTest, ATransformWithAnIdGoesOnAndLandsOnce) { ExpectToLandOnce(Resumable); }
TEST_P(JobFaultsTest, AMergeWithAnIdLandsOnce) { ExpectToLandOnce(NamedMerge); }
TEST_P(JobFaultsTest, AMergeThatHoldsItsSource) { ExpectOneCommitOrNone(HeldMerge); }

TEST_P(JobFaultsTest, AMergeThatSpills) {
  if (test::Quick()) GTEST_SKIP() << "its many runs are too slow under a sanitizer";
  ExpectOneCommitOrNone(SpilledMerge);
}

TEST_P(JobFaultsTest, ATransformElsewhere) { ExpectOneCommitOrNone(TransformElsewhere); }
TEST_P(JobFaultsTest, AnUpdateThatMovesRows) { ExpectOneCommitOrNone(MoveRows); }
TEST_P(JobFaultsTest, ARefreshGoesOn) { ExpectToGoOn(RefreshTwoStages); }
TEST_P(JobFaultsTest, AWriteElsewhere) { ExpectOneCommitOrNone(WriteElsewhere); }
TEST_P(JobFaultsTest, ACompactionElsewhere) { ExpectOneCommitOrNone(CompactElsewhere); }
TEST_P(JobFaultsTest, ATrialOnABranch) { ExpectWholeBranches(TryOnABranch); }

INSTANTIATE_TEST_SUITE_P(Each, JobFaultsTest, ::testing::ValuesIn(FaultsToTry()));

class RemoteJobFaultsTest : public JobFaultsTest {
 protected:
  RemoteJobFaultsTest() { scheme_ = "faulty-remote://"; }
};

TEST_P(RemoteJobFaultsTest, ATransformWithAnIdLandsOnce) { ExpectToLandOnce(Resumable); }
TEST_P(RemoteJobFaultsTest, AMergeWithAnIdLandsOnce) { ExpectToLandOnce(NamedMerge); }
TEST_P(RemoteJobFaultsTest, AnUpdateThatMovesRows) { ExpectOneCommitOrNone(MoveRows); }
TEST_P(RemoteJobFaultsTest, ACompaction) { ExpectOneCommitOrNone(CompactElsewhere); }
TEST_P(RemoteJobFaultsTest, ARefreshGoesOn) { ExpectToGoOn(RefreshInOnePiece); }

// A fault that lasts would only make the test wait for retries.
INSTANTIATE_TEST_SUITE_P(Passing, RemoteJobFaultsTest,
                         ::testing::Values(Fault::kOnce, Fault::kLostReply));

}  // namespace
}  // namespace pennon::testing
