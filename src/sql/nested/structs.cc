// Functions that make structs, and take their fields.
#include <array>
#include <set>

#include <arrow/api.h>

#include "sql/column_path.h"
#include "sql/diagnostics.h"
#include "sql/eval/cast.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/json/values.h"
#include "sql/nested/fields.h"

namespace pennon::sql {
namespace {

NodePtr StructOf(const std::vector<std::string>& names, Nodes values) {
  arrow::FieldVector fields;
  for (size_t i = 0; i < names.size(); ++i) {
    fields.push_back(FieldFor(names[i], values[i]->type));
    values[i] = Plain(values[i]);
  }
  const TypePtr type = arrow::struct_(fields);
  return Apply(type, std::move(values), [type](const Datums& args, Rows& rows) -> Result<Datum> {
    arrow::ArrayDataVector children;
    for (const Datum& arg : args) {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr child, rows.ToArray(arg));
      children.push_back(child->data());
    }
    return arrow::ArrayData::Make(type, rows.length(), {nullptr}, std::move(children), 0);
  });
}

Result<std::string> FieldName(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const auto name, ConstantText(arg, "the name of a field"));
  if (!name) return Status::Invalid("the name of a field is NULL");
  return *name;
}

Result<NodePtr> NamedStruct(const Nodes& args) {
  if (args.size() % 2 != 0) return Status::Invalid("expected a name and a value for each field");
  std::vector<std::string> names;
  std::set<std::string> seen;
  Nodes values;
  for (size_t i = 0; i < args.size(); i += 2) {
    ARROW_RETURN_NOT_OK(FieldName(args[i]).Value(&names.emplace_back()));
    if (!seen.insert(names.back()).second) {
      return Status::Invalid("two fields are named ", Quoted(names.back()));
    }
    values.push_back(args[i + 1]);
  }
  return StructOf(names, std::move(values));
}

Result<NodePtr> NumberedStruct(const Nodes& args) {
  std::vector<std::string> names;
  for (size_t i = 0; i < args.size(); ++i) names.push_back(std::string("c") + std::to_string(i));
  return StructOf(names, args);
}

/// Each further argument goes one level deeper.
Result<NodePtr> GetField(const Nodes& args) {
  NodePtr value = args[0];
  for (const NodePtr& key : std::span(args).subspan(1)) {
    if (Is(*PlainType(value->type), kMap)) {
      ARROW_ASSIGN_OR_RAISE(value, MapValue(Plain(value), key));
    } else {
      ARROW_ASSIGN_OR_RAISE(const std::string name, FieldName(key));
      ARROW_ASSIGN_OR_RAISE(value, FieldOf(value, name, /*exact=*/true));
    }
  }
  return value;
}

constexpr auto kStructFunctions = std::to_array<Function>({
    {"named_struct", 2, kAnyNumber, NamedStruct},
    {"struct row", 1, kAnyNumber, NumberedStruct},
    {"get_field", 2, kAnyNumber, GetField},
});

}  // namespace

Result<NodePtr> FieldOf(const NodePtr& parent, const std::string& name, bool exact) {
  if (Is(*PlainType(parent->type), kMap)) {
    return MapValue(Plain(parent), Constant(arrow::MakeScalar(name)));
  }
  ARROW_ASSIGN_OR_RAISE(const auto field, FindField(name, exact, *parent->type));
  const auto kernel = [field](const Datums& args, Rows& rows) {
    return StructField(args[0].make_array(), field->name(), rows.pool()).As<Datum>();
  };
  return AsDeclaredBy(*field, Apply(field->type(), {parent}, kernel));
}

std::span<const Function> StructFunctions() { return kStructFunctions; }

}  // namespace pennon::sql
