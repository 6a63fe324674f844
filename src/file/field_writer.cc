#include "file/field_writer.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>

namespace pennon::file {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

/// Zeros, empty strings and empty lists.
Result<ArrayPtr> EmptyValues(const std::shared_ptr<arrow::DataType>& type, int64_t count) {
  ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilderExactIndex(type, Pool()));
  ARROW_RETURN_NOT_OK(builder->AppendEmptyValues(count));
  return builder->Finish();
}

/// The rows of `window` in order, given the values of `written` and those of the others.
Result<ArrayPtr> Interleave(Range window, const RowSet& written, const ArrayPtr& values,
                            const ArrayPtr& others) {
  if (values->length() == 0) return others;
  if (others->length() == 0) return values;
  PoolVector<int64_t> indices;
  int64_t next_value = 0;
  int64_t next_other = values->length();
  const auto take_until = [&](int64_t row, int64_t& next) {
    while (window.begin + indices.size() < row) indices.Push(next++);
  };
  for (const Range range : written.ranges()) {
    take_until(range.begin, next_other);
    take_until(range.end, next_value);
  }
  take_until(window.end, next_other);
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr both, arrow::Concatenate({values, others}, Pool()));
  arrow::compute::ExecContext context(Pool());
  return arrow::compute::Take(*both,
                              arrow::Int64Array(window.size(), std::move(indices).ToBuffer()),
                              arrow::compute::TakeOptions::NoBoundsCheck(), &context);
}

class RereadingWriter final : public FieldWriter {
 public:
  RereadingWriter(std::unique_ptr<FieldWriter> dense, const Field& field,
                  std::optional<BatchReader> base, const PageSink& sink, RereadingHooks hooks)
      : dense_(std::move(dense)),
        field_(field.ToArrow()),
        base_(std::move(base)),
        sink_(sink),
        hooks_(std::move(hooks)) {}

  Status Write(const RowSet& rows, const ArrayPtr& values) override {
    for (int64_t used = 0; used < rows.size();) {
      ARROW_ASSIGN_OR_RAISE(const int64_t count,
                            Step(rows.bounds().end, rows, values->Slice(used)));
      used += count;
    }
    return Status::OK();
  }

  Status Finish(int64_t rows) override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr none, arrow::MakeEmptyArray(field_->type()));
    while (next_ < rows) ARROW_RETURN_NOT_OK(Step(rows, {}, none));
    return dense_->Finish(rows);
  }

 private:
  /// Passes at least one row before `end`, and returns how many of `values` it used.
  Result<int64_t> Step(int64_t end, const RowSet& rows, const ArrayPtr& values) {
    ARROW_RETURN_NOT_OK(sink_.Poll());
    RowSet gaps = rows.Complement({next_, end});
    const int64_t most = base_ ? sink_.page_bytes() / base_->row_bytes() + 1 : 1024;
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
    const Range window{next_, end};
    const RowSet written = rows.Within(window);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr merged,
                          Interleave(window, written, values->Slice(0, written.size()), kept));
    ARROW_RETURN_NOT_OK(dense_->Write(RowSet(window), merged));
    next_ = end;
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
    if (!base_ || rows.empty()) return EmptyValues(field_->type(), rows.size());
    ARROW_ASSIGN_OR_RAISE(SomeRows read, base_->Read(rows, 4 * sink_.page_bytes()));
    if (hooks_.revise) return hooks_.revise(rows.Slice(0, read.count), read.arrays[0]);
    return std::move(read.arrays[0]);
  }

  const std::unique_ptr<FieldWriter> dense_;
  const std::shared_ptr<arrow::Field> field_;
  /// Without one, the gaps are deleted rows of a new column that cannot hold nulls.
  const std::optional<BatchReader> base_;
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
  std::optional<BatchReader> reader;
  if (readable) {
    ARROW_ASSIGN_OR_RAISE(reader, BatchReader::Make({&field, 1}, base.columns, base.rows));
  }
  return std::make_unique<RereadingWriter>(std::move(dense), field, std::move(reader), sink,
                                           std::move(hooks));
}

}  // namespace pennon::file
