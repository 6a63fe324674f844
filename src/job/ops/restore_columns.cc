// A fragment that still stands just gets its old files back. The old values of the rows that have
// moved since are merged into the table, in the same commit. So are all values of a column whose
// old files no longer fit it, or belong to another branch, which may be deleted.

#include "job/ops/restore_columns.h"

#include <arrow/record_batch.h>

#include "file/key_marks.h"
#include "job/ops/merge/merge.h"
#include "job/ops/old_values.h"
#include "job/state/job_record.h"
#include "table/computed/adoption.h"
#include "table/computed/bound_definition.h"
#include "table/computed/pipeline.h"
#include "table/maintain/fork.h"
#include "table/read/read_ahead.h"
#include "table/read/scan.h"
#include "table/refs.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

/// Whether `now` forbids a null anywhere that `then` allows one. They have the same fields.
bool IsStricter(const file::Field& now, const file::Field& then) {
  return (then.nullable && !now.nullable) ||
         !std::ranges::equal(now.children, then.children, std::not_fn(IsStricter));
}

RowSet RowsIn(const std::map<int64_t, RowSet>& rows, const table::FragmentEntry& fragment) {
  return rows.contains(fragment.id()) ? rows.at(fragment.id()) : RowSet();
}

class ColumnRestorer {
 public:
  ColumnRestorer(table::Snapshot head, table::Snapshot old, const StopCheck& stop)
      : head_(std::move(head)), old_(std::move(old)), stop_(stop) {}

  Result<Outcome> Run(const std::vector<std::string>& columns, const std::vector<std::string>& on) {
    if (columns.empty()) return Status::Invalid("there is no column to restore");
    ARROW_RETURN_NOT_OK(head_.CheckWritable());
    if (old_.manifest().branch != head_.manifest().branch) return BringOver(columns, on);
    ARROW_ASSIGN_OR_RAISE(continuity_, table::Continuity::Between(old_, head_, stop_));
    ARROW_ASSIGN_OR_RAISE(const bool rows_moved, FindStandingFragments());
    return Restore(columns, on, rows_moved);
  }

 private:
  Result<Outcome> BringOver(const std::vector<std::string>& columns,
                            const std::vector<std::string>& on) {
    ARROW_ASSIGN_OR_RAISE(fork_, table::Fork::Between(old_, head_, stop_));
    old_ = fork_->other;
    continuity_ = {.appended_fragments = fork_->appended_here};
    ARROW_ASSIGN_OR_RAISE(const bool rows_moved, FindStandingFragments());
    for (const std::string& name : columns) ARROW_RETURN_NOT_OK(CheckNoClash(name));
    for (const std::string& key : on) ARROW_RETURN_NOT_OK(CheckKey(key));
    if (rows_moved) ARROW_RETURN_NOT_OK(ChooseKeys(on));
    const table::Snapshot before = head_;
    ARROW_ASSIGN_OR_RAISE(head_, table::AdoptColumns(head_, old_, columns));
    Result<Outcome> outcome = Restore(columns, on, rows_moved);
    if (outcome.ok() || KindOf(outcome.status()) == ErrorKind::kCommitUnknown) return outcome;
    if (table::UndoAdoption(before, head_).ok()) return outcome;
    return In(outcome.status(), "version ", head_.version(), " has added the columns as nulls");
  }

  Result<Outcome> Restore(const std::vector<std::string>& columns,
                          const std::vector<std::string>& on, bool rows_moved) {
    ARROW_RETURN_NOT_OK(FindColumns(columns));
    for (const std::string& key : on) ARROW_RETURN_NOT_OK(CheckKey(key));
    ARROW_RETURN_NOT_OK(table::CheckIndicesAllowRewrite(head_.manifest(), table::IdsOf(targets_)));
    const table::CommitNote note{.operation = "restore_columns",
                                 .columns = columns,
                                 .message = "from " + OldVersion(),
                                 .restored_version = fork_ ? 0 : old_.version()};
    const bool files_fit = std::ranges::all_of(targets_, [&](const file::Field& column) {
      return continuity_.columns.contains(column.id) ? !IsStricter(column, *OldField(column))
                                                     : OldField(column) == nullptr;
    });
    if (!rows_moved && files_fit) return CommitStanding(note);
    if (!files_fit) copied_ = std::exchange(standing_, {});
    by_address_ = !rows_moved;
    ARROW_ASSIGN_OR_RAISE(const auto keys, rows_moved
                                               ? ChooseKeys(on)
                                               : std::vector{std::string(table::kRowAddress)});
    return In(MergeOldValues(keys, note), "restoring ", OldVersion(), " by ", Spell(keys));
  }

