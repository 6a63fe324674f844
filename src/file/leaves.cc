#include "file/leaves.h"

#include <algorithm>

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/checked_cast.h>

#include "file/arrow_values.h"

namespace pennon::file {
namespace {

using arrow::ArrayData;
using arrow::Type;
using DataPtr = std::shared_ptr<ArrayData>;

int OffsetWidth(const ArrayData& array) {
  return array.type->id() == Type::LARGE_LIST || array.type->id() == Type::LARGE_BINARY ? 8 : 4;
}

int64_t ListSize(const ArrayData& array) {
  return arrow::internal::checked_cast<const arrow::FixedSizeListType&>(*array.type).list_size();
}

RowSet ValidSlots(const ArrayData& array, const RowSet& slots) {
  if (array.GetNullCount() == 0) return slots;
  RowSet valid;
  for (const Range run : slots.ranges()) {
    arrow::internal::VisitSetBitRunsVoid(
        array.buffers[0]->data(), array.offset + run.begin, run.size(),
        [&](int64_t first, int64_t count) {
          valid.Add({run.begin + first, run.begin + first + count});
        });
  }
  return valid;
}

/// What `slots` span by the array's offsets, which must ascend from `least`.
Result<Range> Span(const ArrayData& array, Range slots, int64_t least, int64_t limit) {
  const int width = OffsetWidth(array);
  const Range span{ArrowOffset(array, width, slots.begin), ArrowOffset(array, width, slots.end)};
  if (span.begin < least || span.end < span.begin || span.end > limit) {
    return Status::Invalid("an array's offsets are out of order");
  }
  return span;
}

Result<RowSet> SlotsBelow(const ArrayData& array, const RowSet& slots) {
  RowSet below;
  for (const Range run : slots.ranges()) {
    if (array.type->id() == Type::STRUCT) {
      below.Add(ChildSlots(array, run));
    } else if (array.type->id() == Type::FIXED_SIZE_LIST) {
      below.Add(ChildSlots(array, run, ListSize(array)));
    } else {
      ARROW_ASSIGN_OR_RAISE(const Range items,
                            Span(array, run, below.bounds().end, array.child_data[0]->length));
      below.Add(items);
    }
  }
  return below;
}

int64_t SlotAbove(const ArrayData& array, int64_t below) {
  if (array.type->id() == Type::STRUCT) return below - array.offset;
  if (array.type->id() == Type::FIXED_SIZE_LIST) return below / ListSize(array) - array.offset;
  Range candidates{0, array.length};
  while (candidates.size() > 1) {
    const int64_t middle = candidates.begin + candidates.size() / 2;
    (ArrowOffset(array, OffsetWidth(array), middle) <= below ? candidates.begin : candidates.end) =
        middle;
  }
  return candidates.begin;
}

bool Reaches(const Field& field, const LeafMap& map) {
  return map.selects(field) || std::ranges::any_of(field.children, [&](const Field& child) {
           return Reaches(child, map);
         });
}

Result<DataPtr> MapBelow(const Field& field, const Field& to, const DataPtr& array,
                         const RowSet& slots, const std::function<int64_t(int64_t)>& row_of,
                         const LeafMap& map) {
  if (!Reaches(field, map)) return array;
  RowSet valid = ValidSlots(*array, slots);
  if (map.selects(field)) return map.convert({field, to, *array, std::move(valid), row_of});
  ARROW_ASSIGN_OR_RAISE(const RowSet below, SlotsBelow(*array, valid));
  const auto row_of_child = [&](int64_t slot) { return row_of(SlotAbove(*array, slot)); };
  DataPtr converted = array->Copy();
  converted->type = to.type;
  for (size_t i = 0; i < field.children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(converted->child_data[i],
                          MapBelow(field.children[i], to.children[i], array->child_data[i], below,
                                   row_of_child, map));
  }
  return converted;
}

}  // namespace

Result<DataPtr> MapLeaves(const Field& field, const Field& to, const DataPtr& array,
                          const RowSet& rows, const LeafMap& map) {
  return MapBelow(field, to, array, rows, [](int64_t slot) { return slot; }, map);
}

Result<Bytes> CheckedValue(const ArrayData& array, int64_t slot) {
  const Bytes bytes = array.buffers[2] ? array.buffers[2]->span_as<uint8_t>() : Bytes();
  ARROW_ASSIGN_OR_RAISE(const Range span, Span(array, {slot, slot + 1}, 0, std::ssize(bytes)));
  return bytes.subspan(span.begin, span.size());
}

}  // namespace pennon::file
