#include "job/alter.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "file/conform.h"
#include "file/logical_type.h"
#include "file/refused_row.h"
#include "job/transform_job.h"
#include "table/commit/history.h"
#include "table/read/scan.h"
#include "table/write/data_writer.h"

namespace pennon::job {
namespace {

using file::Field;
using Fields = std::vector<Field>;
using Path = std::span<const std::string>;

/// Calls `edit` with the field at `path` and its siblings, and then brings its parents' types up to
/// date.
Status EditAt(Fields& fields, Path path,
              const std::function<Status(Fields&, Fields::iterator)>& edit) {
  const auto field = std::ranges::find(fields, path[0], &Field::name);
  if (field == fields.end())
    return CommitConflict("another writer renamed or dropped '", path[0], "'");
  if (path.size() == 1) return edit(fields, field);
  if (field->is_leaf())
    return Status::Invalid("'", field->name,
                           "' is stored as one value, and cannot be changed in part");
  ARROW_RETURN_NOT_OK(EditAt(field->children, path.subspan(1), edit));
  if (field->children.empty())
    return Status::Invalid("'", field->name, "' would have no fields left; drop it whole");
  return field->UpdateType();
}

/// The paths of fields of the table. Deeper ones come first, since an edit may rename a parent.
Result<std::vector<std::pair<sql::ColumnPath, size_t>>> Resolve(
    const file::Schema& schema, std::span<const std::string> names) {
  if (names.empty()) return Status::Invalid("no column is named");
  ARROW_ASSIGN_OR_RAISE(auto paths, table::ResolveColumns(schema, names));
  std::vector<std::pair<sql::ColumnPath, size_t>> ordered;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (file::FindByName(schema.fields, paths[i][0]) == nullptr)
      return Status::Invalid("'", names[i], "' is not a stored column");
    ordered.emplace_back(std::move(paths[i]), i);
  }
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& each) { return each.first.size(); });
  return ordered;
}

/// A conflict unless these top-level columns still have their ids, names, types and metadata.
Status CheckUnchanged(const table::Snapshot& head, const Fields& columns, table::History& history) {
  ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
  ARROW_RETURN_NOT_OK(history.CheckFields(columns, true));
  for (const Field& column : columns) {
    const Field* now = file::FindByName(head.schema().fields, column.name);
    if (now != nullptr && now->id == column.id && now->ToArrow()->Equals(column.ToArrow(), true))
      continue;
    return CommitConflict("another writer altered column '", column.name, "'");
  }
  return Status::OK();
}

Status CheckNamesDiffer(const Fields& fields) {
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (!names.insert(field.name).second)
      return Status::Invalid("two fields would be named '", field.name, "'");
    ARROW_RETURN_NOT_OK(CheckNamesDiffer(field.children));
  }
  return Status::OK();
}

class Alterer {
 public:
  Alterer(const table::Snapshot& snapshot, std::span<const Alteration> alterations,
          const StopCheck& stop)
      : snapshot_(snapshot), alterations_(alterations), stop_(stop) {}

  Result<table::Snapshot> Run() {
    std::vector<std::string> names;
    for (const Alteration& alteration : alterations_) names.push_back(alteration.path);
    ARROW_ASSIGN_OR_RAISE(paths_, Resolve(snapshot_.schema(), names));
    file::Schema trial = snapshot_.schema();
    ARROW_RETURN_NOT_OK(Rename(trial));

    std::vector<sql::ColumnPath> tops;
    for (const auto& [path, index] : paths_) tops.push_back({path[0]});
    ARROW_ASSIGN_OR_RAISE(before_, file::Project(snapshot_.schema().fields, tops));
    after_ = before_;
    for (const auto& [path, index] : paths_) {
      ARROW_RETURN_NOT_OK(
          EditAt(after_, path,
                 [&, &alteration = alterations_[index], &top = path[0]](
                     Fields&, Fields::iterator field) { return Retype(alteration, top, *field); }));
    }
    std::erase_if(tightened_, [this](const std::string& name) { return cast_.contains(name); });
    return cast_.empty() ? Project() : Rewrite();
  }

