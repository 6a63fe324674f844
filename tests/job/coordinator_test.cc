// The coordinator, with an operation of this test's own.

#include "job/coordinator.h"

#include "support/tables.h"
#include "table/write/write_table.h"

namespace pennon::job {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using testing::kNoSync;

/// Appends a fragment of five rows for each task, and commits after each step of two tasks.
class AppendInSteps final : public Operation {
 public:
  AppendInSteps(int steps, std::function<Status(int64_t, TaskContext&)> before_task = {})
      : steps_(steps), before_task_(std::move(before_task)) {}

  int runs() const { return runs_; }

  Status Follow(const table::History& /*history*/, const StopCheck& /*stop*/) override {
    return Status::OK();
  }

  Result<Step> Plan(const JobState& state) override {
    missing_.clear();
    const int64_t rows = state.history.appended_rows();
    for (const int64_t group : {rows / 5, rows / 5 + 1}) {
      if (!state.outputs.fragments().contains(group)) missing_.push_back(group);
    }
    return Step{.tasks = std::ssize(missing_), .purpose = "append"};
  }

  Result<Output> Run(int64_t task, TaskContext& context) override {
    const int64_t group = missing_[task];
    if (before_task_) ARROW_RETURN_NOT_OK(before_task_(group, context));
    ++runs_;
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          arrow::RecordBatchReader::Make({testing::Rows(100 + 5 * group, 5)}));
    Output output;
    ARROW_ASSIGN_OR_RAISE(
        output.fragments[group],
        table::WriteFragments(context.ForTable(), *rows, {INT64_MAX, INT64_MAX}, context.files));
    return output;
  }

  Result<Proposal> Apply(const JobState& state) override {
    Proposal proposal{.files = state.outputs.files(),
                      .more_follows = state.history.appended_rows() / 10 + 1 < steps_};
    std::vector<table::Fragment> fragments;
    for (const auto& [group, made] : state.outputs.fragments()) fragments.push_back(made[0]);
    ARROW_ASSIGN_OR_RAISE(proposal.change, table::Append(state.head, fragments));
    return proposal;
  }

 private:
  const int steps_;
  const std::function<Status(int64_t, TaskContext&)> before_task_;
  std::vector<int64_t> missing_;
  int runs_ = 0;
};

class CoordinatorTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(testing::Write(uri_, testing::Rows(0, 10), WriteMode::kCreate));
  }
  void TearDown() override { SetLogSink({}); }

  Result<Outcome> Run(Operation& operation, const JobRequest& request = {.operation = "test"},
                      CoordinatorOptions options = {}) {
    ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri_, kNoSync));
    ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
    const auto plan = [](const table::Snapshot& start) {
      return Spec{.targets = start.schema().fields};
    };
    ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(head, request, plan));
    return Coordinator(std::move(job), std::move(options)).Run(operation);
  }

  int64_t CountRows() const { return (*testing::ReadAll(uri_))->num_rows(); }
  size_t CountDataFiles() const { return testing::FilesIn(uri_ + "/data").size(); }

  /// The one file that the job has in the data directory.
  fs::path FileOf(const TaskContext& context) const {
    for (const auto& [path, size] : testing::FilesIn(uri_ + "/data")) {
      if (path.find(context.folder.file_prefix()) != std::string::npos) return path;
    }
    return {};
  }

  static void Age(const fs::path& file, int days) {
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::days(days));
  }

  const testing::TemporaryDirectory directory_;
  const std::string uri_ = directory_ / "table";
};

TEST_F(CoordinatorTest, CommitsMoreThanOnce) {
  AppendInSteps operation(3);
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Run(operation));
  EXPECT_EQ(outcome.result.version, 4);
  EXPECT_EQ(CountRows(), 40);
  EXPECT_EQ(CountDataFiles(), 7);
  EXPECT_FALSE(fs::exists(uri_ + "/_pennon"));
}

