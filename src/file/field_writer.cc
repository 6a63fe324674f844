#include "file/field_writer.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>

#include "file/labels.h"

namespace pennon::file {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

/// One array with `values` at the positions `written`, and `others` at the rest.
Result<ArrayPtr> Interleave(const RowSet& written, const ArrayPtr& values, const ArrayPtr& others) {
  if (values->length() == 0) return others;
  if (others->length() == 0) return values;
  const int64_t length = values->length() + others->length();
  PoolVector<int64_t> indices;
  int64_t next_value = 0;
  int64_t next_other = values->length();
  const auto take_until = [&](int64_t row, int64_t& next) {
    while (indices.size() < row) indices.Push(next++);
  };
  for (const Range range : written.ranges()) {
    take_until(range.begin, next_other);
    take_until(range.end, next_value);
  }
  take_until(length, next_other);
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr both, arrow::Concatenate({values, others}, Pool()));
  arrow::compute::ExecContext context(Pool());
  return arrow::compute::Take(*both, arrow::Int64Array(length, std::move(indices).ToBuffer()),
                              arrow::compute::TakeOptions::NoBoundsCheck(), &context);
}

class RereadingWriter final : public FieldWriter {
 public:
  RereadingWriter(std::unique_ptr<FieldWriter> dense, const Field& field, BatchReader base,
                  const RowSet& deleted, const PageSink& sink, RereadingHooks hooks)
      : dense_(std::move(dense)),
        field_(field),
        base_(std::move(base)),
        deleted_(deleted),
        sink_(sink),
        hooks_(std::move(hooks)) {}

  Status Write(const RowSet& rows, const ArrayPtr& values) override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr wide, WidenKeys(field_, values));
    for (int64_t used = 0; used < rows.size();) {
      ARROW_ASSIGN_OR_RAISE(const int64_t count, Step(rows.bounds().end, rows, wide->Slice(used)));
      used += count;
    }
    return Status::OK();
  }

  Status Finish(int64_t rows) override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr none, arrow::MakeEmptyArray(field_.type));
    while (next_ < rows) ARROW_RETURN_NOT_OK(Step(rows, {}, none));
    return dense_->Finish(rows);
  }

 private:
  /// Passes at least one row before `end`, and returns how many of `values` it used.
  Result<int64_t> Step(int64_t end, const RowSet& rows, const ArrayPtr& values) {
    ARROW_RETURN_NOT_OK(sink_.Poll());
    RowSet gaps = rows.Complement({next_, end});
    if (!hooks_.own) gaps = gaps.Minus(deleted_.Within({next_, end}));
    const int64_t most = sink_.page_bytes() / base_.row_bytes() + 1;
    if (const Range own = FirstOwnRows(gaps, most); own.size() > 0) {
      if (own.begin == next_) {
        next_ = own.end;
        return 0;
      }
      end = own.begin;
      gaps = gaps.Within({next_, end});
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr kept, ReadBase(gaps.Slice(0, most)));
    if (kept->length() < gaps.size()) end = gaps.Slice(kept->length(), 1).bounds().begin;
    const Range window{std::exchange(next_, end), end};
    const RowSet written = rows.Within(window);
    const RowSet all = written.Union(gaps.Within(window));
    if (all.empty()) return 0;
    ARROW_ASSIGN_OR_RAISE(
        const ArrayPtr merged,
        Interleave(all.PositionsOf(written), values->Slice(0, written.size()), kept));
    ARROW_RETURN_NOT_OK(dense_->Write(all, merged));
    return written.size();
  }

  /// Looks no further than the gaps that hold the first `most` rows.
  Range FirstOwnRows(const RowSet& gaps, int64_t most) const {
    for (const Range gap : gaps.ranges()) {
      if (!hooks_.own || most <= 0) break;
      if (const Range own = hooks_.own(gap); own.size() > 0) return own;
      most -= gap.size();
    }
    return {};
  }

  Result<ArrayPtr> ReadBase(const RowSet& rows) const {
    if (rows.empty()) return arrow::MakeEmptyArray(field_.type);
    ARROW_ASSIGN_OR_RAISE(SomeRows read, base_.Read(rows, 4 * sink_.page_bytes()));
    ArrayPtr& values = read.arrays[0];
    if (hooks_.revise) {
      ARROW_ASSIGN_OR_RAISE(values, hooks_.revise(rows.Slice(0, read.count), values));
    }
    return WidenKeys(field_, values);
  }

  const std::unique_ptr<FieldWriter> dense_;
  const Field field_;
  const BatchReader base_;
  const RowSet& deleted_;
  const PageSink& sink_;
  const RereadingHooks hooks_;
  int64_t next_ = 0;
};

}  // namespace

Result<std::unique_ptr<FieldWriter>> FillByRereading(std::unique_ptr<FieldWriter> dense,
                                                     const Field& field, const Base& base,
                                                     const PageSink& sink, RereadingHooks hooks) {
  bool readable = field.nullable;
  field.ForEach([&](const Field& part) { readable = readable || base.columns.contains(part.id); });
  // A new column that cannot hold nulls has no gaps but deleted rows.
  if (!readable) return dense;
  ARROW_ASSIGN_OR_RAISE(BatchReader reader,
                        BatchReader::Make({&field, 1}, base.columns, base.rows));
  return std::make_unique<RereadingWriter>(std::move(dense), field, std::move(reader), base.deleted,
                                           sink, std::move(hooks));
}

}  // namespace pennon::file
