#include "file/v2_0/column_writer.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>

#include "codec/booleans.h"
#include "file/arrow_values.h"
#include "file/v2_0/page_encoder.h"

namespace pennon::file::v2_0 {
namespace {

using arrow::ArrayData;
using Kind = Shape::Kind;

/// The ColumnEncoding of blobs around plain values.
constexpr std::string_view kBlobColumn{"\x1a\x04\x0a\x02\x0a\x00", 6};

bool HasNull(const ArrayData& array, const RowSet& slots) {
  if (array.GetNullCount() == 0) return false;
  return std::ranges::any_of(slots.ranges(), [&](Range run) {
    return arrow::internal::CountSetBits(array.buffers[0]->data(), array.offset + run.begin,
                                         run.size()) < run.size();
  });
}

}  // namespace

Result<std::unique_ptr<ColumnWriter>> ColumnWriter::Make(const Shape& shape, PageSink& sink,
                                                         const std::string& column) {
  ARROW_ASSIGN_OR_RAISE(const Hints hints, Hints::Parse(shape.settings));
  std::unique_ptr<ColumnWriter> writer(new ColumnWriter(shape, hints, sink, column));
  for (const Shape& child : shape.children) {
    ARROW_ASSIGN_OR_RAISE(writer->children_.emplace_back(), Make(child, sink, column));
  }
  return writer;
}

ColumnWriter::ColumnWriter(const Shape& shape, const Hints& hints, PageSink& sink,
                           std::string column)
    : shape_(shape),
      hints_(hints),
      sink_(sink),
      column_(std::move(column)),
      index_(sink.AddColumn(shape.blob ? Column{.encoding = std::string(kBlobColumn)} : Column{})),
      slots_(shape) {}

Status ColumnWriter::Append(const ArrayData& array, const RowSet& slots) {
  if (shape_.is_struct() && HasNull(array, slots)) return NullStruct();
  if (shape_.kind == Kind::kStruct) return AppendStructs(array, slots);
  if (shape_.kind == Kind::kDictionary) return AppendIndices(array, slots);
  RowSet items;
  for (Range left : slots.ranges()) {
    while (left.size() > 0) {
      const Range run{left.begin, left.begin + CountFitting(array, left)};
      ARROW_RETURN_NOT_OK(AppendRun(array, run, items));
      left.begin = run.end;
    }
  }
  return items.empty() ? Status::OK() : children_[0]->Append(*array.child_data[0], items);
}

Status ColumnWriter::AppendStructs(const ArrayData& array, const RowSet& slots) {
  rows_ += slots.size();
  const RowSet below = slots.Within(slots.bounds(), array.offset);
  for (size_t i = 0; i < children_.size(); ++i) {
    ARROW_RETURN_NOT_OK(children_[i]->Append(*array.child_data[i], below));
  }
  return Status::OK();
}

Status ColumnWriter::AppendIndices(const ArrayData& array, const RowSet& slots) {
  // Each piece is compared with the whole dictionary, so the pieces are as large as can be.
  for (RowSet piece; !(piece = slots.From(piece.bounds().end, room() / 4 + 1)).empty();) {
    int64_t next = slots_.values.count;
    ARROW_RETURN_NOT_OK(
        In(AppendFromArrowDictionary(shape_.item_type, array, piece, slots_.values, slots_.items),
           column_));
    for (const Range run : piece.ranges())
      AppendValidity(array, run, std::exchange(next, next + run.size()));
    ARROW_RETURN_NOT_OK(FlushIfFull());
  }
  return Status::OK();
}

int64_t ColumnWriter::CountFitting(const ArrayData& array, Range slots) const {
  int64_t count = std::min(slots.size(), room() / std::max<int64_t>(shape_.type.width, 1) + 1);
  const int64_t most = room() + sink_.page_bytes() / 4;
  while (count > 1 && ArrowBytes(shape_.type, array, {slots.begin, slots.begin + count}) > most) {
    count /= 2;
  }
  return count;
}

Status ColumnWriter::AppendRun(const ArrayData& array, Range slots, RowSet& items) {
  if (slots.size() * shape_.type.width >= kWorthAPage) {
    if (const auto bytes = VectorBytes(shape_.type, array, slots)) {
      ARROW_RETURN_NOT_OK(Flush());
      rows_ += slots.size();
      auto view = std::make_shared<arrow::Buffer>(bytes->data(), std::ssize(*bytes));
      return sink_.Write(index_, PlainPage(shape_.type, slots.size(), std::move(view)));
    }
  }
  AppendValidity(array, slots, slots_.values.count);
  ARROW_RETURN_NOT_OK(In(shape_.kind == Kind::kList
                             ? AppendLists(array, slots, items)
                             : AppendFromArrow(shape_.type, array, slots, slots_.values),
                         column_));
  return FlushIfFull();
}

Status ColumnWriter::AppendLists(const ArrayData& array, Range slots, RowSet& items) {
  const int64_t first = slots_.values.count - slots.begin;
  auto* lengths = reinterpret_cast<int64_t*>(slots_.values.Grow(slots.size()));
  for (int64_t slot = slots.begin; slot < slots.end; ++slot) {
    Range own{ArrowOffset(array, shape_.offset_width, slot),
              ArrowOffset(array, shape_.offset_width, slot + 1)};
    if (own.begin < items.bounds().end || own.end < own.begin ||
        own.end > array.child_data[0]->length) {
      return Status::Invalid("an array's offsets are out of order");
    }
    if (slots_.IsNull(first + slot)) own = {};
    *lengths++ = own.size();
    items.Add(own);
  }
  return Status::OK();
}

void ColumnWriter::AppendValidity(const ArrayData& array, Range slots, int64_t first) {
  // The null type has no bitmap, and needs none.
  if (array.GetNullCount() == 0 || !array.buffers[0]) return;
  slots_.valid.PadTo(first, 1);
  codec::BitsToBytes(array.buffers[0]->data(), array.offset + slots.begin, slots.size(),
                     slots_.valid.Grow(slots.size()));
}

Status ColumnWriter::AppendNulls(int64_t count) {
  if (!shape_.nullable) {
    return Status::Invalid(column_, " is not nullable, but some rows get no value");
  }
  return shape_.is_struct() ? NullStruct() : AppendBlank(count, true);
}

Status ColumnWriter::AppendFiller(int64_t count) {
  if (shape_.kind == Kind::kStruct) {
    rows_ += count;
    for (const auto& child : children_) ARROW_RETURN_NOT_OK(child->AppendFiller(count));
    return Status::OK();
  }
  // A few zeros keep a page of vectors a plain array, which one null would not.
  const bool zeros = !shape_.type.dimensions.empty() && count * shape_.type.width < kWorthAPage;
  return AppendBlank(count, shape_.nullable && !shape_.is_struct() && !zeros);
}

Status ColumnWriter::AppendBlank(int64_t count, bool null) {
  const int64_t width = shape_.type.variable() ? 8 : std::max<int64_t>(shape_.type.width, 1);
  if (null && shape_.kind == Kind::kValues && shape_.type.fixed() && count * width >= kWorthAPage) {
    return AppendPage(NullPage(count));
  }
  while (count > 0) {
    const int64_t some = std::min(count, room() / width + 1);
    slots_.AppendBlank(some, null);
    count -= some;
    ARROW_RETURN_NOT_OK(FlushIfFull());
  }
  return Status::OK();
}

Status ColumnWriter::AppendPage(NewPage page) {
  ARROW_RETURN_NOT_OK(Flush());
  rows_ += page.rows;
  const int64_t bytes = page.buffers.empty() ? 0 : kWorthAPage;
  return sink_.Submit(index_, bytes,
                      [page = std::move(page)](const EmitPage& emit) { return emit(page); });
}

// Lance's reader needs a page in every column, even one without rows.
Status ColumnWriter::Finish() {
  if (shape_.kind == Kind::kStruct) {
    ARROW_RETURN_NOT_OK(sink_.Write(index_, StructPage(rows_)));
  } else if (rows_ == 0 || slots_.values.count > 0) {
    ARROW_RETURN_NOT_OK(Submit());
  }
  for (const auto& child : children_) ARROW_RETURN_NOT_OK(child->Finish());
  return Status::OK();
}

Status ColumnWriter::NullStruct() const {
  return Status::Invalid(column_, ": the struct '", shape_.name,
                         "' is null in some rows, or gets no value there, and format 2.0 cannot "
                         "store a null struct. Give a struct of nulls, or use format 2.1 or later");
}

int64_t ColumnWriter::room() const {
  // Even values that take no bytes must end their page some time.
  if (slots_.values.count == 0) return sink_.page_bytes();
  return sink_.page_bytes() - std::max(slots_.memory(), slots_.values.count);
}

Status ColumnWriter::Submit() {
  rows_ += slots_.values.count;
  auto full = std::make_shared<Slots>(std::exchange(slots_, Slots(shape_)));
  return sink_.Submit(index_, full->memory(), [this, full](const EmitPage& emit) {
    const Status status = EncodePages(shape_, std::move(*full), hints_, emit);
    return status.IsInvalid() ? In(status, column_) : status;
  });
}

}  // namespace pennon::file::v2_0
