#include "sql/json/values.h"

#include <algorithm>

#include <arrow/extension/json.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/utf8.h>

#include "codec/jsonb.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

constexpr const char* kExtensionKey = "ARROW:extension:name";
constexpr const char* kJsonExtension = "arrow.json";

bool CanStandForJson(const NodePtr& node) {
  if (IsJson(*node->type) || Is(node, kNull)) return true;
  if (!node->constant || !Is(node, kString) || !node->constant->is_valid) return false;
  ByteVector encoded;
  return codec::JsonbEncoder().Encode(TextOf(*node->constant), encoded).ok();
}

Result<Datum> FromBinaryForm(const Datums& args, Rows& rows) {
  ByteVector text;
  return MapRows<Text, Text>(arrow::utf8(), args, rows, [&](Text bytes) -> Result<Text> {
    text.Truncate(0);
    if (codec::DecodeJsonb(AsBytes(bytes), text).ok() && arrow::util::ValidateUTF8(AsText(text))) {
      return AsText(text);
    }
    return Status::Invalid("the bytes are not in Lance's binary form of JSON");
  });
}

}  // namespace

TypePtr JsonType() { return arrow::extension::json(); }

bool IsJson(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == kJsonExtension;
}

TypePtr ValueTypeOf(const arrow::Field& field) {
  const bool marked = Is(*field.type(), kString) && field.metadata() &&
                      field.metadata()->Get(kExtensionKey).ValueOr("") == kJsonExtension;
  return marked ? arrow::extension::json(field.type()) : field.type();
}

NodePtr AsDeclaredBy(const arrow::Field& field, const NodePtr& values) {
  return Reinterpret(values, ValueTypeOf(field));
}

std::shared_ptr<arrow::Field> FieldFor(std::string name, const TypePtr& type) {
  auto field = arrow::field(std::move(name), PlainType(type));
  if (!IsJson(*type)) return field;
  // pylance appends to the column only if it has both keys, as pyarrow's type gives them.
  return field->WithMetadata(
      arrow::key_value_metadata({kExtensionKey, "ARROW:extension:metadata"}, {kJsonExtension, ""}));
}

NodePtr JsonLike(const NodePtr& result, const Nodes& sources) {
  const bool json = std::ranges::any_of(sources, [](auto& node) { return IsJson(*node->type); }) &&
                    std::ranges::all_of(sources, CanStandForJson) && Is(result, kString);
  return json ? Reinterpret(result, arrow::extension::json(result->type)) : result;
}

Result<NodePtr> JsonText(const NodePtr& value) {
  NodePtr plain = Plain(value);
  if (Is(plain, kString)) return plain;
  if (Is(plain, kNull)) return NullOf(arrow::utf8());
  if (!arrow::is_binary(*plain->type))
    return Status::Invalid("expected JSON, found ", *value->type);
  return Apply(arrow::utf8(), {plain}, FromBinaryForm, Fails::kSometimes);
}

Result<NodePtr> CastToJson(const NodePtr& value, OnBadValue on_bad_value) {
  if (value->type->Equals(*JsonType())) return value;
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, JsonText(value));
  const bool strict = on_bad_value == OnBadValue::kFail;
  const auto kernel = [strict](const Datums& args, Rows& rows) {
    codec::JsonbEncoder encoder;
    ByteVector encoded;
    ByteVector printed;
    const auto normalize = [&](Text given) -> Result<std::optional<Text>> {
      encoded.Truncate(0);
      printed.Truncate(0);
      const Status parsed = encoder.Encode(given, encoded);
      if (strict) ARROW_RETURN_NOT_OK(parsed);
      if (!parsed.ok()) return std::nullopt;
      codec::JsonbValue::Of(encoded).Print(printed);
      return AsText(printed);
    };
    return MapRows<Text, Text>(arrow::utf8(), args, rows, normalize);
  };
  return Reinterpret(
      Apply(arrow::utf8(), {text}, kernel, strict ? Fails::kSometimes : Fails::kNever), JsonType());
}

}  // namespace pennon::sql
