// Threads that share a table. `make tsan` runs these under ThreadSanitizer.

#include <thread>

#include "support/tables.h"

namespace pennon::testing {
namespace {

void RunTogether(const std::vector<std::function<void()>>& bodies) {
  const std::vector<std::jthread> threads(bodies.begin(), bodies.end());
}

Result<int64_t> Count(const std::string& uri, const std::string& filter) {
  ARROW_ASSIGN_OR_RAISE(const Dataset dataset, Dataset::Open(uri));
  return dataset.CountRows({.filter = filter});
}

TEST(Concurrency, NoWritersWorkIsLost) {
  constexpr int kRounds = 6;
  const TemporaryDirectory directory;
  const std::string uri = directory / "table";
  ASSERT_OK(Write(uri, Rows(0, 4000), WriteMode::kCreate, 500));
  const auto increment = [&] {
    const JobOptions options{.filter = "id < 4000",
                             .batch_size = 100,
                             .concurrency = 3,
                             .conflict_retries = 1000,
                             .access = kNoSync};
    for (int round = 0; round < kRounds; ++round)
      ASSERT_OK(UpdateColumns(uri, Increment, {"x"}, options));
  };
  const auto append = [&] {
    for (int round = 0; round < kRounds; ++round)
      ASSERT_OK(Write(uri, Rows(5000 + round, 1), WriteMode::kAppend));
  };
  const auto remove = [&] {
    for (int round = 0; round < kRounds; ++round) {
      ASSERT_OK_AND_ASSIGN(const Dataset dataset, Dataset::Open(uri, {}, kNoSync));
      ASSERT_OK(dataset.Delete("id = " + std::to_string(600 * round)));
    }
  };
  const auto compact = [&] {
    for (int round = 0; round < kRounds; ++round) {
      ASSERT_OK_AND_ASSIGN(const Dataset dataset, Dataset::Open(uri, {}, kNoSync));
      const Status status = dataset.CompactFiles({.target_rows_per_fragment = 1000}).status();
      EXPECT_TRUE(status.ok() || KindOf(status) == ErrorKind::kCommitConflict) << status;
    }
  };
  RunTogether({increment, increment, append, remove, compact});
  EXPECT_EQ(Count(uri, "x = " + std::to_string(2 * kRounds)), 4000 - kRounds);
  EXPECT_EQ(Count(uri, "id >= 5000 AND x = 0"), kRounds);
  EXPECT_EQ(Count(uri, ""), 4000);
}

TEST(Concurrency, ReadersShareADatasetAndMayStopEarly) {
  const TemporaryDirectory directory;
  const BatchPtr rows = Rows(0, 150'000, 100);
  ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                       Write(directory / "table", rows, WriteMode::kCreate, 100'000));
  // Arrow makes these on first use, and shares them by atomics that ThreadSanitizer cannot see.
  ASSERT_EQ(rows->schema()->fingerprint(), dataset.schema()->fingerprint());
  const auto scan = [&] {
    ASSERT_OK_AND_ASSIGN(const auto reader, dataset.Scan({.filter = "id >= 70000"}));
    ASSERT_OK_AND_ASSIGN(const auto table, reader->ToTable());
    EXPECT_TRUE(table->Equals(**arrow::Table::FromRecordBatches({rows->Slice(70'000)})));
  };
  const auto abandon = [&] {
    ASSERT_OK_AND_ASSIGN(const auto reader, dataset.Scan({.batch_size = 10}));
    ASSERT_OK_AND_ASSIGN(const BatchPtr first, reader->Next());
    EXPECT_TRUE(first->Equals(*rows->Slice(0, 10)));
  };
  const auto take = [&] {
    ASSERT_OK_AND_ASSIGN(const auto table, dataset.Take(std::vector<int64_t>{120'000, 5}));
    EXPECT_TRUE(table->Equals(
        **arrow::Table::FromRecordBatches({rows->Slice(120'000, 1), rows->Slice(5, 1)})));
  };
  RunTogether({scan, scan, abandon, take, take});
}

TEST(Concurrency, AFailureOrAnExceptionInOneWorkerEndsThemAll) {
  const TemporaryDirectory directory;
  const std::string uri = directory / "table";
  ASSERT_OK(Write(uri, Rows(0, 2000), WriteMode::kCreate, 100));
  const auto before = FilesIn(uri);
  for (const bool throws : {false, true}) {
    std::atomic<int> calls = 0;
    const auto fragile = [&](const BatchPtr& batch) -> Result<BatchPtr> {
      if (++calls != 50) return Increment(batch);
      if (throws) throw std::runtime_error("no luck");
      return Status::ExecutionError("no luck");
    };
    EXPECT_THAT(
        UpdateColumns(uri, fragile, {"x"}, {.batch_size = 10, .concurrency = 4, .access = kNoSync}),
        FailsWith(ErrorKind::kOther, "no luck"));
    EXPECT_LT(calls, 200);
    EXPECT_EQ(FilesIn(uri), before);
  }
}

}  // namespace
}  // namespace pennon::testing
