#include "table/commit/history.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/task.h"
#include "table/commit/commit_note.h"

namespace pennon::table {
namespace {

using FieldsById = std::unordered_map<int32_t, const file::Field*>;

FieldsById ById(const file::Schema& schema) {
  FieldsById fields;
  for (const file::Field& top : schema.fields) {
    top.ForEach([&](const file::Field& field) { fields[field.id] = &field; });
  }
  return fields;
}

using Fragments = std::map<int64_t, FragmentEntry>;

/// Fields of the operations' messages.
enum OperationField : uint8_t {
  kRewriteGroups = 3,
  kGroupBefore = 1,
  kGroupAfter = 2,
  kUpdateAssignedFields = 6,
  kReplacementChangesData = 2,
};

Fragments FragmentsOf(const Snapshot& snapshot) {
  Fragments fragments;
  for (const FragmentEntry& entry : snapshot.manifest().fragments) {
    fragments.emplace_hint(fragments.end(), entry.id(), entry);
  }
  return fragments;
}

/// A copy that does not keep its whole manifest in memory.
Result<FragmentEntry> Detached(const FragmentEntry& entry) {
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  return FragmentEntry(fragment);
}

/// The groups of a compaction that made the fragments of `next`.
Result<std::vector<Relocation>> CompactionsOf(const std::optional<Transaction>& transaction,
                                              const Snapshot& next) {
  std::vector<Relocation> compactions;
  if (!transaction || transaction->operation != Operation::kRewrite) return compactions;
  // By their first files, since their ids may not have been chosen until the commit.
  std::map<std::string, FragmentEntry> by_file;
  for (const FragmentEntry& entry : next.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    if (!fragment.files.empty()) by_file.emplace(fragment.files[0].path, entry);
  }
  proto::Parser parser;
  for (const proto::Message& group : parser.Parse(transaction->body).Subs(kRewriteGroups)) {
    Relocation compaction;
    for (const proto::Message& message : group.Subs(kGroupBefore)) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, Fragment::Parse(message.bytes()));
      compaction.before.emplace_back(fragment);
    }
    const std::vector<proto::Message> made = group.Subs(kGroupAfter);
    for (const proto::Message& message : made) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, Fragment::Parse(message.bytes()));
      const auto found = by_file.find(fragment.files.empty() ? "" : fragment.files[0].path);
      if (found == by_file.end()) break;
      ARROW_ASSIGN_OR_RAISE(compaction.after.emplace_back(), Detached(found->second));
    }
    if (compaction.after.size() == made.size()) compactions.push_back(std::move(compaction));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a compaction's transaction"));
  return compactions;
}

bool IsRepack(const Transaction& transaction) {
  return transaction.operation == Operation::kDataReplacement &&
         proto::Parser().Parse(transaction.body).Optional<bool>(kReplacementChangesData) == false;
}

std::string_view Disqualifying(Operation operation) {
  switch (operation) {
    case Operation::kOverwrite:
      return "overwrote the table";
    case Operation::kRestore:
      return "restored an earlier version";
    case Operation::kUpdateMemWal:
      return "changed the table's write-ahead log";
    case Operation::kUnknown:
      return "did something that Pennon does not know";
    default:
      return "";
  }
}

Status CheckHarmless(const std::optional<Transaction>& transaction, int64_t version) {
  if (!transaction || Disqualifying(transaction->operation).empty()) return Status::OK();
  return CommitConflict("another writer ", Disqualifying(transaction->operation), " in version ",
                        version);
}

/// The versions after `start` and before `end`. A cleanup may have removed some of them.
Result<std::vector<int64_t>> VersionsBetween(const Snapshot& start, const Snapshot& end) {
  constexpr int64_t kWorthAListing = 64;
  if (const int64_t count = end.version() - start.version() - 1; count < kWorthAListing) {
    std::vector<int64_t> all(count);
    std::iota(all.begin(), all.end(), start.version() + 1);
    return all;
  }
  ARROW_ASSIGN_OR_RAISE(VersionList list, ListVersions(end.storage()));
  std::erase_if(list.versions, [&](int64_t version) {
    return version <= start.version() || version >= end.version();
  });
  return std::move(list.versions);
}

}  // namespace