TEST_F(CoordinatorTest, AFailureRemovesOnlyWhatIsNotCommitted) {
  const auto fail = [](int64_t group, TaskContext&) {
    return group == 3 ? Status::ExecutionError("no luck") : Status::OK();
  };
  for (const JobRequest& request :
       {JobRequest{"test"}, JobRequest{.operation = "test", .shared = true},
        JobRequest{"test", "named"}}) {
    const size_t before = CountDataFiles();
    const int64_t rows = CountRows();
    AppendInSteps operation(2, fail);
    EXPECT_THAT(Run(operation, request), FailsWith(ErrorKind::kOther, "no luck"));
    if (!request.id.empty()) ASSERT_OK(AbortJob(uri_, request.id, kNoSync));
    EXPECT_EQ(CountRows(), rows + 10);
    EXPECT_EQ(CountDataFiles(), before + 2);
    EXPECT_FALSE(fs::exists(uri_ + "/_pennon"));
  }
}

TEST_F(CoordinatorTest, RedoesExactlyTheFileThatACleanupTook) {
  AppendInSteps operation(1, [&](int64_t group, TaskContext& context) {
    if (group == 1) fs::remove(FileOf(context));
    return Status::OK();
  });
  ASSERT_OK(Run(operation));
  EXPECT_EQ(operation.runs(), 3);
  EXPECT_EQ(CountRows(), 20);
}

TEST_F(CoordinatorTest, NeverCommitsANameThatACleanupMayHaveListed) {
  fs::path old;
  AppendInSteps operation(1, [&](int64_t group, TaskContext& context) {
    if (group == 1) Age(old = FileOf(context), 8);
    return Status::OK();
  });
  ASSERT_OK(Run(operation));
  fs::remove(old);
  EXPECT_EQ(operation.runs(), 2);
  EXPECT_EQ(CountRows(), 20);
}

TEST_F(CoordinatorTest, AJobThatRunsForWeeksKeepsItsFilesThroughACleanup) {
  AppendInSteps operation(1, [&](int64_t group, TaskContext& context) {
    if (group == 0) return Status::OK();
    const fs::path file = FileOf(context);
    Age(file, 4);
    const fs::path shelter = fs::path(context.folder.home().root().path) / "data" / file.filename();
    while (!fs::exists(shelter)) std::this_thread::yield();
    fs::remove(file);
    return Status::OK();
  });
  ASSERT_OK(Run(operation, {"test"}, {.watch_period = std::chrono::milliseconds(1)}));
  EXPECT_EQ(operation.runs(), 2);
  EXPECT_EQ(CountRows(), 20);
  EXPECT_EQ(CountDataFiles(), 3);
  EXPECT_FALSE(fs::exists(uri_ + "/_pennon"));
}

TEST_F(CoordinatorTest, AnOverwriteEndsARunningStep) {
  AppendInSteps operation(1, [&](int64_t, TaskContext& context) {
    ARROW_RETURN_NOT_OK(testing::Write(uri_, testing::Rows(0, 3), WriteMode::kOverwrite));
    while (context.stop.Poll().ok()) std::this_thread::yield();
    return context.stop.Poll();
  });
  EXPECT_THAT(Run(operation, {"test"}, {.watch_period = std::chrono::milliseconds(1)}),
              FailsWith(ErrorKind::kCommitConflict, "overwrote"));
  EXPECT_EQ(CountRows(), 3);
}

TEST_F(CoordinatorTest, LogsWhatItPlansRedoesAndCommits) {
  std::string log;
  bool edited = false;
  const auto transform = [&](const testing::BatchPtr& rows) -> Result<testing::BatchPtr> {
    if (!std::exchange(edited, true)) {
      ARROW_RETURN_NOT_OK(
          UpdateColumns(uri_, SqlColumns{{"x", "7"}}, {}, {.filter = "id = 1", .access = kNoSync}));
      SetLogSink([&](LogLevel, std::string_view line) { log.append(line).append("\n"); });
    }
    return testing::Increment(rows);
  };
  ASSERT_OK(UpdateColumns(uri_, transform, {"x"}, {.access = kNoSync}));
  EXPECT_THAT(log, HasSubstr("round 1 of redoing, since other writers changed"));
  EXPECT_THAT(log, HasSubstr("planned 1 task to compute values, on version 2"));
  EXPECT_THAT(log, HasSubstr("committed version 3: 10 rows updated"));
}

}  // namespace
}  // namespace pennon::job
