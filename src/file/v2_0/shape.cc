#include "file/v2_0/shape.h"

#include <arrow/type.h>
#include <arrow/util/checked_cast.h>

#include "file/hints.h"

namespace pennon::file::v2_0 {
namespace {

Result<Shape> ShapeOf(const Field& field, const Metadata& inherited) {
  Shape shape{.id = field.id,
              .name = field.name,
              .nullable = field.nullable,
              .blob = field.is_blob(),
              .arrow_type = field.type,
              .settings = SettingsOf(field, inherited),
              .key = field.logical_type};
  const arrow::Type::type id = field.type->id();
  bool storable = true;
  if (id == arrow::Type::DICTIONARY) {
    const auto& type = arrow::internal::checked_cast<const arrow::DictionaryType&>(*field.type);
    shape.kind = Shape::Kind::kDictionary;
    shape.type = ValueType::Fixed(sizeof(uint32_t));
    ARROW_ASSIGN_OR_RAISE(shape.item_type, ValueType::Of(*type.value_type()));
  } else if (id == arrow::Type::LIST || id == arrow::Type::LARGE_LIST) {
    shape.kind = Shape::Kind::kList;
    shape.type = ValueType::Fixed(sizeof(int64_t));
    shape.offset_width = id == arrow::Type::LIST ? 4 : 8;
  } else if (id == arrow::Type::STRUCT && (!field.is_leaf() || field.children.empty())) {
    shape.kind = Shape::Kind::kStruct;
  } else if (field.is_leaf()) {
    ARROW_ASSIGN_OR_RAISE(shape.type, ValueType::Of(*field.type));
    storable = shape.type.parts.empty() || shape.type.fixed();
  } else {
    storable = false;
  }
  if (!storable) {
    return Status::NotImplemented("the type ", field.type->ToString(), " needs format 2.2");
  }
  for (const Field& child : field.children) {
    if (field.is_leaf()) {
      shape.key += ' ' + child.logical_type;
    } else {
      ARROW_ASSIGN_OR_RAISE(shape.children.emplace_back(), ShapeOf(child, shape.settings));
    }
  }
  return shape;
}

}  // namespace

Result<Shape> Shape::Of(const Field& field) { return ShapeOf(field, {}); }

void Slots::AppendBlank(int64_t count, bool null) {
  if (null) {
    valid.PadTo(values.count, 1);
    valid.Fill(count, 0);
  }
  values.AppendBlank(count);
}

void Slots::Append(const Slots& other, Range slots) {
  if (slots.begin < other.valid.size()) {
    valid.PadTo(values.count, 1);
    valid.Append(&other.valid[slots.begin], std::min(slots.end, other.valid.size()) - slots.begin);
  }
  values.Append(other.values, slots);
}

}  // namespace pennon::file::v2_0
