#pragma once

#include <set>

#include "table/snapshot.h"

namespace pennon::table {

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

  /// A conflict unless each of `fields` is still in the head's schema, with the same type. With
  /// `exactly`, a struct must not have gained fields, nor anything have stopped being nullable.
  Status CheckFields(std::span<const file::Field> fields, bool exactly) const;

 private:
  Status Step(const Snapshot& next);
  Status FollowCompaction(std::string_view rewrite);

  Snapshot head_;
  FieldIds dropped_;
  std::set<int64_t> appended_;
};

}  // namespace pennon::table
