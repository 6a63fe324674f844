#include "file/structural/page_copy.h"

#include "file/structural/page_levels.h"
#include "file/structural/row_locator.h"

namespace pennon::file::structural {

Result<bool> CanCopy(const Shape& shape, const Page& page, Range rows) {
  ARROW_ASSIGN_OR_RAISE(const Layout layout, Layout::Parse(page.encoding));
  if (HidesLeafNulls(layout)) return false;
  if (rows.size() == page.rows.size()) return MayJoin(shape, layout.layers);
  return std::holds_alternative<FullZip>(layout.form) && !shape.has_lists();
}

Result<NewPage> CopyRows(io::ReadableFile& file, const Page& page, Range rows) {
  NewPage copy{.rows = rows.size(), .encoding = page.encoding};
  if (rows.size() == page.rows.size()) {
    for (const Range bytes : page.buffers) copy.buffers.emplace_back(StoredBytes{&file, bytes});
    return copy;
  }
  ARROW_ASSIGN_OR_RAISE(Layout layout, Layout::Parse(page.encoding));
  auto& form = std::get<FullZip>(layout.form);
  ARROW_ASSIGN_OR_RAISE(const RowLocator locator, RowLocator::Make(form, page, false));
  ByteVector index;
  io::ReadPlan plan;
  locator.Schedule(RowSet(rows), file, plan, index);
  ARROW_RETURN_NOT_OK(plan.Run());
  ARROW_ASSIGN_OR_RAISE(const auto places, locator.Locate(RowSet(rows), index));
  form.entries = form.slots = rows.size();
  copy.encoding = layout.Serialize();
  copy.buffers.emplace_back(StoredBytes{&file, places[0]});
  if (locator.indexed()) {
    const int64_t width = locator.offset_width();
    const uint64_t first = LoadUnsigned(index.data(), width);
    for (uint8_t* offset = index.begin(); offset != index.end(); offset += width) {
      const uint64_t moved = LoadUnsigned(offset, width) - first;
      std::memcpy(offset, &moved, width);
    }
    copy.buffers.emplace_back(std::move(index).ToBuffer());
  }
  return copy;
}

}  // namespace pennon::file::structural
