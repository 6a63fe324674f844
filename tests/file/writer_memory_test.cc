// The writer holds no more than its cache setting, however much goes through it.
#include <arrow/util/byte_size.h>

#include "harness.h"
#include "support/peak_memory.h"

namespace pennon::file {
namespace {

using arrow::int64;
using arrow::utf8;

constexpr int64_t kCacheBytes = 4 << 20;

class WriterMemory : public FileTest, public testing::WithParamInterface<Version> {
 protected:
  /// Writes twice the cache or more, in batches of `batch_rows`.
  void Check(const std::shared_ptr<arrow::DataType>& type, int columns, int64_t batch_rows,
             test::Sample sample = {.null_every = 9, .distinct = 1 << 20, .padding = 20}) {
    SCOPED_TRACE(std::to_string(columns) + " of " + type->ToString());
    const arrow::ArrayVector batch(columns, test::Sampler(sample).Make(type, batch_rows));
    arrow::FieldVector fields;
    for (int i = 0; i < columns; ++i) fields.push_back(arrow::field(std::to_string(i), type));
    ASSERT_OK_AND_ASSIGN(const Schema schema, Schema::FromArrow(arrow::Schema(fields)));
    const int64_t batch_bytes = columns * *arrow::util::ReferencedBufferSize(*batch[0]);
    const int64_t rows = CeilDiv(2 * kCacheBytes, batch_bytes) * batch_rows;

    const test::PeakMemory peak;
    ASSERT_OK_AND_ASSIGN(
        const auto writer,
        FileWriter::Create(place_, schema, {.version = GetParam(), .cache_bytes = kCacheBytes}));
    for (int64_t row = 0; row < rows; row += batch_rows) {
      ASSERT_OK(writer->Write(RowSet({row, row + batch_rows}), batch));
    }
    ASSERT_OK(writer->Finish(rows));
    EXPECT_LE(peak.bytes(), kCacheBytes);
    EXPECT_GT(peak.bytes(), kCacheBytes / 16);

    ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_));
    ASSERT_OK_AND_ASSIGN(const BatchReader reader, open.ReaderOf({&open.fields().back(), 1}));
    ASSERT_OK_AND_ASSIGN(const SomeRows last,
                         reader.Read(RowSet({rows - batch_rows, rows}), kPlenty));
    EXPECT_TRUE(last.arrays[0]->Equals(batch[0]));
  }
};

INSTANTIATE_TEST_SUITE_P(, WriterMemory, testing::Values(Version::k2_0, Version::k2_2));

TEST_P(WriterMemory, FewColumns) {
  Check(arrow::int8(), 2, 10'000, {.null_every = 9});
  Check(int64(), 1, 10'000);
  Check(arrow::int8(), 1, 10'000, {.null_every = 9});
  Check(utf8(), 1, 1000);
  Check(arrow::list(arrow::list(arrow::int32())), 1, 1000);
}

TEST_P(WriterMemory, ABatchLargerThanTheCache) {
  Check(utf8(), 1, 10'000, {.distinct = 1 << 20, .padding = 1000});
}

TEST_P(WriterMemory, ThousandsOfColumns) {
  Check(int64(), 2000, 50);
  Check(arrow::list(utf8()), 2000, 5);
}

}  // namespace
}  // namespace pennon::file