  std::string OldVersion() const {
    const std::string number = "version " + std::to_string(old_.version());
    const table::Branch branch{.name = old_.manifest().branch};
    return fork_ ? number + " of the branch '" + branch.label() + "'" : number;
  }

  /// The field of the old version that a column of the head stands for, or null.
  const file::Field* OldField(const file::Field& column) const {
    const auto& fields = old_.schema().fields;
    if (!continuity_.columns.contains(column.id)) return file::FindByName(fields, column.name);
    return &*std::ranges::find(fields, column.id, &file::Field::id);
  }

  Status CheckNoClash(const std::string& name) const {
    if (!fork_ || !fork_->clashing_names.contains(name)) return Status::OK();
    return Status::Invalid("since a rename, '", name, "' is another column here than in ",
                           OldVersion(), ". Rename one of the two");
  }

  Status CheckHasOldField(const file::Field& column) const {
    ARROW_RETURN_NOT_OK(CheckNoClash(column.name));
    if (continuity_.uncertain.contains(column.id)) {
      return Status::Invalid("a cleanup has removed the versions that would show which column '",
                             column.name, "' was in version ", old_.version(),
                             ". If it was renamed, give it its old name for the restore");
    }
    if (OldField(column) != nullptr) return Status::OK();
    return Status::Invalid(OldVersion(), " has no column '", column.name, "'");
  }

  Status FindColumns(const std::vector<std::string>& columns) {
    for (const std::string& name : columns) {
      if (file::FindByName(head_.schema().fields, name) ||
          !file::FindByName(old_.schema().fields, name))
        continue;
      return Status::Invalid("the table no longer has a column '", name,
                             "'. If it was dropped, add it again as nulls, and then restore it");
    }
    ARROW_ASSIGN_OR_RAISE(targets_, table::ExistingFields(head_.schema(), columns));
    for (const file::Field& column : targets_) ARROW_RETURN_NOT_OK(CheckHasOldField(column));
    ARROW_ASSIGN_OR_RAISE(const auto definitions, table::ReadDefinitions(head_.manifest()));
    for (const table::Definition& definition : definitions) {
      const auto named =
          std::ranges::count_if(columns, std::bind_front(&table::Definition::Writes, &definition));
      if (named == 0) continue;
      if (named < std::ssize(definition.columns)) {
        return Status::Invalid(Spell(definition.columns),
                               " are computed together, so they must be restored together");
      }
      const file::Field* stamp = file::FindByName(head_.schema().fields, definition.stamp);
      if (stamp != nullptr) targets_.push_back(*stamp);
    }
    return Status::OK();
  }

  Status CheckKey(const std::string& key) const {
    const file::Field* column = file::FindByName(head_.schema().fields, key);
    if (column != nullptr && !file::FindByName(targets_, key)) return CheckHasOldField(*column);
    return Status::Invalid("the key '", key,
                           "' must be a column, and none of those that are restored");
  }

  /// Stable ids come first, since a row's key may have changed.
  Result<std::vector<std::string>> ChooseKeys(std::vector<std::string> on) const {
    if (head_.manifest().stable_row_ids() && !continuity_.overwritten && !fork_) {
      return std::vector{std::string(table::kRowId)};
    }
    if (!on.empty()) return on;
    for (const file::Field& column : head_.schema().fields) {
      if (!file::IsPrimaryKey(column)) continue;
      ARROW_RETURN_NOT_OK(CheckKey(on.emplace_back(column.name)));
    }
    if (!on.empty()) return on;
    if (fork_) {
      return Status::Invalid("rows may have moved since the branches parted. Name a key that ",
                             "finds them, with on=");
    }
    return Status::Invalid(
        continuity_.overwritten
            ? "the table was overwritten after version "
            : "the table has no stable row ids, and rows may have moved since version ",
        old_.version(), ". Name a key that finds its rows, with on=");
  }

