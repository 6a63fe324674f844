// Finding the cells that other writers have changed, wherever their rows are by now.
//
// A column that was rewritten in place is compared with its old files. For rows that moved, the log
// may say which columns were set. Otherwise each new row is paired with the row that it was: by its
// stable id, by the primary key, or by the columns that could have been an upsert's key. A row is
// doubtful if none of that settles it, or if a cleanup has removed the old values.
#pragma once

#include "pennon/stop.h"
#include "table/commit/history.h"

namespace pennon::table {

/// The marked rows of one fragment.
struct Edits {
  /// The rows whose cell differs from what it was, by the id of the top-level column.
  std::map<int32_t, RowSet> edited;
  /// The rows of which that cannot be told, and those that an upsert inserted beside moved ones.
  RowSet doubtful;

  /// All the rows that have any mark.
  RowSet Marked() const;
};

/// Not thread-safe.
class EditTracker {
 public:
  /// What to make of appended rows that are moved in among the others.
  enum class AppendedRows : uint8_t { kUntouched, kDoubtful };

  /// `columns` are top-level, and the history must watch them. Pairing the rows of one commit may
  /// take `memory` bytes; a commit that moved more rows than that allows leaves them doubtful.
  EditTracker(std::vector<file::Field> columns, int64_t memory,
              AppendedRows appended = AppendedRows::kUntouched)
      : columns_(std::move(columns)), memory_(memory), appended_(appended) {}

  /// Takes in what `history` has learnt since the last call.
  Status Follow(const History& history, const StopCheck& stop);

  /// The marks of a fragment, as of the last call of `Follow`. If it has any, `edited` has an entry
  /// for each column.
  Edits Of(int64_t fragment_id) const;

 private:
  class Comparison;

  const std::vector<file::Field> columns_;
  const int64_t memory_;
  const AppendedRows appended_;
  size_t followed_ = 0;
  std::map<int64_t, Edits> marks_;
};

/// One hash for each of `rows`, of a top-level column's values.
Result<std::vector<uint64_t>> HashCells(const Storage& storage, const FragmentEntry& entry,
                                        const file::Field& column, const RowSet& rows,
                                        const StopCheck& stop);

}  // namespace pennon::table