 private:
  /// Changes the type and the nullability.
  Status Retype(const Alteration& alteration, const std::string& top, Field& field) {
    if (!alteration.name && !alteration.nullable && !alteration.data_type) {
      return Status::Invalid("the alteration of '", alteration.path, "' changes nothing");
    }
    if (field.nullable && alteration.nullable == false) tightened_.insert(top);
    field.nullable = alteration.nullable.value_or(field.nullable);
    if (!alteration.data_type || alteration.data_type->Equals(field.type)) return Status::OK();
    if (field.is_blob()) return Status::Invalid("the blob field '", field.name, "' cannot be cast");
    cast_.insert(top);
    std::erase_if(field.metadata,
                  [](const auto& entry) { return entry.first.starts_with("ARROW:extension:"); });
    ARROW_ASSIGN_OR_RAISE(Fields cast,
                          file::FieldsFromArrow({field.ToArrow()->WithType(alteration.data_type)}));
    field = std::move(cast[0]);
    return Status::OK();
  }

  /// Changes the names, and the nullability again, in a whole schema.
  Status Rename(file::Schema& schema) const {
    // Through stand-ins that no path can mean, so that two fields can swap their names.
    const auto stand_in = [](const std::string& name) { return '\0' + name; };
    for (const auto& [path, index] : paths_) {
      ARROW_RETURN_NOT_OK(EditAt(schema.fields, path,
                                 [&, &alteration = alterations_[index], top = path.size() == 1](
                                     Fields&, Fields::iterator field) {
                                   field->nullable = alteration.nullable.value_or(field->nullable);
                                   if (!alteration.name) return Status::OK();
                                   const Field renamed{.name = *alteration.name};
                                   field->name = stand_in(renamed.name);
                                   return top || renamed.name.empty()
                                              ? table::CheckNewColumnNames({&renamed, 1})
                                              : Status::OK();
                                 }));
    }
    const std::function<Status(Fields&)> settle = [&](Fields& fields) {
      for (Field& field : fields) {
        if (field.name.starts_with('\0')) field.name.erase(0, 1);
        if (field.children.empty()) continue;
        ARROW_RETURN_NOT_OK(settle(field.children));
        ARROW_RETURN_NOT_OK(field.UpdateType());
      }
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(settle(schema.fields));
    return CheckNamesDiffer(schema.fields);
  }

  Fields Altered(const std::set<std::string>& names) const {
    Fields fields;
    std::ranges::copy_if(after_, std::back_inserter(fields),
                         [&](const Field& field) { return names.contains(field.name); });
    return fields;
  }

  table::Revise Renaming() const {
    return [this](file::Schema& schema) { return Rename(schema); };
  }

  Status CheckHead(const table::Snapshot& head) {
    ARROW_RETURN_NOT_OK(CheckUnchanged(head, before_, history_));
    return tightened_.empty() ? Status::OK() : CheckNoNulls(head);
  }

  /// A job whose transform changes nothing: the column writer casts, and refuses nulls.
  Result<table::Snapshot> Rewrite() {
    ARROW_RETURN_NOT_OK(CheckHead(snapshot_));
    const auto schema = arrow::schema(file::ToArrow(Altered(cast_)));
    const Request request{.kind = Kind::kCast,
                          .transform = BatchFunction(
                              [](const std::shared_ptr<arrow::RecordBatch>& rows) { return rows; }),
                          .output_schema = schema,
                          .replace = [this](const table::Snapshot& head, const Fields& fields,
                                            auto files) -> Result<table::Change> {
                            ARROW_RETURN_NOT_OK(CheckHead(head));
                            return table::ReplaceColumns(head, fields, files, Renaming());
                          }};
    constexpr int64_t kBatchRows = 1 << 16;
    const JobOptions options{.read_columns = schema->field_names(),
                             .batch_size = kBatchRows,
                             .progress = [this](const Progress&) { return stop_.Poll(); },
                             .blobs = {.allow_external_blob_outside_bases = true}};
    ARROW_ASSIGN_OR_RAISE(Outcome outcome, RunTransform(snapshot_, request, options));
    return std::move(outcome.snapshot);
  }

  Result<table::Snapshot> Project() {
    io::UncommittedFiles files;
    const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
      ARROW_RETURN_NOT_OK(CheckHead(head));
      return table::Project(head, Renaming(), !tightened_.empty());
    };
    return table::Commit(snapshot_, derive, files, stop_);
  }

