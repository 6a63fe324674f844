// A job that computes `y = x + 1`, beside seeded rival writers, against a model of the table.

#include <random>
#include <thread>

#include "pennon/refresh.h"
#include "support/tables.h"

namespace pennon::testing {
namespace {

constexpr int64_t kRivalRows = 60;
constexpr int64_t kUncomputed = -1;

/// Makes random commits, and knows what the table must hold. Thread-safe.
class Rivals {
 public:
  Rivals(std::string uri, uint32_t seed) : uri_(std::move(uri)), random_(seed) {}

  Status CreateTable(bool stable_row_ids) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::RecordBatchReader::Make({Rows(0, kRivalRows)}));
    ARROW_RETURN_NOT_OK(Dataset::Write(
        uri_, *rows,
        {.max_rows_per_file = 12, .enable_stable_row_ids = stable_row_ids, .access = kNoSync}));
    for (int64_t id = 0; id < kRivalRows; ++id) rows_[id] = {};
    return AddColumns(uri_, SqlColumns{{"y", std::to_string(kUncomputed)}}, {.access = kNoSync})
        .status();
  }

  /// With a chance of one in `odds`.
  Status Strike(uint32_t odds) {
    const std::lock_guard lock(mutex_);
    if (random_() % odds != 0) return Status::OK();
    const int64_t id =
        std::next(rows_.begin(), static_cast<int64_t>(random_() % rows_.size()))->first;
    const JobOptions row{.filter = "id = " + std::to_string(id), .access = kNoSync};
    const int64_t value = 1000 * ++strikes_;
    ARROW_ASSIGN_OR_RAISE(const Dataset table, Dataset::Open(uri_, {}, kNoSync));
    switch (random_() % 6) {
      case 0:
        rows_.erase(id);
        return table.Delete(row.filter).status();
      case 1:
        return table.CompactFiles({.target_rows_per_fragment = 30}).status();
      case 2:
        rows_[id].x = value;
        return UpdateColumns(uri_, SqlColumns{{"x", std::to_string(value)}}, {}, row).status();
      case 3:
        rows_[id].edit = value;
        return UpdateColumns(uri_, SqlColumns{{"y", std::to_string(value)}}, {}, row).status();
      case 4:
        rows_[value] = {.appended = true};
        return Write(uri_, Rows(value, 1), WriteMode::kAppend).status();
      default:
        return UpdateColumns(uri_, SqlColumns{{"text", "'new'"}}, {}, row).status();
    }
  }

  /// No edit is lost, no value is from other inputs, and the counts are those of the table.
  void Check(const JobResult& result) const {
    ASSERT_OK_AND_ASSIGN(const auto read, ReadAll(uri_));
    ASSERT_OK_AND_ASSIGN(const auto batch, read->CombineChunksToBatch());
    const auto column = [&](const char* name) {
      return std::static_pointer_cast<arrow::Int64Array>(batch->GetColumnByName(name));
    };
    ASSERT_EQ(batch->num_rows(), std::ssize(rows_));
    int64_t computed = 0;
    int64_t edited = 0;
    for (int64_t i = 0; i < batch->num_rows(); ++i) {
      const Row& row = rows_.at(column("id")->Value(i));
      const int64_t y = column("y")->IsNull(i) ? kUncomputed : column("y")->Value(i);
      EXPECT_EQ(column("x")->Value(i), row.x);
      if (row.edit) {
        ++edited;
        EXPECT_EQ(y, *row.edit);
      } else if (y != kUncomputed) {
        ++computed;
        EXPECT_EQ(y, row.x + 1);
      } else {
        EXPECT_TRUE(row.appended || result.rows_pending > 0);
      }
    }
    EXPECT_EQ(result.rows_updated, computed);
    EXPECT_LE(result.rows_kept, edited);
    EXPECT_EQ(result.rows_updated + result.rows_kept + result.rows_pending, batch->num_rows());
  }

  int64_t rows() const { return std::ssize(rows_); }
  int64_t strikes() const { return strikes_; }

 private:
  struct Row {
    int64_t x = 0;
    std::optional<int64_t> edit;
    bool appended = false;
  };

  const std::string uri_;
  std::mutex mutex_;
  std::minstd_rand random_;
  std::map<int64_t, Row> rows_;
  int64_t strikes_ = 0;
};

Result<BatchPtr> ComputeY(const BatchPtr& rows) {
  ARROW_ASSIGN_OR_RAISE(const BatchPtr sums, Increment(rows));
  return sums->RenameColumns({"y"});
}

class RivalsTest : public ::testing::TestWithParam<uint32_t> {
 protected:
  void SetUp() override { ASSERT_OK(rivals_.CreateTable(GetParam() % 2 == 0)); }

