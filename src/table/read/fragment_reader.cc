#include "table/read/fragment_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "codec/booleans.h"

namespace pennon::table {
namespace {

Result<ByteVector> FlagsOf(const sql::Expression& condition, const arrow::RecordBatch& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto answers, In(condition.Evaluate(rows, Pool()), "filter"));
  const arrow::ArrayData& data = *answers->data();
  ByteVector flags(data.length);
  codec::BitsToBytes(data.buffers[1]->data(), data.offset, data.length, flags.data());
  if (data.MayHaveNulls()) {
    ByteVector known(data.length);
    codec::BitsToBytes(data.buffers[0]->data(), data.offset, data.length, known.data());
    std::ranges::transform(flags, known, flags.begin(), std::bit_and());
  }
  return flags;
}

}  // namespace

Result<FragmentReader> FragmentReader::Open(const Storage& storage, const Fragment& fragment,
                                            const Projection& projection) {
  FragmentReader reader;
  reader.projection_ = &projection;
  ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(storage, fragment, projection.fields()));
  for (const file::Field& field : projection.fields()) {
    bool readable = field.nullable || fragment.physical_rows == 0;
    field.ForEach(
        [&](const file::Field& part) { readable = readable || columns.contains(part.id); });
    if (!readable && field.is_leaf()) {
      return Corrupt(storage.root().name(), ": fragment ", fragment.id, " has no values for '",
                     field.name, "', which is not nullable");
    }
  }
  ARROW_ASSIGN_OR_RAISE(reader.columns_, file::BatchReader::Make(projection.forms(), columns,
                                                                 fragment.physical_rows));
  if (projection.needs_row_ids()) {
    ARROW_ASSIGN_OR_RAISE(RowSequence ids, ReadRowIds(storage, fragment));
    reader.numbers_.push_back(std::move(ids));
  }
  if (projection.needs_addresses()) {
    reader.numbers_.push_back(
        RowSequence::Ids().Append(RowAddress(fragment.id, 0), fragment.physical_rows));
  }
  return reader;
}

Result<std::shared_ptr<arrow::RecordBatch>> FragmentReader::Read(const RowSet& rows,
                                                                 int64_t max_bytes) const {
  ARROW_ASSIGN_OR_RAISE(file::SomeRows read, columns_.Read(rows, max_bytes));
  for (const RowSequence& sequence : numbers_) {
    PoolVector<uint64_t> numbers(read.count);
    sequence.Get(rows.Slice(0, read.count), numbers.data());
    read.arrays.push_back(
        std::make_shared<arrow::UInt64Array>(read.count, std::move(numbers).ToBuffer()));
  }
  return projection_->Finish(read.count, std::move(read.arrays));
}

Result<ByteVector> FragmentReader::Test(const sql::Expression& condition, const RowSet& rows,
                                        int64_t max_bytes) const {
  if (projection_->fields().size() != 1 || !numbers_.empty() || condition.can_fail()) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, Read(rows, max_bytes));
    return FlagsOf(condition, *batch);
  }
  const auto test = [&](const std::shared_ptr<arrow::ArrayData>& values) -> Result<ByteVector> {
    ARROW_ASSIGN_OR_RAISE(const auto batch,
                          projection_->Finish(values->length, {arrow::MakeArray(values)}));
    return FlagsOf(condition, *batch);
  };
  return columns_.Test(rows, max_bytes, test);
}

}  // namespace pennon::table
