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

Result<RowSequence> ReadRowNumbers(const Storage& storage, const Fragment& fragment,
                                   RowNumber number, const FirstOffsets& offsets) {
  if (number == RowNumber::kId) return ReadRowIds(storage, fragment);
  if (number == RowNumber::kCreatedAt)
    return ReadRowVersions(storage, fragment, Lineage::kCreatedAt);
  if (number == RowNumber::kUpdatedAt)
    return ReadRowVersions(storage, fragment, Lineage::kUpdatedAt);
  RowSequence numbers = RowSequence::Ids();
  if (number == RowNumber::kAddress) {
    return numbers.Append(RowAddress(fragment.id, 0), fragment.physical_rows);
  }
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, fragment));
  const RowSet live = deleted->Complement({0, fragment.physical_rows});
  int64_t next = offsets.at(fragment.id);
  for (const Range rows : live.ranges()) {
    // The deleted rows before these are never read, so any number will do for them.
    numbers.Append(0, rows.begin - numbers.size()).Append(next, rows.size());
    next += rows.size();
  }
  return numbers;
}

}  // namespace

Result<FirstOffsets> PrepareRowNumbers(const Snapshot& snapshot,
                                       const std::set<RowNumber>& numbers) {
  ARROW_RETURN_NOT_OK(CheckRowNumbers(numbers, snapshot.manifest().stable_row_ids(), true));
  FirstOffsets offsets;
  if (!numbers.contains(RowNumber::kOffset)) return offsets;
  int64_t before = 0;
  for (const FragmentEntry& entry : snapshot.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(snapshot.storage(), entry));
    offsets[entry.id()] = std::exchange(before, before + live);
  }
  return offsets;
}

Result<FragmentReader> FragmentReader::Open(const Storage& storage, const Fragment& fragment,
                                            const Projection& projection,
                                            const FirstOffsets& offsets) {
  ARROW_RETURN_NOT_OK(
      CheckRowNumbers(projection.numbers(), fragment.row_ids.has_value(), !offsets.empty()));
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
  for (const RowNumber number : projection.numbers()) {
    ARROW_ASSIGN_OR_RAISE(RowSequence read, ReadRowNumbers(storage, fragment, number, offsets));
    reader.numbers_.push_back(std::move(read));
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
