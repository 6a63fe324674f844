#include "table/read/fragment_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

namespace pennon::table {
namespace {

Result<RowSet> TruePositions(const arrow::ArrayData& flags) {
  std::shared_ptr<arrow::Buffer> bits = flags.buffers[1];
  int64_t offset = flags.offset;
  if (flags.GetNullCount() > 0) {
    ARROW_ASSIGN_OR_RAISE(bits, arrow::internal::BitmapAnd(Pool(), flags.buffers[0]->data(), offset,
                                                           bits->data(), offset, flags.length, 0));
    offset = 0;
  }
  RowSet positions;
  arrow::internal::VisitSetBitRunsVoid(
      bits->data(), offset, flags.length,
      [&](int64_t first, int64_t count) { positions.Add({first, first + count}); });
  return positions;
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

Result<RowSet> MatchRows(const Filter& filter, const FragmentReader& inputs, const RowSet& rows,
                         int64_t max_bytes) {
  const int64_t most = max_bytes / 4 / inputs.row_bytes() + 1;
  RowSet matches;
  for (RowSet next = rows.From(0, most); !next.empty();) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, inputs.Read(next, max_bytes));
    ARROW_ASSIGN_OR_RAISE(const auto flags,
                          In(filter.condition.Evaluate(*batch, Pool()), "filter"));
    ARROW_ASSIGN_OR_RAISE(const RowSet positions, TruePositions(*flags->data()));
    matches.Add(next.Select(positions));
    next = rows.From(next.Slice(batch->num_rows() - 1, 1).bounds().end, most);
  }
  return matches;
}

}  // namespace pennon::table
