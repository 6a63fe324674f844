#include "base/json.h"

#include <arrow/array.h>
#include <arrow/json/options.h>
#include <arrow/json/reader.h>
#include <arrow/record_batch.h>

namespace pennon {

Result<JsonMembers> ParseJsonObject(std::string text, const std::vector<std::string>& integers,
                                    const std::vector<std::string>& strings) {
  arrow::FieldVector fields;
  for (const std::string& name : integers) fields.push_back(arrow::field(name, arrow::int64()));
  for (const std::string& name : strings) fields.push_back(arrow::field(name, arrow::utf8()));
  const arrow::json::ParseOptions options{
      .explicit_schema = arrow::schema(fields),
      .newlines_in_values = true,
      .unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore};
  const auto parsed = arrow::json::ParseOne(options, arrow::Buffer::FromString(std::move(text)));
  if (!parsed.ok()) return Corrupt(parsed.status().message());
  const arrow::RecordBatch& object = **parsed;
  if (object.num_rows() != 1) return Corrupt("it does not hold one JSON object");
  JsonMembers members;
  for (int i = 0; i < object.num_columns(); ++i) {
    const auto column = object.column(i);
    if (column->IsNull(0)) continue;
    if (i < std::ssize(integers)) {
      members.integers[object.column_name(i)] = arrow::Int64Array(column->data()).Value(0);
    } else {
      members.strings[object.column_name(i)] = arrow::StringArray(column->data()).GetString(0);
    }
  }
  return members;
}

}  // namespace pennon