  const TemporaryDirectory directory_;
  const std::string uri_ = directory_ / "table";
  Rivals rivals_{uri_, GetParam()};
  JobOptions options_{.read_columns = {{"x"}},
                      .batch_size = 5,
                      .concurrency = 3,
                      .conflict_retries = GetParam() % 3 == 0 ? 0 : 100,
                      .access = kNoSync};
};

/// Two drivers commit beside their tasks, and move rows. A last, quiet run must leave all right.
TEST_P(RivalsTest, WhileTwoRefreshesRun) {
  std::atomic<uint32_t> odds = 3;
  const BatchFunction transform = [&](const BatchPtr& rows) -> Result<BatchPtr> {
    ARROW_RETURN_NOT_OK(rivals_.Strike(odds));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    ARROW_ASSIGN_OR_RAISE(const BatchPtr sums, Increment(rows));
    return sums->RenameColumns({"z"});
  };
  options_.access = {};
  options_.concurrency = 2;
  const std::vector<ComputedColumns> z{
      {.columns = {"z"}, .transform = transform, .version = "1", .options = options_}};
  const RefreshOptions options{
      .write_mode = GetParam() % 4 < 2 ? UpdateMode::kRows : UpdateMode::kColumns,
      .commit_seconds = 0,
      .access = kNoSync};
  {
    const std::jthread other([&] { ASSERT_OK(Refresh(uri_, z, options)); });
    ASSERT_OK(Refresh(uri_, z, options));
  }
  odds = UINT32_MAX;
  ASSERT_OK(Refresh(uri_, z, options));
  ASSERT_OK_AND_ASSIGN(const Dataset table, Dataset::Open(uri_));
  ASSERT_OK_AND_ASSIGN(const int64_t right, table.CountRows({.filter = "z = x + 1"}));
  EXPECT_EQ(right, rivals_.rows());
  ASSERT_OK_AND_ASSIGN(const auto statuses, table.Freshness());
  EXPECT_EQ(statuses.at(0).fresh, right);
}

TEST_P(RivalsTest, WhileItRuns) {
  std::atomic<int64_t> rows_computed = 0;
  const auto transform = [&](const BatchPtr& rows) -> Result<BatchPtr> {
    rows_computed += rows->num_rows();
    ARROW_RETURN_NOT_OK(rivals_.Strike(2));
    return ComputeY(rows);
  };
  if (GetParam() > 6) {
    options_.executor = FromBytes(transform);
    options_.rows_per_task = 7;
  }
  ASSERT_OK_AND_ASSIGN(const JobResult result, UpdateColumns(uri_, transform, {"y"}, options_));
  rivals_.Check(result);
  // A commit changes the input of one row at most, or adds one.
  EXPECT_LE(rows_computed, kRivalRows + rivals_.strikes());
  EXPECT_THAT(FilesIn(uri_ + "/_pennon"), ::testing::IsEmpty());
}

TEST_P(RivalsTest, WhileItFailsAndResumes) {
  options_.job_id = "job";
  options_.transform_version = "1";
  options_.checkpoint_seconds = 0;
  std::atomic<int> calls = 0;
  const auto transform = [&](const BatchPtr& rows) -> Result<BatchPtr> {
    const int call = ++calls;
    if (call % 6 == 0 && call < 30) return Status::ExecutionError("no luck");
    ARROW_RETURN_NOT_OK(rivals_.Strike(4));
    return ComputeY(rows);
  };
  Result<JobResult> result = UpdateColumns(uri_, transform, {"y"}, options_);
  while (result.status().IsExecutionError()) {
    ASSERT_OK(rivals_.Strike(1));
    result = UpdateColumns(uri_, transform, {"y"}, options_);
  }
  ASSERT_OK(result);
  rivals_.Check(*result);
  EXPECT_EQ(FilesIn(uri_ + "/_pennon").size(), 1);
}

TEST_P(RivalsTest, DriversOfOneJobCommitOnce) {
  options_.job_id = "job";
  options_.transform_version = "1";
  std::array<Result<JobResult>, 3> results;
  {
    std::vector<std::jthread> drivers;
    drivers.reserve(results.size());
    for (Result<JobResult>& result : results) {
      drivers.emplace_back([&] { result = UpdateColumns(uri_, ComputeY, {"y"}, options_); });
    }
  }
  int real = 0;
  for (const Result<JobResult>& result : results) {
    ASSERT_OK(result);
    EXPECT_EQ(result->version, 3);
    real += result->replayed ? 0 : 1;
  }
  EXPECT_EQ(real, 1);
  rivals_.Check(*results[0]);
  EXPECT_EQ(FilesIn(uri_ + "/data").size(), 15);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RivalsTest, ::testing::Range(1U, 13U));

}  // namespace
}  // namespace pennon::testing