  /// Reads the fragments that it has not yet seen in this state.
  Status CheckNoNulls(const table::Snapshot& head) {
    Fields strict = Altered(tightened_);
    const table::FieldIds ids = table::IdsOf(strict);
    // A descriptor of format 2.0 does not show as null, so those blobs must be read.
    const auto blobs = head.manifest().file_version == file::Version::k2_0
                           ? file::BlobForm::kBytes
                           : file::StoredForm(head.manifest().file_version);
    for (Field& field : strict) field = file::WithBlobsAs(std::move(field), blobs);
    std::vector<sql::ColumnPath> tops;
    for (const Field& field : strict) tops.push_back({field.name});
    table::ScanPlan plan{.storage = head.storage(), .stop = stop_};
    ARROW_ASSIGN_OR_RAISE(plan.projection, table::Projection::Nested(head.schema(), tops, blobs));
    for (const table::FragmentEntry& entry : head.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
      if (seen_.emplace(fragment.id, fragment.Signature(ids)).second)
        plan.fragments.push_back(entry);
    }
    for (table::Scan scan(std::move(plan));;) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
      if (!batch) return Status::OK();
      ARROW_RETURN_NOT_OK(file::InRowsOf(file::Conform(*batch->values, strict).status(),
                                         "fragment " + std::to_string(batch->fragment_id),
                                         batch->rows));
    }
  }

  const table::Snapshot& snapshot_;
  const std::span<const Alteration> alterations_;
  const StopCheck& stop_;
  /// Each with its place in `alterations_`.
  std::vector<std::pair<sql::ColumnPath, size_t>> paths_;
  /// The top-level columns that change, with their old names throughout.
  Fields before_;
  Fields after_;
  /// Those of them that are rewritten, and the others that must be searched for nulls.
  std::set<std::string> cast_;
  std::set<std::string> tightened_;
  table::History history_{snapshot_};
  std::set<std::pair<int64_t, std::string>> seen_;
};

}  // namespace

Result<table::Snapshot> AlterColumns(const table::Snapshot& snapshot,
                                     std::span<const Alteration> alterations,
                                     const StopCheck& stop) {
  return Alterer(snapshot, alterations, stop).Run();
}

Result<table::Snapshot> DropColumns(const table::Snapshot& snapshot,
                                    std::span<const std::string> names) {
  ARROW_ASSIGN_OR_RAISE(const auto paths, Resolve(snapshot.schema(), names));
  std::vector<sql::ColumnPath> tops;
  for (const auto& [path, index] : paths) tops.push_back({path[0]});
  ARROW_ASSIGN_OR_RAISE(const Fields columns, file::Project(snapshot.schema().fields, tops));
  const table::Revise drop = [&](file::Schema& schema) {
    for (const auto& [path, index] : paths) {
      ARROW_RETURN_NOT_OK(EditAt(schema.fields, path, [](Fields& siblings, Fields::iterator field) {
        siblings.erase(field);
        return Status::OK();
      }));
    }
    return schema.fields.empty() ? Status::Invalid("a table must keep at least one column")
                                 : Status::OK();
  };
  table::History history(snapshot);
  io::UncommittedFiles files;
  const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
    ARROW_RETURN_NOT_OK(CheckUnchanged(head, columns, history));
    return table::Project(head, drop, false);
  };
  return table::Commit(snapshot, derive, files);
}

}  // namespace pennon::job
