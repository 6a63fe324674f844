// Lance's functions of JSON. `json_get` and its kin take one key, and the others take a path.
#include <array>
#include <cmath>

#include "sql/characters.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/text.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/json/path.h"
#include "sql/json/values.h"

namespace pennon::sql {
namespace {

using codec::JsonbValue;
using Text = std::string_view;
using Selected = std::span<const JsonbValue>;
namespace jsonb = codec::jsonb;

/// Looks into one document after another. What it returns is valid until the next.
class DocumentReader {
 public:
  /// The value of an object's key, or the item of an array whose index is written in `key`.
  Result<std::optional<JsonbValue>> Member(Text document, Text key) {
    ARROW_ASSIGN_OR_RAISE(const JsonbValue root, Open(document));
    if (!root.is_array()) return root.Find(key);
    const auto index =
        key == TrimSpace(key) && !key.starts_with('-') ? ParseInteger(key) : std::nullopt;
    const Selected items = ItemsOf(root);
    if (!index || *index >= std::ssize(items)) return std::nullopt;
    return items[static_cast<size_t>(*index)];
  }

  Result<Selected> Select(Text document, Text path) {
    if (!path_ || path != path_text_) {
      ARROW_ASSIGN_OR_RAISE(path_, JsonPath::Parse(path));
      path_text_ = path;
    }
    ARROW_ASSIGN_OR_RAISE(const JsonbValue root, Open(document));
    ARROW_RETURN_NOT_OK(path_->Select(root, matches_));
    return Selected(matches_);
  }

  /// Empty unless `value` is an array.
  Selected ItemsOf(const JsonbValue& value) {
    items_.clear();
    if (value.is_array()) value.AppendMembers(items_);
    return items_;
  }

  /// The JSON text of one value, or of an array of several.
  Result<Text> Print(Selected values) {
    printed_.Truncate(0);
    for (const JsonbValue& value : values) {
      if (values.size() > 1) printed_.Push(printed_.empty() ? '[' : ',');
      value.Print(printed_);
      if (printed_.size() > INT32_MAX) return Status::Invalid("the JSON would exceed 2 GiB");
    }
    if (values.size() > 1) printed_.Push(']');
    return AsText(printed_);
  }

  /// A string without its quotes, or the text of a number or a boolean.
  std::optional<Text> ScalarText(const JsonbValue& value) {
    if (value.kind == jsonb::kNull || value.kind == jsonb::kContainer) return std::nullopt;
    return value.kind == jsonb::kString ? AsText(value.payload) : *Print({&value, 1});
  }

 private:
  Result<JsonbValue> Open(Text document) {
    encoded_.Truncate(0);
    ARROW_RETURN_NOT_OK(encoder_.Encode(document, encoded_));
    return JsonbValue::Of(encoded_);
  }

  codec::JsonbEncoder encoder_;
  ByteVector encoded_;
  ByteVector printed_;
  std::string path_text_;
  std::optional<JsonPath> path_;
  std::vector<JsonbValue> matches_;
  std::vector<JsonbValue> items_;
};

/// A node that gives `body(reader, document, other arguments...)` for each row.
template <typename Out, typename... In, typename Body>
Result<NodePtr> OfDocuments(const TypePtr& type, const Nodes& args, Body body) {
  Nodes operands;
  for (const NodePtr& arg : args) {
    ARROW_ASSIGN_OR_RAISE(NodePtr text, operands.empty() ? JsonText(arg) : PrintedArg(arg));
    operands.push_back(std::move(text));
  }
  const auto kernel = [type, body](const Datums& values, Rows& rows) {
    DocumentReader reader;
    return MapRows<Out, Text, In...>(type, values, rows, [&](Text document, In... rest) {
      return body(reader, document, rest...);
    });
  };
  return Apply(type, operands, kernel, Fails::kSometimes);
}

/// Gives `convert` of the member that `args[1]` names, or null if there is none.
template <typename Out>
Result<NodePtr> OfMember(const TypePtr& type, const Nodes& args,
                         std::optional<Out> (*convert)(DocumentReader&, const JsonbValue&)) {
  return OfDocuments<Out, Text>(
      type, args,
      [convert](DocumentReader& reader, Text document, Text key) -> Result<std::optional<Out>> {
        ARROW_ASSIGN_OR_RAISE(const auto member, reader.Member(document, key));
        return member ? convert(reader, *member) : std::nullopt;
      });
}

/// Gives `body(reader, selected, other arguments...)` for what the path `args[1]` selects.
template <typename Out, typename... In, typename Body>
Result<NodePtr> OfSelected(const TypePtr& type, const Nodes& args, Body body) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr path, TextArg(args[1]));
  if (path->constant && path->constant->is_valid) {
    ARROW_RETURN_NOT_OK(JsonPath::Parse(TextOf(*path->constant)));
  }
  return OfDocuments<Out, Text, In...>(type, args,
                                       [body](DocumentReader& reader, Text document, Text steps,
                                              In... rest) -> Result<std::optional<Out>> {
                                         ARROW_ASSIGN_OR_RAISE(const Selected selected,
                                                               reader.Select(document, steps));
                                         return body(reader, selected, rest...);
                                       });
}