// An update names the columns that it sets. An upsert names them all, and old writers name none.
std::optional<FieldIds> AssignedBy(const Transaction& transaction, const file::Schema& schema) {
  if (transaction.operation != Operation::kUpdate) return std::nullopt;
  proto::Parser parser;
  const auto ids = parser.Parse(transaction.body).Ints<int32_t>(kUpdateAssignedFields);
  FieldIds assigned(ids.begin(), ids.end());
  const auto is_assigned = [&](const file::Field& column) {
    return std::ranges::any_of(IdsOf({&column, 1}),
                               [&](int32_t id) { return assigned.contains(id); });
  };
  if (assigned.empty() || std::ranges::all_of(schema.fields, is_assigned)) return std::nullopt;
  return assigned;
}

Status History::AdvanceTo(const Snapshot& head) {
  if (head.version() < head_.version()) {
    return CommitConflict("the table was deleted and made anew meanwhile");
  }
  if (head.version() == head_.version()) return Status::OK();
  // Of a run of appends, the last manifest says all. So the others are not read.
  constexpr int kAtOnce = 8;
  const int64_t first = head_.version() + 1;
  ARROW_ASSIGN_OR_RAISE(std::vector<int64_t> versions, VersionsBetween(head_, head));
  versions.push_back(head.version());
  std::vector<Operation> operations(versions.size());
  const int64_t peeks = versions.size() > 1 ? std::ssize(versions) : 0;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, peeks, kAtOnce, [&](int64_t i) {
    return head.PeekOperation(versions[i]).Value(&operations[i]);
  }));
  const auto is_skipped = [&](size_t i) {
    const bool follows = versions[i] == (i > 0 ? versions[i - 1] + 1 : first);
    return follows && operations[i] == Operation::kAppend && versions[i + 1] == versions[i] + 1 &&
           operations[i + 1] == Operation::kAppend;
  };
  TaskQueue<std::optional<Snapshot>> snapshots(kAtOnce, INT64_MAX);
  std::set<int64_t> skipped;
  const auto step = [&](const Snapshot& next) {
    int64_t missing = head_.version() + 1;
    while (skipped.contains(missing)) ++missing;
    return Step(next, missing == next.version());
  };
  for (size_t i = 0; i + 1 < versions.size() || !snapshots.empty();) {
    if (i + 1 < versions.size() && is_skipped(i)) {
      skipped.insert(versions[i++]);
    } else if (i + 1 < versions.size() && snapshots.HasRoom(0)) {
      snapshots.Push(Threads::kWaiting, 0,
                     [&, version = versions[i++]] { return head.AtIfPresent(version); });
    } else {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Snapshot> snapshot, snapshots.Pop());
      if (snapshot) ARROW_RETURN_NOT_OK(step(*snapshot));
    }
  }
  return step(head);
}

Status History::IncludeStart() {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Transaction> transaction, head_.ReadTransaction());
  ARROW_RETURN_NOT_OK(CheckHarmless(transaction, head_.version()));
  ARROW_ASSIGN_OR_RAISE(auto compactions, CompactionsOf(transaction, head_));
  NoteCompactions(std::move(compactions));
  return Status::OK();
}

