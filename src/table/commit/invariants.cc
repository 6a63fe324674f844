#include "table/commit/invariants.h"

#include <algorithm>
#include <unordered_map>

#include "base/roaring.h"
#include "table/commit/indices.h"
#include "table/format/feature_flags.h"
#include "table/format/row_sequences.h"
#include "table/format/schema_rules.h"

namespace pennon::table {
namespace {

using file::Field;

/// A field's place in its schema.
struct Place {
  const Field* field;
  int32_t parent;
  const Field* column;
  /// Whether it is part of a packed struct or a blob, and so has no column in a file.
  bool inside_leaf;
};
using Places = std::unordered_map<int32_t, Place>;

void AddPlaces(const Place& place, Places& places) {
  const Field& field = *place.field;
  places.emplace(field.id, place);
  for (const Field& child : field.children) {
    AddPlaces({&child, field.id, place.column, place.inside_leaf || field.is_leaf()}, places);
  }
}

Places PlacesOf(const file::Schema& schema) {
  Places places;
  for (const Field& column : schema.fields) AddPlaces({&column, -1, &column, false}, places);
  return places;
}

/// Checks fragments against the rest of their manifest. Not thread-safe.
class FragmentRules {
 public:
  FragmentRules(const Manifest& manifest, const Places& places)
      : manifest_(manifest), places_(places) {
    for (const Field& column : manifest.schema.fields) {
      if (!column.nullable) required_.push_back(&column);
    }
  }

  Status Check(const FragmentEntry& entry) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    return In(CheckFiles(fragment) & CheckDeletions(fragment) & CheckRowIds(fragment), "fragment ",
              fragment.id);
  }

 private:
  Status CheckBase(std::optional<uint32_t> id) const {
    if (!id || std::ranges::count(manifest_.bases, *id, &BasePath::id) > 0) return Status::OK();
    return Status::Invalid("there is no base path with the id ", *id);
  }

  Status CheckFiles(const Fragment& fragment) {
    stored_.clear();
    columns_.clear();
    for (const DataFile& file : fragment.files) {
      ARROW_RETURN_NOT_OK(In(CheckFile(file), "data file '", file.path, "'"));
    }
    std::ranges::sort(stored_);
    if (const auto twice = std::ranges::adjacent_find(stored_); twice != stored_.end()) {
      return Status::Invalid("field '", places_.at(*twice).field->name, "' is stored twice");
    }
    std::ranges::sort(columns_);
    for (const Field* column : required_) {
      if (fragment.physical_rows == 0 || std::ranges::binary_search(columns_, column->id)) continue;
      return Status::Invalid("it has no values for '", column->name, "', which is not nullable");
    }
    return Status::OK();
  }

  Status CheckFile(const DataFile& file) {
    ARROW_RETURN_NOT_OK(CheckBase(file.base_id));
    ARROW_ASSIGN_OR_RAISE(const file::Version version, file::VersionOf(file.major, file.minor));
    if (version != manifest_.file_version && (manifest_.reader_flags & kMixedVersions) == 0) {
      return Status::Invalid("it is in format ", file::ToString(version), ", and the table in ",
                             file::ToString(manifest_.file_version));
    }
    // Format 2.0 gives every field a column, and allows further columns. Later ones store leaves.
    const bool leaves_only = version != file::Version::k2_0;
    if (file.fields.empty() || file.columns.size() < file.fields.size() ||
        (leaves_only && file.columns.size() > file.fields.size())) {
      return Status::Invalid("it lists ", file.fields.size(), " fields and ", file.columns.size(),
                             " columns");
    }
    for (size_t i = 0; i < file.fields.size(); ++i) {
      const auto found = places_.find(file.fields[i]);
      if (found == places_.end() || found->second.inside_leaf) continue;
      const Field& field = *found->second.field;
      const bool has_column = file.columns[i] != -1;
      if (leaves_only && has_column != field.is_leaf()) {
        return Status::Invalid("field '", field.name, "' must have ", has_column ? "no" : "a",
                               " column of its own");
      }
      if (!has_column) continue;
      // A struct whose fields lie in several files may be listed by each of them.
      if (field.is_leaf()) stored_.push_back(field.id);
      columns_.push_back(found->second.column->id);
    }
    return Status::OK();
  }

