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

Status History::Step(const Snapshot& next) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<Transaction> transaction, next.ReadTransaction());
  if (transaction && !Disqualifying(transaction->operation).empty()) {
    return CommitConflict("another writer ", Disqualifying(transaction->operation), " in version ",
                          next.version());
  }
  const bool adjacent = next.version() == head_.version() + 1;
  // Ids get reused, so across a gap in the log only the name tells a field from its successor.
  const FieldsById now = ById(next.schema());
  for (const auto& [id, field] : ById(head_.schema())) {
    const auto found = now.find(id);
    if (found == now.end() || (!adjacent && found->second->name != field->name))
      dropped_.insert(id);
  }
  if (transaction && transaction->operation == Operation::kAppend && adjacent) {
    for (const FragmentEntry& fragment : next.manifest().fragments) {
      if (head_.manifest().FindFragment(fragment.id()) == nullptr) appended_.insert(fragment.id());
    }
  } else if (transaction && transaction->operation == Operation::kRewrite) {
    ARROW_RETURN_NOT_OK(FollowCompaction(transaction->body));
  }
  head_ = next;
  return Status::OK();
}

Status History::FollowCompaction(std::string_view rewrite) {
  proto::Parser parser;
  for (const proto::Message& group : parser.Parse(rewrite).Subs(3)) {
    const auto appended = [&](const proto::Message& fragment) {
      return IsAppended(fragment.Count(1));
    };
    if (!std::ranges::all_of(group.Subs(1), appended)) continue;
    for (const proto::Message& fragment : group.Subs(2)) {
      // An id of 0 was not chosen until the commit.
      if (fragment.Count(1) != 0) appended_.insert(fragment.Count(1));
    }
  }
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
