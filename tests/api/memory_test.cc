// A job's buffers, which all come from one pool, stay within its memory limit.

#include "base/memory.h"

#include <thread>

#include "support/tables.h"

namespace pennon::testing {
namespace {

constexpr int64_t kLimit = 16 << 20;

/// The most that the pool was seen to hold during `work`.
int64_t PeakDuring(const std::function<void()>& work) {
  std::atomic<int64_t> peak = 0;
  const std::jthread watcher([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(100))) {
      peak = std::max<int64_t>(peak, Pool()->bytes_allocated());
    }
  });
  work();
  return peak;
}

Result<BatchPtr> SameText(const BatchPtr& rows) { return rows->SelectColumns({2}); }

TEST(JobMemory, AFragmentTenTimesTheLimit) {
  const TemporaryDirectory directory;
  const std::string uri = directory / "table";
  // Text this repetitive is stored in a fraction of its size, which misleads any guess.
  ASSERT_OK(Write(uri, Rows(0, 10 * kLimit / 2000, 2000), WriteMode::kCreate, 1 << 20));
  for (const char* filter : {"", "id % 50 = 0"}) {
    std::atomic<int64_t> largest = 0;
    const auto transform = [&](const BatchPtr& rows) {
      largest = std::max<int64_t>(largest, rows->num_rows() * 2000);
      return SameText(rows);
    };
    const JobOptions options{.filter = filter,
                             .batch_size = 100'000,
                             .concurrency = 2,
                             .memory_limit = kLimit,
                             .access = kNoSync};
    const int64_t peak =
        PeakDuring([&] { ASSERT_OK(UpdateColumns(uri, transform, {"text"}, options)); });
    EXPECT_GT(peak, kLimit / 100);
    EXPECT_LE(peak, kLimit) << filter;
    EXPECT_LE(largest, kLimit / 8);
  }
}

TEST(JobMemory, AnOversizeRowTravelsAlone) {
  const TemporaryDirectory directory;
  const std::string uri = directory / "table";
  ASSERT_OK_AND_ASSIGN(const BatchPtr rows, arrow::ConcatenateRecordBatches(
                                                {Rows(0, 50), Rows(50, 1, kLimit), Rows(51, 50)}));
  ASSERT_OK(Write(uri, rows, WriteMode::kCreate, 1000));
  int64_t companions = -1;
  const auto transform = [&](const BatchPtr& batch) {
    const arrow::Int64Array ids(batch->column_data(0));
    if (ids.Value(0) <= 50 && ids.Value(ids.length() - 1) >= 50) companions = ids.length() - 1;
    return SameText(batch);
  };
  ASSERT_OK(UpdateColumns(uri, transform, {"text"}, {.memory_limit = kLimit, .access = kNoSync}));
  EXPECT_EQ(companions, 0);
  ASSERT_OK_AND_ASSIGN(const auto table, ReadAll(uri));
  EXPECT_TRUE(table->Equals(**arrow::Table::FromRecordBatches({rows})));
}

}  // namespace
}  // namespace pennon::testing
