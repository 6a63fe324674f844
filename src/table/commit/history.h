#pragma once

#include <set>

#include "table/snapshot.h"

namespace pennon::table {

/// A commit of another writer that put rows' values into other files.
struct Relocation {
  enum class Kind : uint8_t {
    /// `after` took the live rows of `before`, in order.
    kCompaction,
    /// One fragment has new files for some columns, with the same values.
    kRepack,
    /// One fragment has new files for some columns, whose values may differ.
    kColumnRewrite,
    /// Rows left `before`, and `after` are new fragments. Their rows may be the same ones in any
    /// order, with or without changes, and new ones. Also stands for whatever a gap in the log
    /// hides.
    kRowMove,
  };

  Kind kind = Kind::kCompaction;
  std::vector<FragmentEntry> before;
  std::vector<FragmentEntry> after;
  /// The ids of those of `before` whose rows had all been appended.
  std::vector<int64_t> appended;
  /// For a row move: what became of those of `before` that still exist.
  std::map<int64_t, FragmentEntry> remainders;
  /// For a row move: the fields that it gave values to, if the log names only some of the columns.
  std::optional<FieldIds> assigned;
};

/// The fields that an update gave to the rows which it moved, if the log names only some columns.
std::optional<FieldIds> AssignedBy(const Transaction& transaction, const file::Schema& schema);

/// What other writers have done since a version, as far as comparing two states cannot tell it.
/// Cleanup may have removed part of the log; then less is known, and nothing false.
class History {
 public:
  /// Rewrites of columns and row moves are noted only for a caller that names `watched` fields.
  explicit History(Snapshot start, FieldIds watched = {})
      : start_(start), head_(std::move(start)), watched_(std::move(watched)) {}

  const Snapshot& start() const { return start_; }
  /// The version that the log has been read up to.
  const Snapshot& head() const { return head_; }

  /// For the versions that it has yet to read.
  void Watch(FieldIds watched) { watched_ = std::move(watched); }

  /// Reads the log up to `head`. An overwrite, a restore or an unknown operation is a conflict.
  Status AdvanceTo(const Snapshot& head);

  /// Also reads the log entry of the first version, where the ones before it are gone. Call it
  /// first.
  Status IncludeStart();

  /// Whether the field that has this id now may be another one than at the start.
  bool WasDropped(int32_t field_id) const { return dropped_.contains(field_id); }

  /// The version that `restore_columns` last took the column of this name from, if it has.
  std::optional<int64_t> RestoredFrom(const std::string& column) const;

  /// Whether all of a fragment's rows were appended since the start, and none moved there.
  bool IsAppended(int64_t fragment_id) const { return appended_.contains(fragment_id); }
  /// From now on, only later fragments count as appended.
  void ForgetAppends();

  /// Oldest first.
  const std::vector<Relocation>& relocations() const { return relocations_; }
  /// Whether a fragment that is gone may have been compacted, and not just emptied.
  bool MayBeCompacted(int64_t fragment_id) const { return compacted_.contains(fragment_id); }

  /// The rows that came in new fragments by appends; and by anything else but a compaction.
  int64_t appended_rows() const { return appended_rows_; }
  int64_t moved_rows() const { return moved_rows_; }

  /// A conflict unless each of `fields` is still in the head's schema, with the same type. With
  /// `exactly`, a struct must not have gained fields, nor anything have stopped being nullable.
  Status CheckFields(std::span<const file::Field> fields, bool exactly) const;

 private:
  /// `unbroken` says that the log has no gap before `next`.
  Status Step(const Snapshot& next, bool unbroken);
  Status NoteColumnRewrite(const FragmentEntry& before, const FragmentEntry& after, bool repack);
  void NoteMove(Relocation relocation);
  void NoteCompactions(std::vector<Relocation> compactions);

  Snapshot start_;
  Snapshot head_;
  FieldIds watched_;
  FieldIds dropped_;
  std::map<std::string, int64_t> restored_;
  std::set<int64_t> appended_;
  std::vector<Relocation> relocations_;
  std::set<int64_t> compacted_;
  int64_t appended_rows_ = 0;
  int64_t moved_rows_ = 0;
};

}  // namespace pennon::table
