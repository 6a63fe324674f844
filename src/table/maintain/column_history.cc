#include "table/maintain/column_history.h"

#include <algorithm>
#include <ranges>

#include "sql/column_path.h"
#include "table/commit/commit_note.h"
#include "table/commit/history.h"
#include "table/computed/stamp.h"

namespace pennon::table {
namespace {

std::string_view NameOfOperation(Operation operation) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"append", "delete", "overwrite", "create_index", "compact", "add_columns", "restore",
       "reserve_fragments", "update", "alter_columns", "update_config", "replace_data",
       "update_write_ahead_log", "clone", "add_bases"});
  if (operation == Operation::kUnknown) return "unknown";
  return kNames[static_cast<size_t>(operation) - static_cast<size_t>(Operation::kAppend)];
}

/// Adds the ids of the fields that `now` stores in another file than `before` did.
Status AddNewlyStored(const FragmentEntry& now, const FragmentEntry* before, FieldIds& written) {
  if (before != nullptr && before->bytes() == now.bytes()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, now.Parse());
  ARROW_ASSIGN_OR_RAISE(const Fragment old, before != nullptr ? before->Parse() : Fragment());
  for (const DataFile& file : fragment.files) {
    const auto same = std::ranges::find(old.files, file.path, &DataFile::path);
    for (const int32_t id : file.fields) {
      if (same == old.files.end() || std::ranges::count(same->fields, id) == 0) written.insert(id);
    }
  }
  return Status::OK();
}

/// The fragments whose files tell what a commit wrote. Without the version before it, those are
/// only the ones that it is known to have made.
Result<std::vector<FragmentEntry>> FragmentsToCompare(const Snapshot& version,
                                                      const Snapshot* before,
                                                      const Transaction& transaction) {
  constexpr uint32_t kAppendedFragments = 1;
  if (before != nullptr || version.version() == 1 ||
      transaction.operation == Operation::kOverwrite) {
    return version.manifest().fragments;
  }
  std::vector<FragmentEntry> appended;
  if (transaction.operation != Operation::kAppend) return appended;
  proto::Parser parser;
  for (const proto::Message& message : parser.Parse(transaction.body).Subs(kAppendedFragments)) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, Fragment::Parse(message.bytes()));
    appended.emplace_back(fragment);
  }
  return appended;
}

/// Lance logs a cast as it does new columns, and a drop as it does a rename.
std::string_view NameOfChange(const Snapshot& version, const Snapshot* before,
                              Operation operation) {
  if (version.version() == 1) return "create";
  if (before == nullptr) return NameOfOperation(operation);
  const bool lost_fields =
      !std::ranges::includes(IdsOf(version.schema().fields), IdsOf(before->schema().fields));
  if (lost_fields && operation == Operation::kProject) return "drop_columns";
  return NameOfOperation(lost_fields && operation == Operation::kMerge ? Operation::kProject
                                                                       : operation);
}

/// For a commit without a note. `before` is the version just before it, unless that is gone.
Result<std::vector<std::string>> ColumnsWrittenBy(const Snapshot& version, const Snapshot* before,
                                                  const Transaction& transaction) {
  constexpr std::array kWriters{
      Operation::kAppend, Operation::kOverwrite,       Operation::kMerge,  Operation::kRestore,
      Operation::kUpdate, Operation::kDataReplacement, Operation::kUnknown};
  std::vector<std::string> columns;
  if (std::ranges::count(kWriters, transaction.operation) == 0) return columns;
  const std::optional<FieldIds> assigned = AssignedBy(transaction, version.schema());
  FieldIds written = assigned.value_or(FieldIds());
  ARROW_ASSIGN_OR_RAISE(const auto fragments, FragmentsToCompare(version, before, transaction));
  for (const FragmentEntry& entry : fragments) {
    const FragmentEntry* old = before ? before->manifest().FindFragment(entry.id()) : nullptr;
    if (old != nullptr || !assigned) ARROW_RETURN_NOT_OK(AddNewlyStored(entry, old, written));
  }
  for (const file::Field& column : WithoutStamps(version.schema()).fields) {
    const auto is_written = [&](int32_t id) { return written.contains(id); };
    if (std::ranges::any_of(IdsOf({&column, 1}), is_written)) columns.push_back(column.name);
  }
  return columns;
}

Result<HistoryEntry> EntryFor(const Snapshot& version, const Snapshot* before) {
  ARROW_ASSIGN_OR_RAISE(const auto stored, version.ReadTransaction());
  const Transaction transaction = stored.value_or(Transaction());
  CommitNote note = CommitNote::Parse(transaction.properties);
  if (note.operation.empty()) {
    note.operation = NameOfChange(version, before, transaction.operation);
    ARROW_ASSIGN_OR_RAISE(note.columns, ColumnsWrittenBy(version, before, transaction));
  }
  return HistoryEntry{version.version(),         version.manifest().timestamp,
                      std::move(note.operation), std::move(note.columns),
                      std::move(note.transform), std::move(note.transform_version),
                      std::move(note.message)};
}

/// What the column that `later` calls `name` was called in `earlier`.
std::string NameBefore(const Snapshot& later, const std::string& name, const Snapshot& earlier,
                       const HistoryEntry& made_later) {
  const file::Field* field = file::FindByName(later.schema().fields, name);
  if (field == nullptr || made_later.operation == NameOfOperation(Operation::kOverwrite))
    return name;
  const auto& fields = earlier.schema().fields;
  const auto same = std::ranges::find(fields, field->id, &file::Field::id);
  return same == fields.end() ? name : same->name;
}

}  // namespace

Status ForEachVersionBack(const Snapshot& last, int64_t first, const StopCheck& stop,
                          const std::function<Status(const Snapshot&)>& visit) {
  ARROW_ASSIGN_OR_RAISE(const VersionList list, ListVersions(last.storage()));
  ARROW_RETURN_NOT_OK(visit(last));
  for (const int64_t number : std::views::reverse(list.versions)) {
    if (number >= last.version() || number < first) continue;
    ARROW_RETURN_NOT_OK(stop.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto version, last.AtIfPresent(number));
    if (version) ARROW_RETURN_NOT_OK(visit(*version));
  }
  return Status::OK();
}

Result<std::vector<HistoryEntry>> ReadHistory(const Snapshot& last,
                                              const std::optional<std::string>& column,
                                              const StopCheck& stop) {
  const auto& fields = last.schema().fields;
  if (column && file::FindByName(fields, *column) == nullptr) {
    return sql::UnknownColumn(*column, file::ToArrow(WithoutStamps(last.schema()).fields));
  }
  std::vector<HistoryEntry> entries;
  std::string name = column.value_or("");
  std::optional<Snapshot> later;
  const auto describe_later = [&](const Snapshot* earlier) {
    const bool adjacent = earlier != nullptr && earlier->version() + 1 == later->version();
    ARROW_ASSIGN_OR_RAISE(HistoryEntry entry, EntryFor(*later, adjacent ? earlier : nullptr));
    const bool wanted = !column || std::ranges::count(entry.columns, name) > 0;
    if (earlier != nullptr) name = NameBefore(*later, name, *earlier, entry);
    if (wanted) entries.push_back(std::move(entry));
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(ForEachVersionBack(last, 0, stop, [&](const Snapshot& version) {
    if (later) ARROW_RETURN_NOT_OK(describe_later(&version));
    later = version;
    return Status::OK();
  }));
  ARROW_RETURN_NOT_OK(describe_later(nullptr));
  std::ranges::reverse(entries);
  return entries;
}

}  // namespace pennon::table
