#include "base/json.h"

#include <cctype>
#include <utility>

#include <arrow/array.h>
#include <arrow/json/options.h>
#include <arrow/json/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/string.h>

namespace pennon {
namespace {

std::string JsonOf(int64_t number) { return std::to_string(number); }

std::string JsonOf(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<uint8_t>(c) < ' ' ? "\\u00" + arrow::HexEncode(&c, 1) : std::string(1, c);
  }
  return quoted + '"';
}

template <typename Item>
std::string JsonOf(const std::vector<Item>& items) {
  std::string list = "[";
  for (const Item& item : items) list.append(list.size() > 1 ? "," : "").append(JsonOf(item));
  return list + ']';
}

void ReadJsonValue(const arrow::Array& values, int64_t at, int64_t& number) {
  number = static_cast<const arrow::Int64Array&>(values).Value(at);
}

void ReadJsonValue(const arrow::Array& values, int64_t at, std::string& text) {
  text = static_cast<const arrow::StringArray&>(values).GetString(at);
}

template <typename Item>
void ReadJsonValue(const arrow::Array& values, int64_t at, std::vector<Item>& list) {
  const auto items = static_cast<const arrow::ListArray&>(values).value_slice(at);
  for (int64_t i = 0; i < items->length(); ++i) {
    if (items->IsValid(i)) ReadJsonValue(*items, i, list.emplace_back());
  }
}

}  // namespace

std::string JsonMembers::Serialize() const {
  std::string members = "{";
  const auto add = [&](const auto& values) {
    for (const auto& [name, value] : values) {
      const std::string text = JsonOf(value);
      if (text == "[]" || text == "\"\"") continue;
      members.append(members.size() > 1 ? "," : "").append(JsonOf(name)).append(":").append(text);
    }
  };
  add(integers);
  add(strings);
  add(string_lists);
  add(integer_lists);
  return members + '}';
}

Result<JsonMembers> ParseJsonObject(std::string text, const JsonNames& names) {
  arrow::FieldVector fields;
  const auto expect = [&](const auto& some, const std::shared_ptr<arrow::DataType>& type) {
    for (const std::string& name : some) fields.push_back(arrow::field(name, type));
  };
  expect(names.integers, arrow::int64());
  expect(names.strings, arrow::utf8());
  expect(names.integer_lists, arrow::list(arrow::int64()));
  expect(names.string_lists, arrow::list(arrow::utf8()));
  const arrow::json::ParseOptions options{
      .explicit_schema = arrow::schema(fields),
      .newlines_in_values = true,
      .unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore};
  const auto parsed = arrow::json::ParseOne(options, arrow::Buffer::FromString(std::move(text)));
  if (!parsed.ok()) return Corrupt(parsed.status().message());
  const arrow::RecordBatch& object = **parsed;
  if (object.num_rows() != 1) return Corrupt("it does not hold one JSON object");
  const auto read = [&](const auto& some, auto& values) {
    for (const std::string& name : some) {
      const auto column = object.GetColumnByName(name);
      if (column->IsValid(0)) ReadJsonValue(*column, 0, values[name]);
    }
  };
  JsonMembers members;
  read(names.integers, members.integers);
  read(names.strings, members.strings);
  read(names.integer_lists, members.integer_lists);
  read(names.string_lists, members.string_lists);
  return members;
}

Result<JsonTexts> SplitJsonObject(const std::string& text) {
  ARROW_RETURN_NOT_OK(ParseJsonObject(text, {}));
  JsonTexts members;
  std::string name;
  std::string part;
  int depth = 0;
  bool quoted = false;
  for (size_t i = text.find('{') + 1; i < text.size() && depth >= 0; ++i) {
    const char c = text[i];
    if (!quoted && std::isspace(static_cast<uint8_t>(c)) != 0) continue;
    if (!quoted && (c == '{' || c == '[')) ++depth;
    if (!quoted && (c == '}' || c == ']')) --depth;
    if (!quoted && depth == 0 && c == ':') {
      name = std::exchange(part, "");
    } else if (!quoted && (depth < 0 || (depth == 0 && c == ','))) {
      if (!name.empty()) members[name.substr(1, name.size() - 2)] = std::exchange(part, "");
    } else {
      part += c;
      if (c == '\\') part += text[++i];
      if (c == '"') quoted = !quoted;
    }
  }
  return members;
}

std::string JoinJsonObject(const JsonTexts& members) {
  std::string text = "{";
  for (const auto& [name, value] : members) {
    text.append(text.size() > 1 ? ",\"" : "\"").append(name).append("\":").append(value);
  }
  return text + '}';
}

std::string QuoteJson(const std::string& text) { return JsonOf(text); }

}  // namespace pennon
