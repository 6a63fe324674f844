// The gaps of a new column get nulls, or filler where the rows are deleted. The gaps of an old one
// are read and written again, but for what can be copied as bytes.

#include "file/v2_0/writer.h"

#include <arrow/array/array_base.h>

#include "file/labels.h"
#include "file/v2_0/column_writer.h"
#include "file/v2_0/encoding.h"

namespace pennon::file::v2_0 {
namespace {

/// Whether `rows` of a page are a range of its one buffer, and enough for a page.
bool WorthCutting(const ValueType& type, const Page& page, Range rows) {
  if (type.boolean || rows.size() * type.width < kWorthAPage || page.buffers.size() != 1) {
    return false;
  }
  // Reading the page instead will say what is wrong with it.
  const Result<Encoding> encoding = Encoding::Parse(page.encoding);
  return encoding.ok() && !encoding->dictionary && encoding->rows.plain() &&
         page.buffers[0].size() / type.width == page.rows.size();
}

Range Shared(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

class WholeFieldWriter final : public FieldWriter {
 public:
  WholeFieldWriter(const Field& field, Shape shape, const Base& base)
      : shape_(std::move(shape)), deleted_(base.deleted), labels_(field, !base.deleted.empty()) {}

  static Result<std::unique_ptr<FieldWriter>> Make(const Field& field, const Base& base,
                                                   PageSink& sink) {
    ARROW_ASSIGN_OR_RAISE(Shape shape, Shape::Of(field));
    auto writer = std::make_unique<WholeFieldWriter>(field, std::move(shape), base);
    ARROW_ASSIGN_OR_RAISE(writer->column_,
                          ColumnWriter::Make(writer->shape_, sink, "column '" + field.name + "'"));
    bool any_old = false;
    field.ForEach([&](const Field& part) { any_old = any_old || base.columns.contains(part.id); });
    if (!any_old) return writer;
    RereadingHooks hooks;
    const auto old = base.columns.find(field.id);
    if (old != base.columns.end() && old->second.file->version() == Version::k2_0 &&
        writer->shape_.kind != Shape::Kind::kStruct && field.is_leaf() && !HasNarrowKeys(field)) {
      writer->old_ = &old->second;
      hooks.own = std::bind_front(&WholeFieldWriter::FirstCopied, writer.get());
    }
    return FillByRereading(std::move(writer), field, base, sink, std::move(hooks));
  }

  Status Write(const RowSet& rows, const std::shared_ptr<arrow::Array>& values) override {
    ARROW_RETURN_NOT_OK(labels_.Admit(*values));
    int64_t done = 0;
    for (const Range run : rows.ranges()) {
      ARROW_RETURN_NOT_OK(SkipTo(run.begin));
      ARROW_RETURN_NOT_OK(column_->Append(*values->data(), RowSet({done, done + run.size()})));
      done += run.size();
      next_ = run.end;
    }
    return Status::OK();
  }

  Status Finish(int64_t rows) override {
    ARROW_RETURN_NOT_OK(SkipTo(rows));
    return column_->Finish();
  }

 private:
  /// As `RereadingHooks::own`. The rows lie in one page.
  Range FirstCopied(Range gap) const {
    for (const Page& page : old_->column->PagesOf(gap)) {
      const Range rows = Shared(gap, page.rows);
      if (rows == page.rows || WorthCutting(shape_.type, page, rows)) return rows;
    }
    return {};
  }

  Status SkipTo(int64_t row) {
    const Range gap{std::exchange(next_, row), row};
    if (gap.size() == 0) return Status::OK();
    if (old_ != nullptr) return Copy(gap);
    return deleted_.Contains(gap) ? column_->AppendFiller(gap.size())
                                  : column_->AppendNulls(gap.size());
  }

  /// `gap` is made of what `FirstCopied` gave.
  Status Copy(Range gap) {
    for (const Page& page : old_->column->PagesOf(gap)) {
      const Range rows = Shared(gap, page.rows);
      NewPage copy{.rows = rows.size(), .encoding = page.encoding};
      for (Range bytes : page.buffers) {
        if (rows != page.rows) {
          bytes.begin += (rows.begin - page.rows.begin) * shape_.type.width;
          bytes.end = bytes.begin + rows.size() * shape_.type.width;
        }
        copy.buffers.emplace_back(StoredBytes{&old_->file->bytes(), bytes});
      }
      ARROW_RETURN_NOT_OK(column_->AppendPage(std::move(copy)));
    }
    return Status::OK();
  }

  const Shape shape_;
  const RowSet& deleted_;
  LabelCounter labels_;
  std::unique_ptr<ColumnWriter> column_;
  /// The column to copy from.
  const ColumnSource* old_ = nullptr;
  int64_t next_ = 0;
};

}  // namespace

Result<std::unique_ptr<FieldWriter>> MakeWriter(const Field& field, const Base& base,
                                                PageSink& sink) {
  return WholeFieldWriter::Make(field, base, sink);
}

}  // namespace pennon::file::v2_0