  Status CheckDeletions(const Fragment& fragment) const {
    if (!fragment.deletions) return Status::OK();
    if (fragment.deletions->rows > fragment.physical_rows) {
      return Status::Invalid("it has more deleted rows than rows");
    }
    return CheckBase(fragment.deletions->base_id);
  }

  Status CheckRowIds(const Fragment& fragment) const {
    if (!manifest_.stable_row_ids()) return Status::OK();
    if (!fragment.row_ids) return Status::Invalid("it has no row ids");
    for (const int32_t id : fragment.SpilledFields()) {
      const auto holds = [&](const DataFile& file) { return std::ranges::count(file.fields, id); };
      if (std::ranges::count_if(fragment.files, holds) == 1) continue;
      return Status::Invalid("its row lineage ", id, " is not in exactly one of its files");
    }
    for (const auto* versions : {&fragment.created_at, &fragment.updated_at}) {
      if (!*versions || (*versions)->in != StoredSequence::In::kManifest) continue;
      ARROW_RETURN_NOT_OK(RowSequence::ParseVersions((*versions)->bytes, fragment.physical_rows));
    }
    if (fragment.row_ids->in != StoredSequence::In::kManifest) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const RowSequence ids,
                          RowSequence::ParseIds(fragment.row_ids->bytes, fragment.physical_rows));
    for (const auto& [rows, first] : ids.runs()) {
      const uint64_t last = first + rows.size() - 1;
      if (last < manifest_.next_row_id) continue;
      return Status::Invalid("the row id ", last, " would be given out again");
    }
    return Status::OK();
  }

  const Manifest& manifest_;
  const Places& places_;
  /// The columns that are not nullable.
  std::vector<const Field*> required_;
  /// The ids of the leaves that the current fragment stores, and of their top-level columns.
  std::vector<int32_t> stored_;
  std::vector<int32_t> columns_;
};

Status CheckFlagsBasesAndOrder(const Manifest& manifest) {
  if (((manifest.reader_flags ^ manifest.writer_flags) & kMixedVersions) != 0) {
    return Status::Invalid("only one of the two feature flags for mixed file formats is set");
  }
  std::set<uint32_t> bases;
  for (const BasePath& base : manifest.bases) {
    if (!bases.insert(base.id).second) return Status::Invalid("two bases have the id ", base.id);
  }
  int64_t previous = -1;
  for (const FragmentEntry& entry : manifest.fragments) {
    if (entry.id() <= previous || entry.id() > manifest.max_fragment_id) {
      return Status::Invalid("the id of fragment ", entry.id(), " is out of order, or not taken");
    }
    previous = entry.id();
  }
  return Status::OK();
}

Status CheckIndices(const Manifest& manifest, const Places& places) {
  std::set<std::string> directories;
  std::map<std::string_view, RowSet> covered;
  for (const Index& index : manifest.indices) {
    if (!directories.insert(DirectoryOf(index)).second) {
      return Status::Invalid("two indexes have the id ", DirectoryOf(index));
    }
    if (IsSystemIndex(index)) continue;
    if (!std::ranges::all_of(index.fields, [&](int32_t id) { return places.contains(id); })) {
      return Status::Invalid("the index '", index.name,
                             "' is on a field that the table lacks; drop it with pylance");
    }
    // Lance rebuilds overlapping bitmaps from the index's files, and stale entries come back.
    ARROW_ASSIGN_OR_RAISE(const std::optional<RowSet> fragments, StoredCoverage(index));
    if (!fragments) continue;
    RowSet& others = covered[index.name];
    if (fragments->Minus(others).size() < fragments->size()) {
      return Status::Invalid("two parts of the index '", index.name,
                             "' cover the same fragment; rebuild it with pylance");
    }
    others = others.Union(*fragments);
  }
  return Status::OK();
}

