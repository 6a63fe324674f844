#include "table/computed/checked_columns.h"

#include <arrow/record_batch.h>

#include "file/row_hashes.h"

namespace pennon::table {
namespace {

/// `text` without its first part and its last `trailing` ones. Colons divide the parts.
std::string_view InnerType(std::string_view text, int trailing) {
  for (int i = 0; i < trailing; ++i) text = text.substr(0, text.rfind(':'));
  return text.substr(text.find(':') + 1);
}

std::string SpellLeafValues(std::string_view type) {
  constexpr std::string_view kLarge = "large_";
  if (type.starts_with("dict:")) return SpellLeafValues(InnerType(type, 2));
  if (type.starts_with("fixed_size_list:")) {
    return "list<" + SpellLeafValues(InnerType(type, 1)) + ">";
  }
  return std::string(type.substr(type.starts_with(kLarge) ? kLarge.size() : 0));
}

std::string WithChildren(std::string type, const file::Field& field,
                         std::string (*spell)(const file::Field&)) {
  for (const file::Field& child : field.children) {
    type += (&child == field.children.data() ? "<" : ",") + spell(child);
  }
  return field.children.empty() ? type : type + ">";
}

void AddFieldNames(const file::Field& field, std::vector<uint64_t>& hashes) {
  if (field.is_blob()) return;
  for (const file::Field& child : field.children) {
    if (field.logical_type == "struct") hashes.push_back(file::HashOf(child.name));
    AddFieldNames(child, hashes);
  }
}

}  // namespace

CheckedColumns::CheckedColumns(Projection projection) : projection_(std::move(projection)) {
  std::vector<uint64_t> parts;
  for (const file::Field& column : projection_.fields()) {
    parts.push_back(file::HashOf(SpellValueType(column)));
    AddFieldNames(column, parts);
  }
  types_ = file::HashOf(parts);
}

Result<CheckedColumns> CheckedColumns::Named(const file::Schema& schema,
                                             std::span<const std::string> names) {
  const auto blobs = file::BlobForm::kBytes;
  ARROW_ASSIGN_OR_RAISE(const auto paths, ResolveColumns(schema, names, blobs));
  ARROW_ASSIGN_OR_RAISE(Projection projection, Projection::Nested(schema, paths, blobs));
  return CheckedColumns(std::move(projection));
}

Result<std::vector<uint64_t>> CheckedColumns::Hash(const arrow::RecordBatch& rows) const {
  ARROW_ASSIGN_OR_RAISE(auto hashes, file::HashRows(rows.columns(), rows.num_rows()));
  for (uint64_t& hash : hashes) hash ^= types_;
  return hashes;
}

std::string SpellType(const file::Field& field) {
  return WithChildren(field.logical_type, field, SpellType);
}

std::string SpellValueType(const file::Field& field) {
  if (field.is_blob()) return "binary";
  if (field.children.empty()) return SpellLeafValues(field.logical_type);
  const bool is_list = field.logical_type != "struct" && field.logical_type != "map";
  return WithChildren(is_list ? "list" : field.logical_type, field, SpellValueType);
}

}  // namespace pennon::table
