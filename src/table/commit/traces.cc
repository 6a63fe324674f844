#include "table/commit/traces.h"

#include <algorithm>

#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

/// The first `most` fragments of `after` that `before` lacks, or has in another state.
Result<std::vector<Fragment>> Differing(const Snapshot& before, const Snapshot& after,
                                        size_t most = SIZE_MAX) {
  std::vector<Fragment> fragments;
  for (const FragmentEntry& entry : after.manifest().fragments) {
    const FragmentEntry* old = before.manifest().FindFragment(entry.id());
    if (old != nullptr && old->bytes() == entry.bytes()) continue;
    ARROW_ASSIGN_OR_RAISE(fragments.emplace_back(), entry.Parse());
    if (fragments.size() == most) break;
  }
  return fragments;
}

Result<Fragment> FragmentOrNone(const Snapshot& version, int64_t id) {
  const FragmentEntry* entry = version.manifest().FindFragment(id);
  return entry != nullptr ? entry->Parse() : Fragment();
}

bool HasFile(const Fragment& fragment, const DataFile& file) {
  return std::ranges::find(fragment.files, file.path, &DataFile::path) != fragment.files.end();
}

bool Mentions(std::string_view transaction, const DataFile& file) {
  return transaction.find(file.path) != std::string_view::npos;
}

/// All that a version says apart from its rows, as statements that can be compared.
std::set<std::vector<std::string>> FactsOf(const Manifest& manifest) {
  std::set<std::vector<std::string>> facts;
  const auto add = [&](const std::string& owner, const file::Metadata& metadata) {
    for (const auto& [key, value] : metadata) facts.insert({owner, key, value});
  };
  for (const file::Field& column : manifest.schema.fields) {
    column.ForEach([&](const file::Field& field) {
      const std::string id = std::to_string(field.id);
      facts.insert({id});
      facts.insert({id, field.name, field.logical_type, field.nullable ? "nullable" : ""});
      add(id, field.metadata);
    });
  }
  add("schema", manifest.schema.metadata);
  add("table", manifest.table_metadata);
  add("config", manifest.config);
  for (const BasePath& base : manifest.bases) facts.insert({"base", base.path});
  for (const Index& index : manifest.indices) facts.insert({"index", index.name});
  return facts;
}

bool KeepsFacts(const Snapshot& parent, const Snapshot& made, const Snapshot& next) {
  const auto before = FactsOf(parent.manifest());
  const auto own = FactsOf(made.manifest());
  const auto after = FactsOf(next.manifest());
  const auto is_kept = [&](const auto& fact) {
    return own.contains(fact) == before.contains(fact) ||
           own.contains(fact) == after.contains(fact);
  };
  return std::ranges::all_of(before, is_kept) && std::ranges::all_of(own, is_kept);
}

/// A later deletion replaces the commit's deletion file with one of more rows.
Result<bool> DeletesMore(const Storage& storage, const Fragment& before, const Fragment& after) {
  ARROW_ASSIGN_OR_RAISE(const auto earlier, ReadDeletions(storage, before));
  ARROW_ASSIGN_OR_RAISE(const auto later, ReadDeletions(storage, after));
  return later->size() > earlier->size() && earlier->Minus(*later).empty();
}

/// For a fragment that the commit has changed from `before` to `own`.
Result<bool> KeepsFragment(const Fragment& before, const Fragment& own, const Snapshot& next) {
  const FragmentEntry* now = next.manifest().FindFragment(own.id);
  if (now == nullptr) return false;
  ARROW_ASSIGN_OR_RAISE(const Fragment after, now->Parse());
  // Its new files are gone, which only dropping their columns explains.
  const FieldIds live = IdsOf(next.schema().fields);
  for (const DataFile& file : own.files) {
    const auto is_live = [&](int32_t id) { return live.contains(id); };
    if (!HasFile(before, file) && std::ranges::any_of(file.fields, is_live)) return false;
  }
  if (own.deletions == before.deletions || own.deletions == after.deletions) return true;
  ARROW_ASSIGN_OR_RAISE(const bool deleted, DeletesMore(next.storage(), before, own));
  return deleted ? DeletesMore(next.storage(), own, after) : false;
}

/// Whether `next` may hold rows that a writer has moved from their places in `made`.
Result<bool> MayHoldMovedRows(const Snapshot& made, const Snapshot& next,
                              const Transaction& transaction) {
  for (const FragmentEntry& entry : next.manifest().fragments) {
    if (made.manifest().FindFragment(entry.id()) != nullptr) continue;
    // An append gets the highest ids, so if the first new fragment is its own, all are.
    ARROW_ASSIGN_OR_RAISE(const Fragment first, entry.Parse());
    return transaction.operation != Operation::kAppend || first.files.empty() ||
           !Mentions(transaction.body, first.files[0]);
  }
  return false;
}

}  // namespace

Result<bool> NamesNewFiles(const Snapshot& parent, const Snapshot& made, const Snapshot& later) {
  // One file is proof enough, and each may cost a search of the whole transaction.
  constexpr size_t kMostFragments = 64;
  ARROW_ASSIGN_OR_RAISE(const auto changed, Differing(parent, made, kMostFragments));
  for (const Fragment& own : changed) {
    ARROW_ASSIGN_OR_RAISE(const Fragment before, FragmentOrNone(parent, own.id));
    ARROW_ASSIGN_OR_RAISE(const Fragment after, FragmentOrNone(later, own.id));
    if (own.deletions && own.deletions != before.deletions && own.deletions == after.deletions) {
      return true;
    }
    for (const DataFile& file : own.files) {
      // A compaction's transaction lists the files that it replaces.
      const bool named = HasFile(after, file) || Mentions(later.manifest().transaction, file);
      if (named && !HasFile(before, file)) return true;
    }
  }
  return false;
}

Result<bool> KeepsChanges(const Snapshot& parent, const Snapshot& made, const Snapshot& next,
                          const Transaction& transaction) {
  if (!KeepsFacts(parent, made, next)) return false;
  bool deletes_rows = false;
  ARROW_ASSIGN_OR_RAISE(const std::vector<Fragment> changed, Differing(parent, made));
  for (const Fragment& own : changed) {
    const FragmentEntry* old = parent.manifest().FindFragment(own.id);
    if (old == nullptr) return false;
    ARROW_ASSIGN_OR_RAISE(const Fragment before, old->Parse());
    ARROW_ASSIGN_OR_RAISE(const bool kept, KeepsFragment(before, own, next));
    if (!kept) return false;
    deletes_rows = deletes_rows || own.deletions != before.deletions;
  }
  for (const FragmentEntry& old : parent.manifest().fragments) {
    if (made.manifest().FindFragment(old.id()) != nullptr) continue;
    if (next.manifest().FindFragment(old.id()) != nullptr) return false;
    deletes_rows = true;
  }
  if (!deletes_rows) return true;
  // A row that a rival has moved is gone from its old place too, but it lives on.
  ARROW_ASSIGN_OR_RAISE(const bool moved, MayHoldMovedRows(made, next, transaction));
  return !moved;
}

}  // namespace pennon::table
