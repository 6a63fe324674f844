#include "job/output/graft.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/buffer_builder.h>
#include <arrow/record_batch.h>

#include "job/state/job_record.h"
#include "sql/spelling/constants.h"
#include "table/schema/added_fields.h"
#include "table/schema/field_paths.h"

namespace pennon::job {
namespace {

using GraftedArray = Result<std::shared_ptr<arrow::Array>>;

/// Whether the given struct holds only the fields that are added to `field`.
bool GetsNewFields(const file::Field& field) {
  return !table::IsProvisional(field) && table::HasProvisionalFields(field);
}

Result<std::vector<sql::ColumnPath>> GivenPaths(const Spec& spec) {
  const file::Schema targets{spec.targets};
  std::vector<sql::ColumnPath> paths;
  for (const std::string& name : spec.given_columns) {
    ARROW_ASSIGN_OR_RAISE(paths.emplace_back(), table::ResolveFieldPath(targets, name));
  }
  return paths;
}

/// Adds the ids of what gets values at or below `field`. `path` leads on from it.
Status AddGivenFields(const file::Field& field, std::span<const std::string> path,
                      table::FieldIds& ids) {
  if (path.empty() && !GetsNewFields(field)) {
    if (ids.contains(field.id)) return Status::Invalid("'", field.name, "' gets values twice");
    ids.merge(table::IdsOf({&field, 1}));
    return Status::OK();
  }
  if (field.is_leaf() || field.logical_type != "struct") {
    return Status::Invalid(
        "a job cannot write a part of '", field.name, "', which is ",
        field.is_leaf() ? "stored as one value" : "a list",
        table::HasProvisionalFields(field) ? "; add the field as nulls, and" : ";", " update '",
        field.name, "' whole");
  }
  ids.insert(field.id);
  if (!path.empty()) {
    return AddGivenFields(*file::FindByName(field.children, path[0]), path.subspan(1), ids);
  }
  for (const file::Field& child : field.children) {
    if (table::HasProvisionalFields(child)) ARROW_RETURN_NOT_OK(AddGivenFields(child, {}, ids));
  }
  return Status::OK();
}

void AddChangedPaths(const file::Field& field, const std::string& path,
                     const table::FieldIds& changed, std::vector<std::string>& paths) {
  if (field.is_leaf() || field.logical_type != "struct") return paths.push_back(path);
  for (const file::Field& child : field.children) {
    if (!changed.contains(child.id)) continue;
    AddChangedPaths(child, path + "." + sql::Enclosed(child.name, '`'), changed, paths);
  }
}

GraftedArray WithChild(const arrow::StructArray& old, int index,
                       std::shared_ptr<arrow::Array> child) {
  arrow::TypedBufferBuilder<bool> valid(Pool());
  ARROW_RETURN_NOT_OK(valid.Reserve(old.length()));
  for (int64_t i = 0; i < old.length(); ++i) {
    valid.UnsafeAppend(old.IsValid(i) || child->IsValid(i));
  }
  ARROW_ASSIGN_OR_RAISE(arrow::ArrayVector children, old.Flatten(Pool()));
  arrow::FieldVector fields = old.type()->fields();
  fields[index] = arrow::field(fields[index]->name(), child->type());
  children[index] = std::move(child);
  ARROW_ASSIGN_OR_RAISE(auto validity, valid.Finish());
  return std::make_shared<arrow::StructArray>(arrow::struct_(fields), old.length(), children,
                                              std::move(validity));
}

/// `old` are the values of `field`, and `path` leads on from it to the place of `values`.
GraftedArray GraftInto(std::shared_ptr<arrow::Array> old, const file::Field& field,
                       std::span<const std::string> path, std::shared_ptr<arrow::Array> values) {
  if (!path.empty()) {
    const file::Field* child = file::FindByName(field.children, path[0]);
    const auto index = static_cast<int>(child - field.children.data());
    const auto& parent = static_cast<const arrow::StructArray&>(*old);
    ARROW_ASSIGN_OR_RAISE(auto inner, parent.GetFlattenedField(index, Pool()));
    ARROW_ASSIGN_OR_RAISE(inner, GraftInto(inner, *child, path.subspan(1), std::move(values)));
    return WithChild(parent, index, std::move(inner));
  }
  if (!GetsNewFields(field)) return values;
  if (values->type_id() == arrow::Type::NA) return old;
  if (values->type_id() != arrow::Type::STRUCT) {
    return Status::Invalid("the new fields of '", field.name, "' must come as a struct, not as ",
                           *values->type());
  }
  ARROW_ASSIGN_OR_RAISE(const auto parts,
                        static_cast<arrow::StructArray&>(*values).Flatten(Pool()));
  for (int i = 0; i < std::ssize(parts); ++i) {
    const std::string& name = values->type()->field(i)->name();
    const file::Field* child = file::FindByName(field.children, name);
    if (child == nullptr || !table::HasProvisionalFields(*child)) {
      return Status::Invalid("'", name, "' is none of the new fields of '", field.name, "'");
    }
    ARROW_ASSIGN_OR_RAISE(old, GraftInto(old, field, {&name, 1}, parts[i]));
  }
  return old;
}

}  // namespace

Status Graft::Plan(std::vector<file::Field> columns, std::vector<std::string> names, Spec& spec) {
  spec.kind = Kind::kUpdate;
  spec.targets = std::move(columns);
  spec.given_columns = std::move(names);
  ARROW_ASSIGN_OR_RAISE(const table::FieldIds changed, ChangedFields(spec));
  bool gives_blobs = false;
  for (const file::Field& column : spec.targets) {
    column.ForEach([&](const file::Field& field) {
      gives_blobs = gives_blobs || (field.is_blob() && changed.contains(field.id));
    });
  }
  // The external blobs in other fields stay as they are, wherever they point.
  if (!gives_blobs) spec.blobs = {.allow_external_blob_outside_bases = true};
  return Status::OK();
}

Result<table::FieldIds> Graft::ChangedFields(const Spec& spec) {
  ARROW_ASSIGN_OR_RAISE(auto paths, GivenPaths(spec));
  // A struct then comes after its fields, and so is found to overlap with them.
  std::ranges::sort(paths, std::greater());
  table::FieldIds ids;
  for (const sql::ColumnPath& path : paths) {
    const file::Field& column = *file::FindByName(spec.targets, path[0]);
    ARROW_RETURN_NOT_OK(AddGivenFields(column, std::span(path).subspan(1), ids));
  }
  return ids;
}

std::vector<std::string> Graft::WrittenPaths(const Spec& spec) {
  const table::FieldIds changed = ChangedFields(spec).ValueOr(table::FieldIds());
  std::vector<std::string> paths;
  for (const file::Field& column : spec.targets) {
    paths.push_back(column.name);
    if (!changed.contains(column.id) || column.logical_type != "struct") continue;
    AddChangedPaths(column, sql::Enclosed(column.name, '`'), changed, paths);
  }
  return paths;
}

Result<std::unique_ptr<Graft>> Graft::Open(const Spec& spec, const table::Storage& storage,
                                           const table::Fragment& fragment) {
  if (spec.given_columns.empty()) return nullptr;
  std::unique_ptr<Graft> graft(new Graft(spec));
  ARROW_ASSIGN_OR_RAISE(graft->paths_, GivenPaths(spec));
  std::vector<sql::ColumnPath> columns;
  for (const file::Field& column : spec.targets) columns.push_back({column.name});
  ARROW_ASSIGN_OR_RAISE(graft->projection_, table::Projection::Nested({spec.targets}, columns,
                                                                      file::BlobForm::kValues));
  ARROW_ASSIGN_OR_RAISE(graft->reader_,
                        table::FragmentReader::Open(storage, fragment, graft->projection_));
  return graft;
}

Result<std::shared_ptr<arrow::RecordBatch>> Graft::Apply(const RowSet& rows,
                                                         const arrow::RecordBatch& given) const {
  const std::vector<std::string>& names = spec_.given_columns;
  if (!std::ranges::is_permutation(given.schema()->field_names(), names)) {
    return Status::Invalid("the values must have the columns ", Spell(names), ", not ",
                           Spell(given.schema()->field_names()));
  }
  ARROW_ASSIGN_OR_RAISE(auto whole, reader_.Read(rows, proto::Message::kMaxCount));
  if (whole->num_rows() < rows.size()) {
    return Status::Invalid("so many rows of ", Spell(whole->schema()->field_names()),
                           " do not fit in one Arrow array; lower batch_size");
  }
  for (size_t i = 0; i < names.size(); ++i) {
    const std::span<const std::string> path = paths_[i];
    const int index = whole->schema()->GetFieldIndex(path[0]);
    ARROW_ASSIGN_OR_RAISE(const auto column,
                          GraftInto(whole->column(index), spec_.targets[index], path.subspan(1),
                                    given.GetColumnByName(names[i])));
    ARROW_ASSIGN_OR_RAISE(whole,
                          whole->SetColumn(index, arrow::field(path[0], column->type()), column));
  }
  return whole;
}

}  // namespace pennon::job
