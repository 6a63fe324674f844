// A scan's memory follows its budget, and not the table's size or the consumer's pace.
#include <thread>

#include "support/memory_store.h"
#include "support/peak_memory.h"
#include "support/samples.h"
#include "support/status.h"
#include "table/read/scan.h"
#include "table/write/write_table.h"

namespace pennon::table {
namespace {

constexpr int64_t kMegabyte = 1 << 20;
constexpr int64_t kBatchRows = 2048;

class ScanBudget : public ::testing::Test {
 protected:
  /// Writes a batch of 1,000-byte strings again and again.
  void Write(int batches, const std::string& compression, int64_t fragment_rows = kBatchRows) {
    const auto settings = arrow::key_value_metadata({"lance-encoding:compression"}, {compression});
    rows_ = test::SampleRows({arrow::field("text", arrow::utf8(), settings)}, kBatchRows,
                             {.distinct = 1 << 30, .padding = 1000});
    store_->Serve();
    ASSERT_OK_AND_ASSIGN(const Storage storage, Storage::Open("memory://table", {}));
    ASSERT_OK_AND_ASSIGN(const auto data,
                         arrow::RecordBatchReader::Make(arrow::RecordBatchVector(batches, rows_)));
    ASSERT_OK_AND_ASSIGN(const Snapshot table,
                         WriteTable(storage, *data, {.max_rows_per_file = fragment_rows}));
    plan_ = {table.storage(), table.manifest().fragments};
    ASSERT_OK_AND_ASSIGN(plan_.projection, Projection::Of(table.schema(), {}));
    // Only bytes are to hold the scan back.
    plan_.ahead_units = 1000;
    total_ = batches * kBatchRows;
  }

  /// Checks every row, and returns the most memory that the scan held. The consumer stalls after
  /// its first batch, until the scan holds `expected` bytes and has come to rest.
  int64_t Consume(int64_t expected) {
    const test::PeakMemory peak;
    Scan scan(plan_);
    int64_t row = 0;
    while (const std::optional<ScanBatch> batch = scan.Next().ValueOrDie()) {
      if (row == 0) Stall(peak, expected);
      const int64_t count = batch->values->num_rows();
      EXPECT_TRUE(
          batch->values->column(0)->Equals(rows_->column(0)->Slice(row % kBatchRows, count)));
      row += count;
    }
    EXPECT_EQ(row, total_);
    return peak.bytes();
  }

  static void Stall(const test::PeakMemory& peak, int64_t expected) {
    int64_t seen = -1;
    for (int waits = 0; waits < 1000 && (seen < expected || seen != peak.bytes()); ++waits) {
      seen = peak.bytes();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    EXPECT_GE(seen, expected) << "the scan did not read ahead";
  }

  const std::shared_ptr<test::MemoryStore> store_ = test::MemoryStore::Make();
  std::shared_ptr<arrow::RecordBatch> rows_;
  ScanPlan plan_;
  int64_t total_ = 0;
};

TEST_F(ScanBudget, WideRowsComeInShortBatchesOnlyIfThatIsAllowed) {
  constexpr int64_t kRows = 8 * kBatchRows;
  ASSERT_NO_FATAL_FAILURE(Write(8, "none", kRows));
  const auto first_batch_rows = [&] { return Scan(plan_).Next().ValueOrDie()->rows.size(); };
  plan_.batch_rows = kRows;
  EXPECT_EQ(first_batch_rows(), kRows);
  plan_.allows_short_batches = true;
  EXPECT_LT(first_batch_rows(), kRows / 2);
  plan_.batch_rows = 10;
  EXPECT_EQ(first_batch_rows(), 10);
}

TEST_F(ScanBudget, ASlowConsumerHoldsMemoryAtTheBudget) {
  ASSERT_NO_FATAL_FAILURE(Write(24, "none"));
  plan_.batch_bytes = 2 * kMegabyte;
  plan_.ahead_bytes = 8 * kMegabyte;
  // Beside what is read ahead, the consumer holds a batch.
  EXPECT_LE(Consume(plan_.ahead_bytes / 4), plan_.ahead_bytes + plan_.batch_bytes);
  // It was the budget that held it back.
  plan_.ahead_bytes *= 100;
  Consume(32 * kMegabyte);
}

TEST_F(ScanBudget, SharesThatOthersHaveLeftRaiseTheBudget) {
  ASSERT_NO_FATAL_FAILURE(Write(24, "none"));
  plan_.batch_bytes = 2 * kMegabyte;
  plan_.ahead_bytes = 4 * kMegabyte;
  plan_.ahead_shares = [] { return 8; };
  EXPECT_LE(Consume(2 * plan_.ahead_bytes), 8 * plan_.ahead_bytes + plan_.batch_bytes);
}

TEST_F(ScanBudget, AlsoWhereRowsAreFarLargerThanTheirStoredBytes) {
  ASSERT_NO_FATAL_FAILURE(Write(24, "zstd"));
  plan_.batch_bytes = 4 * kMegabyte;
  plan_.ahead_bytes = 8 * kMegabyte;
  EXPECT_LE(Consume(plan_.ahead_bytes / 4), plan_.ahead_bytes + 2 * plan_.batch_bytes);
}

TEST_F(ScanBudget, ABudgetSmallerThanAPageStillFinishes) {
  ASSERT_NO_FATAL_FAILURE(Write(1, "none"));
  for (const int64_t budget : {1, 64 << 10}) {
    plan_.batch_bytes = plan_.ahead_bytes = budget;
    EXPECT_LE(Consume(0), kMegabyte / 4);
  }
}

}  // namespace
}  // namespace pennon::table
