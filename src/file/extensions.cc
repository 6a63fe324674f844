#include "file/extensions.h"

#include <algorithm>

#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "file/logical_type.h"

namespace pennon::file {
namespace {

constexpr std::string_view kTensor = "arrow.fixed_shape_tensor";

/// The name is empty for a plain type.
struct Extension {
  std::string name;
  std::string parameters;
  std::shared_ptr<arrow::DataType> storage;
};

/// A type that is not registered with Arrow is named in its field's metadata.
Extension ExtensionOf(const arrow::Field& field) {
  if (const auto* type = dynamic_cast<const arrow::ExtensionType*>(field.type().get())) {
    return {type->extension_name(), type->Serialize(), type->storage_type()};
  }
  const auto& metadata = field.metadata();
  if (!metadata) return {.storage = field.type()};
  return {metadata->Get(kExtensionName).ValueOr(""), metadata->Get(kExtensionMetadata).ValueOr(""),
          field.type()};
}

/// The shape, and the order of the dimensions unless it is the plain one.
Result<std::array<std::vector<int64_t>, 2>> LayoutOf(const Extension& tensor) {
  using arrow::extension::FixedShapeTensorType;
  ARROW_ASSIGN_OR_RAISE(
      const auto type,
      FixedShapeTensorType(arrow::int8(), 1, {1}).Deserialize(tensor.storage, tensor.parameters));
  const auto& parsed = static_cast<const FixedShapeTensorType&>(*type);
  std::vector<int64_t> order = parsed.permutation();
  if (std::ranges::is_sorted(order)) order.clear();
  return std::array{parsed.shape(), order};
}

Result<bool> KeepsMeaning(const Extension& from, const Extension& to) {
  if (from.name.empty() || from.name == kArrowJson || from.name == kLanceJson) return true;
  if (to.name.empty()) {
    return !arrow::is_numeric(from.storage->id()) || from.storage->Equals(to.storage) ||
           from.name == "arrow.bool8";
  }
  if (from.name != to.name) return false;
  if (from.parameters == to.parameters) return true;
  if (from.name != kTensor) return false;
  ARROW_ASSIGN_OR_RAISE(const auto given, LayoutOf(from));
  ARROW_ASSIGN_OR_RAISE(const auto wanted, LayoutOf(to));
  return given == wanted;
}

std::string Describe(const Extension& type) {
  return type.name.empty() ? type.storage->ToString() : type.name + type.parameters;
}

}  // namespace

Status CheckKeepsMeaning(const arrow::Field& given, const Field& target) {
  if (target.is_blob()) return Status::OK();
  const Extension from = ExtensionOf(given);
  const Extension to{std::string(target.Setting(kExtensionName)),
                     std::string(target.Setting(kExtensionMetadata)), target.type};
  ARROW_ASSIGN_OR_RAISE(const bool kept, KeepsMeaning(from, to));
  if (!kept) {
    return Status::Invalid("cannot store ", Describe(from), " as ", Describe(to),
                           ": the values would mean something else");
  }
  const auto* fields = dynamic_cast<const arrow::StructType*>(from.storage.get());
  for (const Field& child : target.children) {
    const auto part = fields != nullptr                 ? fields->GetFieldByName(child.name)
                      : from.storage->num_fields() == 1 ? from.storage->field(0)
                                                        : nullptr;
    if (part) ARROW_RETURN_NOT_OK(In(CheckKeepsMeaning(*part, child), "field '", child.name, "'"));
  }
  return Status::OK();
}

}  // namespace pennon::file