/// The text of a number, of a boolean as 0 or 1, or of a string that has no spaces around it.
Text NumberText(DocumentReader& reader, const JsonbValue& value) {
  if (value.kind == jsonb::kTrue) return "1";
  if (value.kind == jsonb::kFalse) return "0";
  const Text text = reader.ScalarText(value).value_or("");
  return text == TrimSpace(text) ? text : "";
}

std::optional<Text> MemberAsJson(DocumentReader& reader, const JsonbValue& value) {
  return *reader.Print({&value, 1});  // One value is far below the limit on the text.
}

std::optional<Text> MemberAsString(DocumentReader& reader, const JsonbValue& value) {
  return reader.ScalarText(value);
}

std::optional<double> MemberAsFloat(DocumentReader& reader, const JsonbValue& value) {
  return ParseFloat<double>(NumberText(reader, value));
}

/// A fraction is rounded, with a half away from zero.
std::optional<int64_t> MemberAsInteger(DocumentReader& reader, const JsonbValue& value) {
  const Text text = NumberText(reader, value);
  if (const auto whole = ParseInteger(text)) return Narrow<int64_t>(*whole);
  const double rounded = std::round(ParseFloat<double>(text).value_or(NAN));
  if (rounded >= -0x1p63 && rounded < 0x1p63) return static_cast<int64_t>(rounded);
  return std::nullopt;
}

std::optional<bool> MemberAsBoolean(DocumentReader& reader, const JsonbValue& value) {
  if (value.kind == jsonb::kString) {
    const std::string word = LowerAscii(AsText(value.payload));
    if (!IsOneOf(word, "true yes false no")) return std::nullopt;
    return IsOneOf(word, "true yes");
  }
  const std::optional<double> number = MemberAsFloat(reader, value);
  return number ? std::optional(*number != 0) : std::nullopt;
}

Result<NodePtr> JsonGet(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, OfMember(arrow::utf8(), args, MemberAsJson));
  return Reinterpret(text, JsonType());
}

Result<NodePtr> JsonExtract(const Nodes& args) {
  return OfSelected<Text>(
      arrow::utf8(), args,
      [](DocumentReader& reader, Selected selected) -> Result<std::optional<Text>> {
        if (selected.empty()) return std::nullopt;
        return reader.Print(selected).As<std::optional<Text>>();
      });
}

Result<NodePtr> JsonExists(const Nodes& args) {
  return OfSelected<bool>(arrow::boolean(), args, [](DocumentReader&, Selected selected) {
    return std::optional(!selected.empty());
  });
}

Result<NodePtr> JsonArrayLength(const Nodes& args) {
  return OfSelected<int64_t>(
      arrow::int64(), args,
      [](DocumentReader& reader, Selected selected) -> std::optional<int64_t> {
        if (selected.empty() || !selected[0].is_array()) return std::nullopt;
        return std::ssize(reader.ItemsOf(selected[0]));
      });
}

/// The wanted value is the JSON text of an item, or for a string also what is between its quotes.
Result<NodePtr> JsonArrayContains(const Nodes& args) {
  return OfSelected<bool, Text>(
      arrow::boolean(), args,
      [](DocumentReader& reader, Selected selected, Text wanted) -> std::optional<bool> {
        for (const JsonbValue& array : selected) {
          for (const JsonbValue& item : reader.ItemsOf(array)) {
            const Text text = *MemberAsJson(reader, item);
            const bool quoted = item.kind == jsonb::kString;
            if (text == wanted || (quoted && text.substr(1, text.size() - 2) == wanted))
              return true;
          }
        }
        return false;
      });
}

constexpr auto kJsonFunctions = std::to_array<Function>({
    {"json_get", 2, 2, JsonGet},
    {"json_get_string", 2, 2,
     [](const Nodes& args) { return OfMember(arrow::utf8(), args, MemberAsString); }},
    {"json_get_int", 2, 2,
     [](const Nodes& args) { return OfMember(arrow::int64(), args, MemberAsInteger); }},
    {"json_get_float", 2, 2,
     [](const Nodes& args) { return OfMember(arrow::float64(), args, MemberAsFloat); }},
    {"json_get_bool", 2, 2,
     [](const Nodes& args) { return OfMember(arrow::boolean(), args, MemberAsBoolean); }},
    {"json_extract", 2, 2, JsonExtract},
    {"json_exists", 2, 2, JsonExists},
    {"json_array_length", 2, 2, JsonArrayLength},
    {"json_array_contains", 3, 3, JsonArrayContains},
});

}  // namespace

std::span<const Function> JsonFunctions() { return kJsonFunctions; }

}  // namespace pennon::sql
