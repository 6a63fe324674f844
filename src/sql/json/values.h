// JSON as a type of SQL. A JSON value is text in Arrow's extension type, so it acts as a string
// wherever one is wanted. In a schema, a list or a struct, it is a string whose field names the
// extension.
#pragma once

#include "sql/eval/cast.h"

namespace pennon::sql {

TypePtr JsonType();
bool IsJson(const arrow::DataType& type);

/// The type that the values of a field have in SQL.
TypePtr ValueTypeOf(const arrow::Field& field);

/// `values`, which come from `field`, with the type `ValueTypeOf(field)`.
NodePtr AsDeclaredBy(const arrow::Field& field, const NodePtr& values);

/// A nullable field for the plain values of `type`, which says so if they are JSON.
std::shared_ptr<arrow::Field> FieldFor(std::string name, const TypePtr& type);

/// `result`, which is chosen from `sources`, as JSON if they are. NULL counts as JSON beside it,
/// and so does a constant string that is valid JSON.
NodePtr JsonLike(const NodePtr& result, const Nodes& sources);

/// The text of JSON, of a string, or of bytes in Lance's binary form. A string is not checked.
Result<NodePtr> JsonText(const NodePtr& value);

/// Gives the text as a column would store it: without spaces, and with sorted keys.
Result<NodePtr> CastToJson(const NodePtr& value, OnBadValue on_bad_value);

}  // namespace pennon::sql
