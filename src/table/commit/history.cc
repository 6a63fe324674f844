#include "table/commit/history.h"

#include <algorithm>
#include <unordered_map>

#include "base/task.h"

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

std::vector<FragmentEntry> FragmentsOnlyIn(const Snapshot& one, const Snapshot& other) {
  std::vector<FragmentEntry> only;
  std::ranges::set_difference(one.manifest().fragments, other.manifest().fragments,
                              std::back_inserter(only), {}, &FragmentEntry::id, &FragmentEntry::id);
  return only;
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

}  // namespace

Status History::AdvanceTo(const Snapshot& head) {
  if (head.version() < head_.version()) {
    return CommitConflict("the table was deleted and made anew meanwhile");
  }
  constexpr int kAhead = 8;
  TaskQueue<std::optional<Snapshot>> versions(kAhead, INT64_MAX);
  for (int64_t next = head_.version() + 1; next < head.version() || !versions.empty();) {
    if (next < head.version() && versions.HasRoom(0)) {
      versions.Push(Threads::kWaiting, 0,
                    [&, version = next++]() -> Result<std::optional<Snapshot>> {
                      Result<Snapshot> snapshot = head.At(version);
                      if (io::IsNotFound(snapshot.status())) return std::nullopt;
                      return snapshot;
                    });
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const std::optional<Snapshot> snapshot, versions.Pop());
    if (snapshot) ARROW_RETURN_NOT_OK(Step(*snapshot));
  }
  return head.version() > head_.version() ? Step(head) : Status::OK();
}

Status History::IncludeStart() {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Transaction> transaction, head_.ReadTransaction());
  ARROW_RETURN_NOT_OK(CheckHarmless(transaction, head_.version()));
  if (!transaction || transaction->operation != Operation::kRewrite) return Status::OK();
  std::vector<FragmentEntry> all = head_.manifest().fragments;
  return FollowCompaction(transaction->body, all);
}

Status History::Step(const Snapshot& next) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Transaction> transaction, next.ReadTransaction());
  ARROW_RETURN_NOT_OK(CheckHarmless(transaction, next.version()));
  const bool adjacent = next.version() == head_.version() + 1;
  // Ids get reused, so across a gap in the log only the name tells a field from its successor.
  const FieldsById now = ById(next.schema());
  for (const auto& [id, field] : ById(head_.schema())) {
    const auto found = now.find(id);
    if (found == now.end() || (!adjacent && found->second->name != field->name))
      dropped_.insert(id);
  }
  const Operation operation = transaction ? transaction->operation : Operation::kUnknown;
  std::vector<FragmentEntry> added = FragmentsOnlyIn(next, head_);
  if (operation == Operation::kRewrite) {
    ARROW_RETURN_NOT_OK(FollowCompaction(transaction->body, added));
  }
  const bool append = adjacent && operation == Operation::kAppend;
  for (const FragmentEntry& fragment : added) {
    if (append) appended_.insert(fragment.id());
    (append ? appended_rows_ : moved_rows_) += fragment.physical_rows();
  }
  if (!adjacent || !transaction || operation == Operation::kRewrite) {
    for (const FragmentEntry& gone : FragmentsOnlyIn(head_, next)) compacted_.insert(gone.id());
  }
  head_ = next;
  return Status::OK();
}

Status History::FollowCompaction(std::string_view rewrite, std::vector<FragmentEntry>& added) {
  // By their first files, since their ids may not have been chosen until the commit.
  std::map<std::string, FragmentEntry> unclaimed;
  for (const FragmentEntry& entry : added) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    if (!fragment.files.empty()) unclaimed.emplace(fragment.files[0].path, entry);
  }
  proto::Parser parser;
  for (const proto::Message& group : parser.Parse(rewrite).Subs(3)) {
    Compaction compaction;
    for (const proto::Message& message : group.Subs(1)) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, Fragment::Parse(message.bytes()));
      compaction.before.emplace_back(fragment);
    }
    const std::vector<proto::Message> made = group.Subs(2);
    for (const proto::Message& message : made) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, Fragment::Parse(message.bytes()));
      const auto found = unclaimed.extract(fragment.files.empty() ? "" : fragment.files[0].path);
      if (!found) break;
      compaction.after.push_back(found.mapped());
    }
    if (std::ranges::all_of(compaction.before,
                            [&](const auto& old) { return IsAppended(old.id()); })) {
      for (const FragmentEntry& entry : compaction.after) appended_.insert(entry.id());
    }
    if (compaction.after.size() == made.size()) compactions_.push_back(std::move(compaction));
  }
  added.clear();
  for (auto& [path, entry] : unclaimed) added.push_back(std::move(entry));
  return parser.Check("a compaction's transaction");
}

Status History::CheckFields(std::span<const file::Field> fields, bool exactly) const {
  const FieldsById now = ById(head_.schema());
  for (const file::Field& top : fields) {
    std::string_view change;
    top.ForEach([&](const file::Field& field) {
      const auto found = now.find(field.id);
      if (found == now.end() || WasDropped(field.id)) {
        change = "dropped or retyped";
      } else if (found->second->logical_type != field.logical_type ||
                 (exactly && found->second->children.size() != field.children.size())) {
        change = "retyped";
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
