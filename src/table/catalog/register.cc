#include "table/catalog/register.h"

#include <charconv>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>

#include "table/commit/row_changes.h"
#include "table/read/scan.h"
#include "table/write/data_writer.h"

namespace pennon::table {
namespace {

constexpr std::string_view kReaderFlagsKey = "lance.namespace.manifest.reader_feature_flags";
constexpr std::string_view kWriterFlagsKey = "lance.namespace.manifest.writer_feature_flags";
/// The one known flag: names in ids have `%` and `$` written as `%25` and `%24`.
constexpr uint64_t kEscapedIds = 1;

struct Object {
  bool is_table = false;
  std::string location;
};

/// A value of the table's own metadata, or empty.
std::string Setting(const Snapshot& head, std::string_view key) {
  const file::Metadata& metadata = head.manifest().table_metadata;
  const auto found = metadata.find(key);
  return found == metadata.end() ? "" : found->second;
}

Result<uint64_t> Flags(const Snapshot& head, std::string_view key) {
  const std::string text = Setting(head, key);
  uint64_t flags = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), flags);
  const bool parsed = text.empty() || (error == std::errc() && end == text.data() + text.size());
  if (parsed && (flags & ~kEscapedIds) == 0) return flags;
  return Status::NotImplemented(head.storage().root().name(),
                                " uses a feature that Pennon does not know (", key, " is ", text,
                                ")");
}

std::string Replaced(std::string_view text, char from, std::string_view to) {
  return arrow::internal::JoinStrings(arrow::internal::SplitString(text, from), to);
}

Result<std::optional<Object>> Look(const Snapshot& head, TableId id) {
  if (head.version() == 0) return std::nullopt;
  const std::string name = head.storage().root().name();
  ARROW_ASSIGN_OR_RAISE(const uint64_t flags, Flags(head, kReaderFlagsKey));
  if (Setting(head, "table_version_management") == "true") {
    return Status::NotImplemented(name,
                                  " holds the versions of its tables, which Pennon cannot use");
  }
  for (std::string& part : id) {
    if ((flags & kEscapedIds) != 0) part = Replaced(Replaced(part, '%', "%25"), '$', "%24");
    // It would be taken for a nested table's id.
    if (part.find('$') != std::string::npos) return std::nullopt;
  }
  ScanPlan plan{.storage = head.storage(), .fragments = head.manifest().fragments, .limit = 1};
  const ScanOptions options{.columns = std::vector<std::string>{"object_type", "location"}};
  ARROW_ASSIGN_OR_RAISE(plan.projection, In(Projection::Of(head.schema(), options), name));
  const std::string filter = "object_id = '" + Replaced(JoinId(id), '\'', "''") + "'";
  ARROW_ASSIGN_OR_RAISE(plan.filter, In(Filter::Bind(filter, head.schema()), name));
  ARROW_ASSIGN_OR_RAISE(const auto batch, Scan(std::move(plan)).Next());
  if (!batch) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto type, batch->values->column(0)->GetScalar(0));
  ARROW_ASSIGN_OR_RAISE(const auto location, batch->values->column(1)->GetScalar(0));
  const bool is_table = type->ToString() == "table";
  if (is_table && !location->is_valid)
    return Corrupt(name, " has no location for '", JoinId(id), "'");
  return Object{is_table, location->ToString()};
}

Result<file::Schema> NewSchema() {
  const auto key =
      arrow::key_value_metadata({"lance-schema:unenforced-primary-key:position"}, {"0"});
  return file::Schema::FromArrow(arrow::Schema(
      {arrow::field("object_id", arrow::utf8(), false, key),
       arrow::field("object_type", arrow::utf8(), false), arrow::field("location", arrow::utf8()),
       arrow::field("metadata", arrow::utf8()),
       arrow::field("base_objects", arrow::list(arrow::field("object_id", arrow::utf8())))}));
}

/// A fragment of one row, with nulls in the columns that `values` lacks.
Result<Fragment> WriteRow(const DataSettings& settings,
                          const std::map<std::string, std::string>& values,
                          io::UncommittedFiles& files) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const file::Field& field : settings.fields) {
    const auto value = values.find(field.name);
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          value == values.end()
                              ? arrow::MakeArrayOfNull(field.type, 1)
                              : arrow::MakeArrayFromScalar(arrow::StringScalar(value->second), 1));
    fields.push_back(arrow::field(field.name, columns.back()->type()));
  }
  ARROW_ASSIGN_OR_RAISE(DataWriter writer, DataWriter::Create(settings, files));
  ARROW_RETURN_NOT_OK(
      writer.Write(RowSet({0, 1}), *arrow::RecordBatch::Make(arrow::schema(fields), 1, columns)));
  Fragment fragment{.physical_rows = 1};
  ARROW_ASSIGN_OR_RAISE(fragment.files.emplace_back(), writer.Finish(1));
  return fragment;
}

Status CheckParent(const Snapshot& head, const TableId& id) {
  const TableId parent(id.begin(), id.end() - 1);
  if (parent.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto found, Look(head, parent));
  if (found && !found->is_table) return Status::OK();
  return Status::Invalid("there is no namespace '", JoinId(parent), "' to hold a new table");
}

}  // namespace

std::string JoinId(const TableId& id) { return arrow::internal::JoinStrings(id, "$"); }

Result<std::optional<std::string>> FindRegistered(const Storage& storage, const TableId& id) {
  ARROW_ASSIGN_OR_RAISE(const Snapshot head, Snapshot::OpenLatestOrEmpty(storage));
  ARROW_ASSIGN_OR_RAISE(const auto found, Look(head, id));
  if (!found || !found->is_table) return std::nullopt;
  return found->location;
}

Result<std::string> Register(const Storage& storage, const TableId& id, const std::string& folder) {
  io::UncommittedFiles files;
  std::optional<Fragment> row;
  std::string registered = folder;
  // Lance replaces the whole register at each change, so nothing is kept from a lost race.
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    if (row) ARROW_RETURN_NOT_OK(DiscardDataFile(storage, row->files[0], files));
    ARROW_ASSIGN_OR_RAISE(const auto found, Look(head, id));
    if (found && !found->is_table) return Status::Invalid("'", JoinId(id), "' is a namespace");
    if (found) {
      registered = found->location;
      return std::nullopt;
    }
    ARROW_RETURN_NOT_OK(Flags(head, kWriterFlagsKey));
    ARROW_RETURN_NOT_OK(CheckParent(head, id));
    const bool exists = head.version() > 0;
    NewTable table{head.schema(), head.manifest().file_version};
    if (!exists) {
      ARROW_ASSIGN_OR_RAISE(table.schema, NewSchema());
    }
    ARROW_ASSIGN_OR_RAISE(
        row, WriteRow({storage, table.schema.fields, {.version = table.file_version}},
                      {{"object_id", JoinId(id)}, {"object_type", "table"}, {"location", folder}},
                      files));
    return exists ? Append(head, {&*row, 1}) : Overwrite(head, table, {&*row, 1});
  };
  ARROW_ASSIGN_OR_RAISE(const Snapshot start, Snapshot::OpenLatestOrEmpty(storage));
  ARROW_RETURN_NOT_OK(Commit(start, derive, files));
  return registered;
}

}  // namespace pennon::table
