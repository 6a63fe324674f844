#include "table/format/lancedb_columns.h"

#include <array>
#include <unordered_map>
#include <unordered_set>

#include <arrow/array.h>
#include <arrow/json/options.h>
#include <arrow/json/reader.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "codec/jsonb.h"
#include "file/fields_by_name.h"

namespace pennon::table {
namespace {

using file::Field;
using Kind = ColumnEdit::Kind;

/// In a field's metadata.
constexpr std::string_view kComputed = "computed_column";
constexpr std::string_view kComputedKind = "computed_column.kind";
constexpr std::string_view kComputedInputs = "computed_column.inputs";
/// In the schema's: from LanceDB for Python and JavaScript, and from LanceDB for Rust.
constexpr std::string_view kEmbeddingFunctions = "embedding_functions";
constexpr std::string_view kColumnDefinitions = "lancedb::column_definitions";

bool IsComputed(const Field& field) { return field.Setting(kComputed) == "true"; }

Status Unreadable(std::string_view key, const Status& cause) {
  return Status::Invalid("LanceDB's metadata '", key, "' cannot be read: ", cause.message());
}

/// The items of a JSON array. Members of objects that `item` does not name are ignored.
Result<arrow::ScalarVector> ParseJsonArray(std::string_view key, std::string_view text,
                                           const std::shared_ptr<arrow::DataType>& item) {
  const arrow::json::ParseOptions options{
      .explicit_schema = arrow::schema({arrow::field("items", arrow::list(item))}),
      .newlines_in_values = true,
      .unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore};
  const auto parsed = arrow::json::ParseOne(
      options, arrow::Buffer::FromString("{\"items\":" + std::string(text) + "}"));
  if (!parsed.ok()) return Unreadable(key, parsed.status());
  const auto values = arrow::ListArray((*parsed)->column_data(0)).values();
  arrow::ScalarVector items;
  for (int64_t i = 0; i < values->length(); ++i) {
    ARROW_ASSIGN_OR_RAISE(items.emplace_back(), values->GetScalar(i));
  }
  return items;
}

/// The string that `path` leads to through structs; empty if it is missing.
std::string TextAt(const arrow::Scalar& value, std::initializer_list<int> path) {
  const arrow::Scalar* at = &value;
  for (const int step : path) {
    if (at->is_valid) at = static_cast<const arrow::StructScalar*>(at)->value[step].get();
  }
  return at->is_valid ? at->ToString() : "";
}

std::shared_ptr<arrow::DataType> StringMembers(std::initializer_list<const char*> names) {
  arrow::FieldVector fields;
  for (const char* name : names) fields.push_back(arrow::field(name, arrow::utf8()));
  return arrow::struct_(fields);
}

struct Embedding {
  std::string source;
  std::string vector;
};

Status AddEmbeddingFunctions(std::string_view text, std::vector<Embedding>& found) {
  const auto type =
      StringMembers({"source_column", "vector_column", "sourceColumn", "vectorColumn"});
  ARROW_ASSIGN_OR_RAISE(const auto functions, ParseJsonArray(kEmbeddingFunctions, text, type));
  for (const auto& function : functions) {
    found.push_back({TextAt(*function, {0}), TextAt(*function, {1})});
    found.push_back({TextAt(*function, {2}), TextAt(*function, {3})});
  }
  return Status::OK();
}

Status AddColumnDefinitions(std::string_view text, std::vector<Embedding>& found) {
  if (text.find("\"Embedding\"") == std::string_view::npos) return Status::OK();
  // A kind is this string or an object, and Arrow's parser needs one type. The round trip through
  // the binary form removes spaces.
  constexpr std::string_view kOrdinary = R"("kind":"Physical")";
  ByteVector binary;
  ByteVector compact;
  Status status = codec::JsonbEncoder().Encode(text, binary);
  if (status.ok()) status = codec::DecodeJsonb(binary, compact);
  if (!status.ok()) return Unreadable(kColumnDefinitions, status);
  std::string uniform(AsText(compact));
  for (size_t at = 0; (at = uniform.find(kOrdinary, at)) != std::string::npos;) {
    uniform.replace(at, kOrdinary.size(), R"("kind":null      )");
  }
  const auto kind =
      arrow::struct_({arrow::field("Embedding", StringMembers({"source_column", "dest_column"}))});
  ARROW_ASSIGN_OR_RAISE(
      const auto columns,
      ParseJsonArray(kColumnDefinitions, uniform, arrow::struct_({arrow::field("kind", kind)})));
  for (const auto& column : columns) {
    const std::string source = TextAt(*column, {0, 0, 0});
    const std::string vector = TextAt(*column, {0, 0, 1});
    found.push_back({source, vector.empty() ? source + "_embedding" : vector});
  }
  return Status::OK();
}

/// Only those whose two columns the table has. A copy of some columns keeps all the metadata.
Result<std::vector<Embedding>> EmbeddingsOf(const file::Schema& table) {
  std::vector<Embedding> found;
  if (const auto entry = table.metadata.find(kEmbeddingFunctions); entry != table.metadata.end()) {
    ARROW_RETURN_NOT_OK(AddEmbeddingFunctions(entry->second, found));
  }
  if (const auto entry = table.metadata.find(kColumnDefinitions); entry != table.metadata.end()) {
    ARROW_RETURN_NOT_OK(AddColumnDefinitions(entry->second, found));
  }
  if (found.empty()) return found;
  const file::FieldsByName columns(table.fields);
  std::erase_if(found, [&](const Embedding& embedding) {
    return !columns.Find(embedding.source) || !columns.Find(embedding.vector);
  });
  return found;
}

/// The top-level columns that a computed column reads.
Result<std::vector<std::string>> InputsOf(const Field& computed) {
  std::vector<std::string> inputs;
  if (!computed.metadata.contains(kComputedInputs)) return inputs;
  ARROW_ASSIGN_OR_RAISE(
      const auto paths,
      In(ParseJsonArray(kComputedInputs, computed.Setting(kComputedInputs), arrow::utf8()),
         "column '", computed.name, "'"));
  for (const auto& path : paths) {
    // A column's name has neither a dot nor a backtick, though it may stand in backticks.
    const std::string text = TextAt(*path, {});
    std::erase(inputs.emplace_back(text.substr(0, text.find('.'))), '`');
  }
  return inputs;
}

/// The names that the written columns have in `table`. Refuses a computed one.
Result<std::unordered_set<std::string_view>> WrittenNames(const file::Schema& table,
                                                          std::span<const Field> written) {
  std::unordered_set<int32_t> ids;
  for (const Field& field : written) ids.insert(field.id);
  std::unordered_set<std::string_view> names;
  for (const Field& column : table.fields) {
    if (!ids.contains(column.id)) continue;
    if (IsComputed(column)) {
      return Status::Invalid("'", column.name,
                             "' is a LanceDB computed column, whose values only its own definition "
                             "may set; leave it out");
    }
    names.insert(column.name);
  }
  return names;
}

Status Refuse(const ColumnEdit& edit, const std::string& reason) {
  constexpr std::array<std::string_view, 4> kVerbs = {"change the nullability of", "rename", "cast",
                                                      "drop"};
  return Status::Invalid("cannot ", kVerbs[static_cast<int>(edit.kind)],
                         edit.nested ? " a field of '" : " '", edit.column, "': ", reason);
}

using EditsByColumn = std::unordered_map<std::string_view, std::vector<const ColumnEdit*>>;

Status CheckComputedColumn(const Field& computed, EditsByColumn& edits) {
  // The schema's metadata repeats the exact fields that a registered function reads and writes.
  const bool registered = computed.Setting(kComputedKind) == "function";
  for (const ColumnEdit* edit : edits[computed.name]) {
    if (registered) return Refuse(*edit, "a LanceDB function computes it; use LanceDB for that");
    if (edit->kind == Kind::kDrop && !edit->nested) return Status::OK();
    if (edit->kind == Kind::kCast || (edit->nested && edit->kind != Kind::kNullability)) {
      return Refuse(*edit, "it is a LanceDB computed column; drop it and declare it again");
    }
  }
  ARROW_ASSIGN_OR_RAISE(const auto inputs, InputsOf(computed));
  for (const std::string& input : inputs) {
    const auto found = edits.find(input);
    if (found == edits.end()) continue;
    for (const ColumnEdit* edit : found->second) {
      if (edit->kind == Kind::kNullability && !registered) continue;
      return Refuse(*edit, "the LanceDB computed column '" + computed.name +
                               "' reads it; drop that column first");
    }
  }
  return Status::OK();
}

}  // namespace

Status CheckLanceDbAllowsAppend(const file::Schema& table, std::span<const Field> written) {
  return WrittenNames(table, written).status();
}

Status CheckLanceDbAllowsUpdate(const file::Schema& table, std::span<const Field> written) {
  ARROW_ASSIGN_OR_RAISE(const auto names, WrittenNames(table, written));
  ARROW_ASSIGN_OR_RAISE(const auto embeddings, EmbeddingsOf(table));
  for (const auto& [source, vector] : embeddings) {
    if (!names.contains(source) || names.contains(vector)) continue;
    return Status::Invalid("'", source, "' is the source of a LanceDB embedding function, so '",
                           vector, "' would go stale; write both columns in the same job");
  }
  return Status::OK();
}

Status CheckLanceDbAllowsEdits(const file::Schema& table, std::span<const ColumnEdit> edits) {
  EditsByColumn by_column;
  for (const ColumnEdit& edit : edits) by_column[edit.column].push_back(&edit);
  for (const Field& column : table.fields) {
    if (IsComputed(column)) ARROW_RETURN_NOT_OK(CheckComputedColumn(column, by_column));
  }
  ARROW_ASSIGN_OR_RAISE(const auto embeddings, EmbeddingsOf(table));
  for (const Embedding& embedding : embeddings) {
    for (const std::string* name : {&embedding.source, &embedding.vector}) {
      for (const ColumnEdit* edit : by_column[*name]) {
        if (edit->nested || (edit->kind != Kind::kRename && edit->kind != Kind::kDrop)) continue;
        return Refuse(*edit, "a LanceDB embedding function computes '" + embedding.vector +
                                 "' from '" + embedding.source + "', and knows both by name");
      }
    }
  }
  return Status::OK();
}

void RemoveComputedMarks(Field& field) {
  std::erase_if(field.metadata, [](const auto& entry) {
    return entry.first == kComputed || entry.first.starts_with("computed_column.") ||
           entry.first.starts_with("computed_refresh.");
  });
}

}  // namespace pennon::table