/// A file is matched to the schema by field ids, so an id must keep its meaning.
Status CheckIdsKeepMeaning(const Places& before, const Places& after) {
  for (const auto& [id, now] : after) {
    const auto old = before.find(id);
    if (old == before.end()) continue;
    const Place& was = old->second;
    if (was.parent == now.parent && was.field->logical_type == now.field->logical_type) continue;
    return Status::Invalid("field '", now.field->name, "' takes the id of '", was.field->name, "'");
  }
  return Status::OK();
}

/// Whether fragments that were right for `before` may lack values that `after` needs.
bool NeedsMoreValues(const Places& before, const Places& after) {
  const auto newly_required = [&](const auto& entry) {
    const auto old = before.find(entry.first);
    return entry.second.parent == -1 && !entry.second.field->nullable &&
           (old == before.end() || old->second.field->nullable);
  };
  const auto left_required_column = [&](const auto& entry) {
    const auto column = after.find(entry.second.column->id);
    return !after.contains(entry.first) && column != after.end() && !column->second.field->nullable;
  };
  return std::ranges::any_of(after, newly_required) ||
         std::ranges::any_of(before, left_required_column);
}

Status CheckWhole(const Manifest& manifest) {
  ARROW_RETURN_NOT_OK(CheckFlagsBasesAndOrder(manifest));
  const Places places = PlacesOf(manifest.schema);
  FragmentRules rules(manifest, places);
  for (const FragmentEntry& entry : manifest.fragments) ARROW_RETURN_NOT_OK(rules.Check(entry));
  return CheckIndices(manifest, places);
}

Status CheckStep(const Manifest& head, const Manifest& next) {
  ARROW_RETURN_NOT_OK(CheckFlagsBasesAndOrder(next));
  const Places before = PlacesOf(head.schema);
  const Places after = PlacesOf(next.schema);
  ARROW_RETURN_NOT_OK(CheckIdsKeepMeaning(before, after));

  const bool check_all = NeedsMoreValues(before, after);
  FragmentRules rules(next, after);
  auto old = head.fragments.begin();
  for (const FragmentEntry& entry : next.fragments) {
    while (old != head.fragments.end() && old->id() < entry.id()) ++old;
    const bool existed = old != head.fragments.end() && old->id() == entry.id();
    if (existed ? old->physical_rows() != entry.physical_rows()
                : entry.id() <= head.max_fragment_id) {
      return Status::Invalid("fragment ", entry.id(), " takes the id of one with other rows");
    }
    if (check_all || !existed || old->bytes() != entry.bytes()) {
      ARROW_RETURN_NOT_OK(rules.Check(entry));
    }
  }

  const bool same_indices =
      std::ranges::equal(head.indices, next.indices, {}, &Index::message, &Index::message) &&
      std::ranges::all_of(before, [&](const auto& entry) { return after.contains(entry.first); });
  return same_indices ? Status::OK() : CheckIndices(next, after);
}

}  // namespace

Status CheckStoredManifest(const Manifest& manifest) {
  ARROW_RETURN_NOT_OK(CheckStoredSchema(manifest.schema));
  const Status status = CheckWhole(manifest);
  return status.IsInvalid() ? Corrupt(status.message()) : status;
}

Status CheckNextManifest(const Manifest& head, const Manifest& next, Operation operation) {
  const bool replaces = operation == Operation::kOverwrite || operation == Operation::kRestore;
  Status status = CheckSchema(next.schema);
  // A fault that the table already has gets the message that says how to repair it.
  if (!status.ok() && !replaces) ARROW_RETURN_NOT_OK(CheckStoredSchema(head.schema));
  if (status.ok()) status = replaces ? CheckWhole(next) : CheckStep(head, next);
  if (next.max_fragment_id < head.max_fragment_id || next.next_row_id < head.next_row_id) {
    status &= Status::Invalid("ids of fragments or rows would be given out again");
  }
  return In(status, "the new version would not be a valid Lance table");
}

}  // namespace pennon::table
