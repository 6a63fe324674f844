// What tables with stable row ids keep for each physical row: its id, and the versions that created
// it and last changed it.
#pragma once

#include <vector>

#include "base/proto.h"
#include "base/row_set.h"

namespace pennon::table {

/// A number for each row, held as runs.
class RowSequence {
 public:
  struct Run {
    Range rows;
    uint64_t first;
  };

  /// Ids, which count up within a run.
  static RowSequence Ids() { return RowSequence(1); }
  /// Versions, which repeat within a run.
  static RowSequence Versions() { return RowSequence(0); }

  /// Each must have exactly `rows` numbers.
  static Result<RowSequence> ParseIds(std::string_view message, int64_t rows);
  static Result<RowSequence> ParseVersions(std::string_view message, int64_t rows);
  std::string Serialize() const;

  int64_t size() const { return runs_.empty() ? 0 : runs_.back().rows.end; }
  std::span<const Run> runs() const { return runs_; }

  RowSequence& Append(uint64_t first, int64_t count);
  void Append(const RowSequence& other, Range rows);

  /// Writes the numbers of `rows`.
  void Get(const RowSet& rows, uint64_t* out) const;

 private:
  explicit RowSequence(uint64_t step) : step_(step) {}

  /// Calls `visit(first, count)` for the runs that make up `rows`.
  template <typename Visit>
  void ForRuns(Range rows, const Visit& visit) const;
  std::string SerializeIds() const;

  uint64_t step_;
  std::vector<Run> runs_;
};

}  // namespace pennon::table
