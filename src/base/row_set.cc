#include "base/row_set.h"

#include <algorithm>

namespace pennon {

RowSet RowSet::Of(std::vector<int64_t> rows) {
  std::ranges::sort(rows);
  RowSet result;
  for (const int64_t row : rows) {
    if (result.empty() || row >= result.bounds().end) result.Add(row);
  }
  return result;
}

void RowSet::Add(const RowSet& rows) {
  for (const Range range : rows.ranges_) Add(range);
}

std::span<const Range> RowSet::Overlapping(Range window) const {
  const auto first = std::ranges::upper_bound(ranges_, window.begin, {}, &Range::end);
  return {first, std::ranges::lower_bound(first, ranges_.end(), window.end, {}, &Range::begin)};
}

bool RowSet::Contains(Range rows) const {
  const auto found = std::ranges::upper_bound(ranges_, rows.begin, {}, &Range::end);
  return found != ranges_.end() && found->begin <= rows.begin && found->end >= rows.end;
}

void RowSet::AddWithin(const RowSet& rows, Range window, int64_t shift) {
  for (const Range range : rows.Overlapping(window)) {
    Add({std::max(range.begin, window.begin) + shift, std::min(range.end, window.end) + shift});
  }
}

RowSet RowSet::Within(Range window, int64_t shift) const {
  RowSet result;
  result.AddWithin(*this, window, shift);
  return result;
}

RowSet RowSet::Complement(Range window) const {
  RowSet result;
  int64_t next = window.begin;
  for (const Range range : Overlapping(window)) {
    result.Add({next, range.begin});
    next = range.end;
  }
  result.Add({next, window.end});
  return result;
}

RowSet RowSet::Select(const RowSet& positions) const {
  RowSet result;
  auto range = ranges_.begin();
  int64_t rows_before = 0;
  for (Range wanted : positions.ranges_) {
    while (wanted.size() > 0 && range != ranges_.end()) {
      const int64_t rows_through = rows_before + range->size();
      if (wanted.begin >= rows_through) {
        rows_before = rows_through;
        ++range;
        continue;
      }
      const int64_t stop = std::min(wanted.end, rows_through);
      result.Add({range->begin + wanted.begin - rows_before, range->begin + stop - rows_before});
      wanted.begin = stop;
    }
  }
  return result;
}

RowSet RowSet::PositionsOf(const RowSet& rows) const {
  RowSet result;
  int64_t rows_before = 0;
  for (const Range range : ranges_) {
    result.Add(rows.Within(range, rows_before - range.begin));
    rows_before += range.size();
  }
  return result;
}

RowSet RowSet::Slice(int64_t first, int64_t count) const {
  return Select(RowSet({first, first + std::min(count, size_ - first)}));
}

RowSet RowSet::From(int64_t row, int64_t count) const {
  const auto first = std::ranges::upper_bound(ranges_, row, {}, &Range::end);
  if (first == ranges_.end() || count <= 0) return {};
  const int64_t begin = std::max(first->begin, row);
  int64_t size = first->end - begin;
  auto last = first + 1;
  for (; last != ranges_.end() && size < count; ++last) size += last->size();
  RowSet result;
  result.ranges_.assign(first, last);
  result.size_ = std::min(size, count);
  result.ranges_.front().begin = begin;
  result.ranges_.back().end -= size - result.size_;
  return result;
}

RowSet RowSet::Union(const RowSet& other) const {
  std::vector<Range> all(ranges_.size() + other.ranges_.size());
  std::ranges::merge(ranges_, other.ranges_, all.begin(), {}, &Range::begin, &Range::begin);
  RowSet result;
  for (const Range range : all) {
    result.Add(
        {result.empty() ? range.begin : std::max(range.begin, result.bounds().end), range.end});
  }
  return result;
}

RowSet RowSet::Intersection(const RowSet& other) const {
  RowSet result;
  for (const Range range : ranges_) result.AddWithin(other, range, 0);
  return result;
}

RowSet RowSet::Minus(const RowSet& other) const {
  RowSet result;
  for (const Range range : ranges_) result.Add(other.Complement(range));
  return result;
}

}  // namespace pennon
