#include "table/commit/row_changes.h"

#include <algorithm>

#include "table/format/row_sequences.h"

namespace pennon::table {
namespace {

Result<int64_t> TakeFragmentId(Manifest& next) {
  if (next.max_fragment_id >= INT32_MAX)
    return Status::Invalid("the table has no fragment ids left");
  return ++next.max_fragment_id;
}

/// Lists the fragments in `body` as they are, and in `next` with their ids and their rows' ids.
Status AddFragments(std::span<const Fragment> fragments, Manifest& next, proto::Writer& body) {
  for (Fragment fragment : fragments) {
    body.Sub(1, fragment.Serialize());
    ARROW_ASSIGN_OR_RAISE(fragment.id, TakeFragmentId(next));
    if (next.stable_row_ids()) {
      const int64_t rows = fragment.physical_rows;
      fragment.row_ids = {.bytes = RowSequence::Ids().Append(next.next_row_id, rows).Serialize()};
      fragment.created_at = {
          .bytes = RowSequence::Versions().Append(next.version + 1, rows).Serialize()};
      fragment.updated_at = fragment.created_at;
      next.next_row_id += rows;
    }
    next.fragments.emplace_back(fragment);
  }
  return Status::OK();
}

}  // namespace

Result<Change> Append(const Snapshot& head, std::span<const Fragment> fragments) {
  Manifest next = head.manifest();
  proto::Writer body;
  ARROW_RETURN_NOT_OK(AddFragments(fragments, next, body));
  return Change{std::move(next), Operation::kAppend, body.Finish()};
}

Result<Change> Overwrite(const Snapshot& head, const NewTable& table,
                         std::span<const Fragment> fragments) {
  Manifest next = head.manifest();
  next.schema = table.schema;
  next.file_version = table.file_version;
  next.fragments.clear();
  next.indices.clear();
  if (head.version() == 0 && table.stable_row_ids) next.EnableStableRowIds();
  proto::Writer body;
  ARROW_RETURN_NOT_OK(AddFragments(fragments, next, body));
  next.schema.Serialize(body, 2, 3);
  if (head.version() == 0) next.bases = table.bases;
  for (const BasePath& base : table.bases) body.Sub(5, base.Serialize());
  return Change{std::move(next), Operation::kOverwrite, body.Finish()};
}

Result<Change> Delete(const Snapshot& head, std::span<const Fragment> changed,
                      const std::set<int64_t>& emptied, std::string_view predicate) {
  Manifest next = head.manifest();
  proto::Writer body;
  for (const Fragment& fragment : changed) {
    FragmentEntry& entry =
        *std::ranges::lower_bound(next.fragments, fragment.id, {}, &FragmentEntry::id);
    entry = FragmentEntry(fragment);
    body.Sub(1, entry.bytes());
  }
  std::erase_if(next.fragments,
                [&](const FragmentEntry& entry) { return emptied.contains(entry.id()); });
  return Change{std::move(next), Operation::kDelete,
                body.Ints(2, emptied).Text(3, predicate).Finish()};
}

// Lance reserves the new ids in a commit of their own, because it remaps indices in between. We
// do not, so they can be taken here.
Result<Change> Rewrite(const Snapshot& head, std::span<const RewriteGroup> groups,
                       LostCoverage& lost) {
  Manifest next = head.manifest();
  ARROW_ASSIGN_OR_RAISE(auto coverage, IndexCoverage(head.storage(), next));
  proto::Writer body;
  std::set<int64_t> replaced;
  for (const RewriteGroup& group : groups) {
    proto::Writer stored;
    RowSet before;
    RowSet after;
    for (const FragmentEntry& entry : group.before) {
      stored.Sub(1, entry.bytes());
      before.Add(entry.id());
      replaced.insert(entry.id());
    }
    for (Fragment fragment : group.after) {
      ARROW_ASSIGN_OR_RAISE(fragment.id, TakeFragmentId(next));
      stored.Sub(2, next.fragments.emplace_back(fragment).bytes());
      after.Add(fragment.id);
    }
    body.Sub(3, stored);
    // An index of addresses cannot follow the rows. It keeps ids that match nothing any more.
    for (size_t i = 0; i < coverage.size(); ++i) {
      if (!coverage[i] || !before.Minus(*coverage[i]).empty()) continue;
      if (!SurvivesCompaction(next, next.indices[i])) {
        lost[next.indices[i].name] += before.size();
        continue;
      }
      coverage[i] = coverage[i]->Minus(before).Union(after);
      SetCoverage(*coverage[i], next.indices[i]);
    }
  }
  std::erase_if(next.fragments,
                [&](const FragmentEntry& entry) { return replaced.contains(entry.id()); });
  return Change{std::move(next), Operation::kRewrite, body.Finish()};
}

Change AddBases(const Snapshot& head, std::span<const BasePath> added) {
  Manifest next = head.manifest();
  proto::Writer body;
  for (const BasePath& base : added) body.Sub(1, next.bases.emplace_back(base).Serialize());
  return {std::move(next), Operation::kUpdateBases, body.Finish()};
}

Result<Change> Restore(const Snapshot& head, const Snapshot& old) {
  ARROW_RETURN_NOT_OK(old.CheckWritable());
  Manifest next = old.manifest();
  next.max_fragment_id = std::max(next.max_fragment_id, head.manifest().max_fragment_id);
  next.next_row_id = std::max(next.next_row_id, head.manifest().next_row_id);
  next.KeepLastingFlags(head.manifest());
  return Change{std::move(next), Operation::kRestore,
                proto::Writer().Int(1, old.version()).Finish()};
}

}  // namespace pennon::table
