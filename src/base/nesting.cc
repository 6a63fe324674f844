#include "base/nesting.h"

#include <algorithm>

#include <arrow/extension_type.h>
#include <arrow/type.h>

namespace pennon {
namespace {

bool FitsIn(const arrow::DataType& type, int levels) {
  if (levels == 0) return false;
  if (type.id() == arrow::Type::EXTENSION) {
    return FitsIn(*static_cast<const arrow::ExtensionType&>(type).storage_type(), levels);
  }
  if (type.id() == arrow::Type::DICTIONARY) {
    return FitsIn(*static_cast<const arrow::DictionaryType&>(type).value_type(), levels - 1);
  }
  return std::ranges::all_of(type.fields(),
                             [&](const auto& child) { return FitsIn(*child->type(), levels - 1); });
}

}  // namespace

Status NestedTooDeeply(std::string_view column) {
  return Status::Invalid("column '", column, "' is nested more than ", kMaxNesting,
                         " levels deep, which is the most that Arrow can pass between libraries");
}

Status CheckNesting(const arrow::FieldVector& columns) {
  for (const auto& column : columns) {
    if (!FitsIn(*column->type(), kMaxNesting)) return NestedTooDeeply(column->name());
  }
  return Status::OK();
}

}  // namespace pennon