  Result<Outcome> MergeOldValues(const std::vector<std::string>& keys,
                                 const table::CommitNote& note) {
    ARROW_ASSIGN_OR_RAISE(const auto source, ReadMovedRows(keys));
    const MergeOptions options{.job = {.on = keys,
                                       .overwrite = true,
                                       .blobs = {.allow_external_blob_outside_bases = true}},
                               .commit_message = note.message};
    MergePurpose purpose{{.operation = note.operation, .restored_version = note.restored_version},
                         {.amend = std::bind_front(&ColumnRestorer::Amend, this)},
                         stop_,
                         continuity_.appended_fragments};
    for (const auto& [id, rows] : standing_) purpose.unique_outside->insert(id);
    ARROW_ASSIGN_OR_RAISE(Outcome outcome, Merge(head_, *source, options, purpose));
    outcome.result.rows_updated += rows_;
    if (fork_) outcome.result.rows_unmatched += rows_left_out_;
    return outcome;
  }

  /// Says whether any row of the old version may be somewhere else now.
  Result<bool> FindStandingFragments() {
    table::PrefetchDeletions(old_.storage(), old_.manifest().fragments, stop_);
    table::PrefetchDeletions(head_.storage(), head_.manifest().fragments, stop_);
    bool has_others = false;
    for (const table::FragmentEntry& entry : head_.manifest().fragments) {
      const table::FragmentEntry* then = old_.manifest().FindFragment(entry.id());
      ARROW_ASSIGN_OR_RAISE(const bool stands, then == nullptr || continuity_.overwritten
                                                   ? false
                                                   : Stands(*then, entry));
      has_others |= !stands && !continuity_.appended_fragments.contains(entry.id());
    }
    bool has_strays = false;
    bool had_others = false;
    for (const table::FragmentEntry& entry : old_.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(old_.storage(), entry));
      if (live == RowsIn(standing_, entry).size() || IsAppendedThere(entry)) continue;
      has_strays = true;
      had_others |= !standing_.contains(entry.id());
    }
    return (has_others && has_strays) || (had_others && other_branch_deleted_);
  }

  bool IsAppendedThere(const table::FragmentEntry& old) const {
    return fork_ && fork_->appended_there.contains(old.id());
  }

  /// If so, it notes the rows that are live in both.
  Result<bool> Stands(const table::FragmentEntry& then, const table::FragmentEntry& now) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment before, then.Parse());
    ARROW_ASSIGN_OR_RAISE(const table::Fragment after, now.Parse());
    const bool shares_file = std::ranges::any_of(before.files, [&](const table::DataFile& file) {
      return std::ranges::count(after.files, file.path, &table::DataFile::path) > 0;
    });
    const bool id_tells = fork_ ? now.id() <= fork_->last_shared_fragment : !continuity_.has_gaps;
    if (before.physical_rows != after.physical_rows || !(id_tells || shares_file)) return false;
    ARROW_ASSIGN_OR_RAISE(const auto deleted_then, table::ReadDeletions(old_.storage(), before));
    ARROW_ASSIGN_OR_RAISE(const auto deleted_now, table::ReadDeletions(head_.storage(), after));
    if (!deleted_then->Minus(*deleted_now).empty()) {
      if (!fork_) return false;
      other_branch_deleted_ = true;
    }
    standing_[now.id()] = deleted_now->Complement({0, after.physical_rows}).Minus(*deleted_then);
    return true;
  }

  /// The rows of old fragments that the merge gets values from.
  Result<std::vector<OldRows>> RowsToMerge() {
    std::vector<OldRows> all;
    for (const table::FragmentEntry& entry : old_.manifest().fragments) {
      const RowSet copied = RowsIn(copied_, entry);
      if (!copied.empty())
        all.push_back({entry, copied, head_.manifest().FindFragment(entry.id())});
      if (by_address_ || IsAppendedThere(entry)) {
        ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(old_.storage(), entry));
        rows_left_out_ += live - copied.size();
        continue;
      }
      const RowSet others = RowsIn(standing_, entry).Complement({0, entry.physical_rows()});
      all.push_back({entry, others.Minus(copied)});
    }
    return all;
  }

  /// The keys and the old values of the rows that are not where they were, under today's names.
  Result<std::shared_ptr<arrow::RecordBatchReader>> ReadMovedRows(std::span<const std::string> on) {
    std::vector<sql::ColumnPath> paths;
    arrow::FieldVector nulls;
    std::vector<std::string> names(on.begin(), on.end());
    for (const std::string& key : on) {
      const file::Field* column = file::FindByName(head_.schema().fields, key);
      const file::Field* then = column != nullptr ? OldField(*column) : nullptr;
      paths.push_back({then != nullptr ? then->name : key});
    }
    file::Schema old_schema = old_.schema();
    for (const file::Field& column : targets_) {
      const file::Field* then = OldField(column);
      if (then == nullptr) nulls.push_back(column.ToArrow());
      if (then == nullptr) continue;
      paths.push_back({then->name});
      names.push_back(column.name);
      if (then->id != column.id || continuity_.overwritten || fork_) continue;
      ARROW_RETURN_NOT_OK(table::FollowRenamedFields(
          column, old_schema.fields[then - old_.schema().fields.data()], table::IdsOf({then, 1})));
    }
    // Only the blobs of format 2.2 can be referred to. The older ones are written from their bytes.
    const auto blobs = old_.manifest().file_version == file::Version::k2_2 ? file::BlobForm::kValues
                                                                           : file::BlobForm::kBytes;
    table::ScanPlan plan{.storage = old_.storage(), .stop = stop_};
    ARROW_ASSIGN_OR_RAISE(plan.projection, table::Projection::Nested(old_schema, paths, blobs));
    ARROW_ASSIGN_OR_RAISE(const auto renamed, plan.projection.schema()->WithNames(names));
    arrow::FieldVector fields = renamed->fields();
    fields.insert(fields.end(), nulls.begin(), nulls.end());
    ARROW_ASSIGN_OR_RAISE(auto rows, RowsToMerge());
    return ReadOldValues(std::move(plan), std::move(rows), arrow::schema(std::move(fields)), head_,
                         on);
  }

  /// Gives the standing fragments their old files, and the columns their old definitions.
  Status Amend(const table::Snapshot& head, table::Update& update) {
    ARROW_RETURN_NOT_OK(history_.AdvanceTo(head));
    ARROW_RETURN_NOT_OK(history_.CheckFields(targets_, true));
    if (history_.moved_rows() > 0 || !history_.relocations().empty()) {
      return CommitConflict("another writer moved rows meanwhile; restore the columns again");
    }
    ARROW_ASSIGN_OR_RAISE(const auto still_there, old_.AtIfPresent(old_.version()));
    if (!still_there) return CommitConflict("a cleanup has removed version ", old_.version());
    const table::FieldIds all = table::IdsOf(targets_);
    table::FieldIds held;
    for (const file::Field& column : targets_) {
      if (continuity_.columns.contains(column.id)) held.merge(table::IdsOf({&column, 1}));
    }
    rows_ = 0;
    for (const auto& [id, rows] : standing_) {
      const table::FragmentEntry* entry = head.manifest().FindFragment(id);
      if (entry == nullptr) continue;
      ARROW_ASSIGN_OR_RAISE(const table::Fragment now, entry->Parse());
      ARROW_ASSIGN_OR_RAISE(table::Fragment then, old_.manifest().FindFragment(id)->Parse());
      table::FieldIds others;
      for (const table::DataFile& file : then.files) {
        std::ranges::copy_if(file.fields, std::inserter(others, others.end()),
                             [&](int32_t field) { return !held.contains(field); });
      }
      then.Retire(others, held);
      if (then.Signature(all) == now.Signature(all)) continue;
      ARROW_RETURN_NOT_OK(update.Rewrite(head, id, all, then.files, rows));
      rows_ += rows.size();
    }
    return RestoreDefinitions(head, update);
  }

  Status RestoreDefinitions(const table::Snapshot& head, table::Update& update) const {
    ARROW_ASSIGN_OR_RAISE(table::Definitions now, table::ReadDefinitions(head.manifest()));
    ARROW_ASSIGN_OR_RAISE(table::Definitions then, table::ReadDefinitions(old_.manifest()));
    file::Metadata new_names;
    for (const file::Field& column : head_.schema().fields) {
      const file::Field* old = OldField(column);
      if (old != nullptr && old->name != column.name) new_names[old->name] = column.name;
    }
    table::Definitions restored;
    for (table::Definition& definition : then) {
      ARROW_RETURN_NOT_OK(definition.Rename(new_names, table::NamesOf(old_.schema())));
      const table::Definition* present = table::FindDefinition(now, definition.name());
      if (!file::FindByName(targets_, definition.name()) || present == nullptr ||
          present->columns != definition.columns || present->stamp != definition.stamp) {
        continue;
      }
      if (fork_) {
        definition.seals = {};
        for (table::Definition::Column& column : definition.recorded_columns) column.id = -1;
      }
      table::NoteDoubt(head.schema(), definition);
      ARROW_RETURN_NOT_OK(table::PutDefinition(definition, head.schema(), now));
      restored.push_back(std::move(definition));
    }
    if (restored.empty()) return Status::OK();
    table::Manifest next = head.manifest();
    table::WriteDefinitions(now, next);
    for (const table::Definition& definition : restored) {
      Status status = table::BoundDefinition::Make(definition, head.schema()).status();
      if (status.ok()) status = table::ArrangeStages(next, {}).status();
      if (status.ok()) continue;
      return Status::Invalid("the definition that '", definition.name(), "' had in ", OldVersion(),
                             " no longer works (", status.message(),
                             "). To restore only its values, undeclare it first");
    }
    if (next.table_metadata != head.manifest().table_metadata) {
      update.table_metadata = std::move(next.table_metadata);
    }
    return Status::OK();
  }

  Result<Outcome> CommitStanding(const table::CommitNote& note) {
    const Stopwatch watch;
    JobResult result;
    const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
      table::Update update;
      ARROW_RETURN_NOT_OK(Amend(head, update));
      result = {.rows_updated = rows_, .fragments_written = std::ssize(update.rewritten)};
      if (update.empty()) return std::nullopt;
      ARROW_ASSIGN_OR_RAISE(table::Change change, update.ToChange(head, result.indices_pruned));
      change.properties = note.ToProperties();
      return change;
    };
    io::UncommittedFiles none;
    ARROW_ASSIGN_OR_RAISE(table::Snapshot made, table::Commit(head_, derive, none, stop_));
    result.version = made.version();
    result.seconds.total = watch.Elapsed();
    return Outcome{std::move(result), std::move(made)};
  }

  table::Snapshot head_;
  table::Snapshot old_;
  const StopCheck& stop_;
  table::History history_{head_};
  table::Continuity continuity_;
  /// Set if the old version is on another branch.
  std::optional<table::Fork> fork_;
  /// Whether a standing fragment has a live row that the other branch deleted, or moved.
  bool other_branch_deleted_ = false;
  /// The head's columns that are restored, and then their stamps.
  std::vector<file::Field> targets_;
  /// The live rows of the fragments that are the same ones in both versions.
  std::map<int64_t, RowSet> standing_;
  /// The same rows, if their old files do not fit. Their values are then merged too.
  std::map<int64_t, RowSet> copied_;
  bool by_address_ = false;
  /// The old rows that the merge is not given, since the head cannot have them.
  int64_t rows_left_out_ = 0;
  /// Those of the standing rows whose fragments get other files.
  int64_t rows_ = 0;
};

}  // namespace

Result<Outcome> RestoreColumns(const table::Snapshot& head, const table::Snapshot& old,
                               const std::vector<std::string>& columns,
                               const std::vector<std::string>& on, const StopCheck& stop) {
  return ColumnRestorer(head, old, stop).Run(columns, on);
}

}  // namespace pennon::job
