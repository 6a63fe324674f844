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

class ScanBudget : public testing::Test {
 protected:
  /// Writes a batch of 1,000-byte strings again and again.
  void Write(int batches, const std::string& compression, int distinct) {
    const auto settings = arrow::key_value_metadata({"lance-encoding:compression"}, {compression});
    rows_ = test::SampleRows({arrow::field("text", arrow::utf8(), settings)}, kBatchRows,
                             {.distinct = distinct, .padding = 1000});
    store_->Serve();
    ASSERT_OK_AND_ASSIGN(const Storage storage, Storage::Open("memory://table", {}));
    ASSERT_OK_AND_ASSIGN(const auto data,
                         arrow::RecordBatchReader::Make(arrow::RecordBatchVector(batches, rows_)));
    ASSERT_OK_AND_ASSIGN(const Snapshot table, WriteTable(storage, *data, {}));
    plan_ = {table.storage(), table.manifest().fragments};
    ASSERT_OK_AND_ASSIGN(plan_.projection, Projection::Of(table.schema(), {}));
    // Only bytes are to hold the scan back.
    plan_.ahead_units = 1000;
    total_ = batches * kBatchRows;
  }

  /// Checks every row, and returns the most memory that the scan held.
  int64_t Consume(bool slowly) {
    const test::PeakMemory peak;
    Scan scan(plan_);
    int64_t row = 0;
    while (const std::optional<ScanBatch> batch = scan.Next().ValueOrDie()) {
      for (int64_t i = 0; i < batch->values->num_rows(); ++i, ++row) {
        EXPECT_TRUE(
            batch->values->column(0)->RangeEquals(i, i + 1, row % kBatchRows, rows_->column(0)));
      }
      // Until the work ahead has come to rest.
      for (int64_t before = -1;
           slowly && std::exchange(before, Pool()->num_allocations()) != before;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
    EXPECT_EQ(row, total_);
    std::clog << "PEAK " << peak.bytes() << "\n";
    return peak.bytes();
  }

  const std::shared_ptr<test::MemoryStore> store_ = test::MemoryStore::Make();
  std::shared_ptr<arrow::RecordBatch> rows_;
  ScanPlan plan_;
  int64_t total_ = 0;
};

TEST_F(ScanBudget, ASlowConsumerHoldsMemoryAtTheBudget) {
  ASSERT_NO_FATAL_FAILURE(Write(32, "none", 1 << 30));
  plan_.batch_bytes = 2 * kMegabyte;
  plan_.ahead_bytes = 8 * kMegabyte;
  EXPECT_LE(Consume(true), plan_.ahead_bytes + 2 * plan_.batch_bytes);
  // It was the budget that held it back.
  plan_.ahead_bytes *= 100;
  EXPECT_GT(Consume(true), 16 * kMegabyte);
}

TEST_F(ScanBudget, AlsoWhereRowsAreFarLargerThanTheirStoredBytes) {
  ASSERT_NO_FATAL_FAILURE(Write(32, "zstd", 4));
  plan_.batch_bytes = 2 * kMegabyte;
  plan_.ahead_bytes = 8 * kMegabyte;
  EXPECT_LE(Consume(true), plan_.ahead_bytes + 2 * plan_.batch_bytes);
}

TEST_F(ScanBudget, ABudgetSmallerThanAPageStillFinishes) {
  ASSERT_NO_FATAL_FAILURE(Write(1, "none", 1 << 30));
  for (const int64_t budget : {1, 64 << 10}) {
    plan_.batch_bytes = plan_.ahead_bytes = budget;
    EXPECT_LE(Consume(false), kMegabyte / 4);
  }
}

}  // namespace
}  // namespace pennon::table
