#pragma once

#include <set>

#include "table/snapshot.h"

namespace pennon::table {

/// Fragments that were rewritten, and those that took their live rows.
struct Compaction {
  std::vector<FragmentEntry> before;
  std::vector<FragmentEntry> after;
};

/// What other writers have done since a version, as far as comparing two states cannot tell it.
/// Cleanup may have removed part of the log; then less is known, and nothing false.
class History {
 public:
  explicit History(Snapshot start) : head_(std::move(start)) {}

  /// Reads the log up to `head`. An overwrite, a restore or an unknown operation is a conflict.
  Status AdvanceTo(const Snapshot& head);

  /// Whether the field that has this id now may be another one than at the start.
  bool WasDropped(int32_t field_id) const { return dropped_.contains(field_id); }

  /// Whether all of a fragment's rows were appended since the start, and none moved there.
  bool IsAppended(int64_t fragment_id) const { return appended_.contains(fragment_id); }

  /// Also reads the log entry of the first version, where the ones before it are gone. Call it
  /// first.
  Status IncludeStart();

  /// From now on, only later fragments count as appended.
  void ForgetAppends() { appended_.clear(); }

  /// Oldest first.
  const std::vector<Compaction>& compactions() const { return compactions_; }
  /// Whether a fragment that is gone may have been compacted, and not just emptied.
  bool MayBeCompacted(int64_t fragment_id) const { return compacted_.contains(fragment_id); }

  /// The rows that came in new fragments by appends; and by anything else but a compaction.
  int64_t appended_rows() const { return appended_rows_; }
  int64_t moved_rows() const { return moved_rows_; }

  /// A conflict unless each of `fields` is still in the head's schema, with the same type. With
  /// `exactly`, a struct must not have gained fields, nor anything have stopped being nullable.
  Status CheckFields(std::span<const file::Field> fields, bool exactly) const;

 private:
  Status Step(const Snapshot& next);
  /// Takes the fragments that it made out of `added`.
  Status FollowCompaction(std::string_view rewrite, std::vector<FragmentEntry>& added);

  Snapshot head_;
  FieldIds dropped_;
  std::set<int64_t> appended_;
  std::vector<Compaction> compactions_;
  std::set<int64_t> compacted_;
  int64_t appended_rows_ = 0;
  int64_t moved_rows_ = 0;
};

}  // namespace pennon::table