Status History::Step(const Snapshot& next, bool unbroken) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Transaction> transaction, next.ReadTransaction());
  ARROW_RETURN_NOT_OK(CheckHarmless(transaction, next.version()));
  // Ids get reused, so across a gap in the log only the name tells a field from its successor.
  const FieldsById fields = ById(next.schema());
  for (const auto& [id, field] : ById(head_.schema())) {
    const auto found = fields.find(id);
    if (found == fields.end() || (!unbroken && found->second->name != field->name)) {
      dropped_.insert(id);
    }
  }
  const bool known = unbroken && transaction;
  const CommitNote note = transaction ? CommitNote::Parse(transaction->properties) : CommitNote();
  for (const std::string& column : note.columns) {
    if (note.restored_version > 0) restored_[column] = note.restored_version;
  }

  // A compaction is the last thing that happened, so the rest shows in the state before it.
  ARROW_ASSIGN_OR_RAISE(auto compactions, CompactionsOf(transaction, next));
  Fragments now = FragmentsOf(next);
  for (const Relocation& compaction : compactions) {
    for (const FragmentEntry& entry : compaction.after) now.erase(entry.id());
    for (const FragmentEntry& entry : compaction.before) now[entry.id()] = entry;
  }
  Relocation move{.kind = Relocation::Kind::kRowMove};
  for (const FragmentEntry& old : head_.manifest().fragments) {
    const auto same = now.extract(old.id());
    if (!same) {
      if (!known || transaction->operation == Operation::kRewrite) compacted_.insert(old.id());
      move.before.push_back(old);
    } else if (same.mapped().bytes() != old.bytes()) {
      ARROW_RETURN_NOT_OK(NoteColumnRewrite(old, same.mapped(), known && IsRepack(*transaction)));
      if (old.live_rows() && old.live_rows() == same.mapped().live_rows()) continue;
      move.before.push_back(old);
      ARROW_ASSIGN_OR_RAISE(move.remainders[old.id()], Detached(same.mapped()));
    }
  }
  for (const auto& [id, added] : now) {
    if (move.before.empty()) appended_.insert(id);
    (move.before.empty() ? appended_rows_ : moved_rows_) += added.physical_rows();
    ARROW_ASSIGN_OR_RAISE(move.after.emplace_back(), Detached(added));
  }
  // In a gap, even appended rows may have been edited since.
  if (!watched_.empty() && !move.after.empty() && (!move.before.empty() || !known)) {
    for (FragmentEntry& old : move.before) ARROW_RETURN_NOT_OK(Detached(old).Value(&old));
    if (known) move.assigned = AssignedBy(*transaction, next.schema());
    NoteMove(std::move(move));
  }
  NoteCompactions(std::move(compactions));
  head_ = next;
  return Status::OK();
}

Status History::NoteColumnRewrite(const FragmentEntry& before, const FragmentEntry& after,
                                  bool repack) {
  if (watched_.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Fragment old, before.Parse());
  ARROW_ASSIGN_OR_RAISE(const Fragment now, after.Parse());
  if (old.Signature(watched_) == now.Signature(watched_)) return Status::OK();
  relocations_.push_back({repack ? Relocation::Kind::kRepack : Relocation::Kind::kColumnRewrite,
                          {FragmentEntry(old)},
                          {FragmentEntry(now)}});
  return Status::OK();
}

void History::NoteMove(Relocation relocation) {
  for (const FragmentEntry& old : relocation.before) {
    if (IsAppended(old.id())) relocation.appended.push_back(old.id());
  }
  relocations_.push_back(std::move(relocation));
}

void History::NoteCompactions(std::vector<Relocation> compactions) {
  for (Relocation& compaction : compactions) {
    for (const FragmentEntry& old : compaction.before) compacted_.insert(old.id());
    if (std::ranges::all_of(compaction.before,
                            [&](const auto& old) { return IsAppended(old.id()); })) {
      for (const FragmentEntry& entry : compaction.after) appended_.insert(entry.id());
    }
    NoteMove(std::move(compaction));
  }
}

std::optional<int64_t> History::RestoredFrom(const std::string& column) const {
  const auto found = restored_.find(column);
  return found == restored_.end() ? std::nullopt : std::optional(found->second);
}

void History::ForgetAppends() {
  appended_.clear();
  for (Relocation& relocation : relocations_) relocation.appended.clear();
}

Status History::CheckFields(std::span<const file::Field> fields, bool exactly) const {
  const FieldsById now = ById(head_.schema());
  for (const file::Field& top : fields) {
    std::string_view change;
    top.ForEach([&](const file::Field& field) {
      const auto found = now.find(field.id);
      if (found == now.end() || dropped_.contains(field.id)) {
        change = "dropped or retyped";
      } else if (found->second->logical_type != field.logical_type) {
        change = "retyped";
      } else if (exactly && found->second->children.size() != field.children.size()) {
        change = "changed the fields of";
      } else if (exactly && field.nullable && !found->second->nullable) {
        change = "forbade nulls in";
      }
    });
    if (!change.empty())
      return CommitConflict("another writer ", change, " column '", top.name, "'");
  }
  return Status::OK();
}

}  // namespace pennon::table
