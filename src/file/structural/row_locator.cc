#include "file/structural/row_locator.h"

namespace pennon::file::structural {

Result<RowLocator> RowLocator::Make(const FullZip& form, const Page& page, bool has_lists) {
  const bool indexed = has_lists || form.variable;
  if (page.buffers.size() < (indexed ? 2 : 1)) return Corrupt("a full-zip page lacks a buffer");
  RowLocator locator;
  locator.data_ = page.buffers[0];
  if (indexed) {
    locator.index_start_ = page.buffers[1].begin;
    locator.offset_width_ = page.buffers[1].size() / (page.rows.size() + 1);
    if (!ValueType::Fixed(locator.offset_width_).word()) {
      return Corrupt("a full-zip page's row index does not match its rows");
    }
  } else {
    locator.stride_ = form.control_width() + form.bits / 8;
    if (locator.stride_ > locator.data_.size() / page.rows.size()) {
      return Corrupt("a full-zip page is too small for its rows");
    }
  }
  return locator;
}

void RowLocator::Schedule(const RowSet& rows, io::ReadableFile& file, io::ReadPlan& plan,
                          ByteVector& index) const {
  if (!indexed()) return;
  uint8_t* to = index.Grow((rows.size() + std::ssize(rows.ranges())) * offset_width_);
  for (const Range range : rows.ranges()) {
    const int64_t size = (range.size() + 1) * offset_width_;
    plan.Add(file, index_start_ + range.begin * offset_width_, {to, to + size});
    to += size;
  }
}

Result<std::vector<Range>> RowLocator::Locate(const RowSet& rows, Bytes index) const {
  std::vector<Range> places;
  places.reserve(rows.ranges().size());
  uint64_t last_end = 0;
  for (const Range range : rows.ranges()) {
    uint64_t begin = range.begin * stride_;
    uint64_t end = range.end * stride_;
    if (indexed()) {
      begin = LoadUnsigned(index.data(), offset_width_);
      end = LoadUnsigned(&index[range.size() * offset_width_], offset_width_);
      index = index.subspan((range.size() + 1) * offset_width_);
      if (begin < last_end || begin > end || std::cmp_greater(end, data_.size())) {
        return Corrupt("a full-zip page's row index is out of order");
      }
      last_end = end;
    }
    places.push_back(
        {data_.begin + static_cast<int64_t>(begin), data_.begin + static_cast<int64_t>(end)});
  }
  return places;
}

}  // namespace pennon::file::structural
