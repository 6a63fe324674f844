#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pennon {

/// The rows from `begin` up to, but not including, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

/// A set of row numbers, held as ascending ranges that neither touch nor overlap.
class RowSet {
 public:
  RowSet() = default;
  explicit RowSet(Range range) { Add(range); }
  /// From rows in any order, which may repeat.
  static RowSet Of(std::vector<int64_t> rows);

  /// Adds rows that come after all those present. An empty range adds nothing.
  void Add(Range range) {
    if (range.size() <= 0) return;
    size_ += range.size();
    if (!ranges_.empty() && ranges_.back().end == range.begin) {
      ranges_.back().end = range.end;
    } else {
      ranges_.push_back(range);
    }
  }
  void Add(int64_t row) { Add({row, row + 1}); }
  void Add(const RowSet& rows);
  /// Adds `rows.Within(window, shift)`.
  void AddWithin(const RowSet& rows, Range window, int64_t shift);
  /// Keeps its memory.
  void Clear() {
    ranges_.clear();
    size_ = 0;
  }

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<const Range> ranges() const { return ranges_; }
  /// The smallest range that holds every row.
  Range bounds() const { return empty() ? Range{} : Range{ranges_[0].begin, ranges_.back().end}; }

  /// Whether it holds every one of `rows`, which are not none.
  bool Contains(Range rows) const;

  /// The rows inside `window`, each moved by `shift`.
  RowSet Within(Range window, int64_t shift = 0) const;
  /// The rows of `window` that are not in the set.
  RowSet Complement(Range window) const;
  /// The rows at the given positions, counting the set's own rows from 0.
  RowSet Select(const RowSet& positions) const;
  /// The inverse: the positions of those of `rows` that are in the set.
  RowSet PositionsOf(const RowSet& rows) const;
  /// Up to `count` rows, from position `first`.
  RowSet Slice(int64_t first, int64_t count) const;

  /// Up to `count` rows, from `row` on.
  RowSet From(int64_t row, int64_t count) const;
  RowSet Union(const RowSet& other) const;
  RowSet Minus(const RowSet& other) const;
  RowSet Intersection(const RowSet& other) const;

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const Range range : ranges_) {
      for (int64_t row = range.begin; row < range.end; ++row) visit(row);
    }
  }

  bool operator==(const RowSet&) const = default;

 private:
  /// The ranges that share a row with `window`.
  std::span<const Range> Overlapping(Range window) const;

  std::vector<Range> ranges_;
  int64_t size_ = 0;
};

}  // namespace pennon
