#include "table/maintain/continuity.h"

#include <algorithm>

#include "table/computed/checked_columns.h"
#include "table/maintain/column_history.h"

namespace pennon::table {
namespace {

const file::Field* WithSameFields(const Snapshot& version, const file::Field& column) {
  const auto& fields = version.schema().fields;
  const auto found = std::ranges::find(fields, column.id, &file::Field::id);
  const bool same = found != fields.end() && SpellType(*found) == SpellType(column) &&
                    IdsOf({&*found, 1}) == IdsOf({&column, 1});
  return same ? &*found : nullptr;
}

/// No id up to this one was given out between the two versions, since a new id is above all that
/// the schema and the data files list.
Result<int32_t> HighestLastingId(const Snapshot& earlier, const Snapshot& later) {
  int32_t highest = -1;
  for (const file::Field& column : later.schema().fields) {
    const file::Field* then = WithSameFields(earlier, column);
    if (then != nullptr && then->name == column.name) highest = std::max(highest, column.id);
  }
  for (const FragmentEntry& entry : later.manifest().fragments) {
    const FragmentEntry* old = earlier.manifest().FindFragment(entry.id());
    if (old == nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(const Fragment then, old->Parse());
    ARROW_ASSIGN_OR_RAISE(const Fragment now, entry.Parse());
    for (const DataFile& file : now.files) {
      if (std::ranges::count(then.files, file.path, &DataFile::path) == 0) continue;
      for (const int32_t id : file.fields) highest = std::max(highest, id);
    }
  }
  return highest;
}

Status StepBack(const Snapshot& later, const Snapshot& earlier, Continuity& continuity) {
  const bool adjacent = earlier.version() + 1 == later.version();
  ARROW_ASSIGN_OR_RAISE(const auto transaction, later.ReadTransaction());
  const Operation operation = transaction ? transaction->operation : Operation::kUnknown;
  continuity.overwritten |= operation == Operation::kOverwrite;
  continuity.has_gaps |= !adjacent || !transaction;
  ARROW_ASSIGN_OR_RAISE(const int32_t lasting,
                        adjacent ? INT32_MAX : HighestLastingId(earlier, later));
  for (const file::Field& column : later.schema().fields) {
    const file::Field* then = continuity.overwritten ? nullptr : WithSameFields(earlier, column);
    if (then != nullptr && (then->name == column.name || column.id <= lasting)) continue;
    if (continuity.columns.erase(column.id) > 0 && then != nullptr)
      continuity.uncertain.insert(column.id);
  }
  if (!adjacent || operation != Operation::kAppend) return Status::OK();
  for (const FragmentEntry& entry : later.manifest().fragments) {
    if (earlier.manifest().FindFragment(entry.id()) == nullptr) {
      continuity.appended_fragments.insert(entry.id());
    }
  }
  return Status::OK();
}

}  // namespace

Result<Continuity> Continuity::Between(const Snapshot& old, const Snapshot& head,
                                       const StopCheck& stop) {
  return Along(std::array{head, old}, stop);
}

Result<Continuity> Continuity::Along(std::span<const Snapshot> path, const StopCheck& stop) {
  Continuity continuity;
  for (const file::Field& column : path[0].schema().fields) continuity.columns.insert(column.id);
  Snapshot later = path[0];
  const auto step = [&](const Snapshot& version) {
    // A branch's first version is the same as the one that it started from.
    if (version.version() < later.version()) {
      ARROW_RETURN_NOT_OK(StepBack(later, version, continuity));
    }
    later = version;
    return Status::OK();
  };
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    ARROW_RETURN_NOT_OK(ForEachVersionBack(path[i], path[i + 1].version(), stop, step));
  }
  // The fragments of an overwrite are numbered from 0 again.
  if (continuity.overwritten) continuity.appended_fragments.clear();
  return continuity;
}

Status FollowRenamedFields(const file::Field& now, file::Field& then, const FieldIds& same) {
  for (file::Field& child : then.children) {
    const auto twin = std::ranges::find(now.children, child.id, &file::Field::id);
    if (twin == now.children.end() || !same.contains(child.id)) continue;
    child.name = twin->name;
    ARROW_RETURN_NOT_OK(FollowRenamedFields(*twin, child, same));
  }
  return then.children.empty() ? Status::OK() : then.UpdateType();
}

}  // namespace pennon::table
