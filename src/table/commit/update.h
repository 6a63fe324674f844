// The change that gives existing columns new values: in place, by moving rows, or both at once.
#pragma once

#include "table/commit/commit.h"
#include "table/commit/indices.h"

namespace pennon::table {

struct Update {
  /// One of the head's fragments, with other files for some fields.
  struct Rewritten {
    Fragment fragment;
    FieldIds fields;
  };

  /// A new fragment, whose rows have left others.
  struct Moved {
    Fragment fragment;
    RowSet source_ids;
  };

  std::vector<Rewritten> rewritten;
  /// Set if the other rewritten fields have the values that they had, and so keep their indexes.
  std::optional<FieldIds> only_changed;

  /// Their ids follow the head's highest, in this order.
  std::vector<Moved> moved;
  /// The fields that the moved rows have new values for.
  FieldIds assigned;
  /// What is left of the fragments that they came from, and the ids of those that are empty.
  std::vector<Fragment> remainders;
  std::set<int64_t> emptied;

  /// Set if the table's metadata changes too.
  std::optional<file::Metadata> table_metadata;

  bool empty() const { return rewritten.empty() && moved.empty() && !table_metadata; }

  /// Puts `files` in the place of whatever holds `fields` in one of the head's fragments. `changed`
  /// are the rows whose values differ; it is needed only with stable row ids.
  Status Rewrite(const Snapshot& head, int64_t fragment_id, const FieldIds& fields,
                 std::span<const DataFile> files, const RowSet& changed);

  /// Adds to `lost` the fragments that leave an index.
  Result<Change> ToChange(const Snapshot& head, LostCoverage& lost) const;

 private:
  std::map<int64_t, std::string> changed_rows_;
};

/// Notes in a fragment with stable row ids that the version after `head` changed these rows.
Status MarkUpdated(const Snapshot& head, const RowSet& changed, Fragment& fragment);

}  // namespace pennon::table
