#include "file/structural/shape.h"

#include <arrow/type.h>
#include <arrow/util/checked_cast.h>

#include "file/arrow_values.h"
#include "file/blob/form.h"
#include "file/hints.h"

namespace pennon::file::structural {
namespace {

using arrow::internal::checked_cast;

constexpr int64_t kMaxStride = 1 << 18;

Status NumberLevels(std::vector<Layer>& layers) {
  Level def = 0;
  Level rep = 0;
  int64_t stride = 1;
  for (Layer& layer : layers) {
    layer.null = def += layer.list() ? 2 : 1;
    layer.rep = rep += layer.list() ? 1 : 0;
    layer.stride = stride *= layer.repeats;
    if (stride > kMaxStride) {
      return Status::NotImplemented("a fixed-size list of more than ", kMaxStride, " structs");
    }
  }
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    layer->last_def = def;
    if (layer->list()) def = layer->empty() - 1;
  }
  return Status::OK();
}

Status Complete(const Field& leaf, Shape& shape) {
  shape.id = leaf.id;
  shape.empty_struct = leaf.logical_type == "struct" && leaf.children.empty();
  shape.legacy_blob = leaf.is_blob() && FormOf(leaf) == BlobForm::kLegacyDescriptors;
  std::ranges::reverse(shape.layers);
  ARROW_RETURN_NOT_OK(NumberLevels(shape.layers));
  if (leaf.type->id() == arrow::Type::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(
        ValueType items,
        ValueType::Of(*checked_cast<const arrow::DictionaryType&>(*leaf.type).value_type()));
    shape.dictionary = {std::move(items), leaf.type->byte_width(), MaxDictionaryItems(*leaf.type)};
    shape.type = ValueType::Fixed(sizeof(uint32_t));
  } else {
    ARROW_ASSIGN_OR_RAISE(shape.type, ValueType::Of(*leaf.type));
  }
  // Lance packs a vector as it does a string, though without a length.
  if (!std::ranges::all_of(shape.type.parts, &ValueType::scalar)) {
    shape.type.kind = ValueType::Kind::kVariable;
    shape.type.width = shape.type.item_width = 0;
  }
  if (shape.legacy_blob) shape.key = "blob ";
  for (const Layer& layer : shape.layers) shape.key += layer.list() ? 'l' : 's';
  leaf.ForEach([&](const Field& part) { shape.key += ' ' + part.logical_type; });
  return Status::OK();
}

Status Collect(const Field& field, int child, Shape shape, std::vector<Shape>& shapes) {
  shape.settings = SettingsOf(field, std::move(shape.settings));
  Layer& layer = shape.layers.emplace_back(Layer{.nullable = field.nullable, .child = child});
  if (field.is_leaf()) return Complete(field, shapes.emplace_back(std::move(shape)));
  const arrow::Type::type id = field.type->id();
  if (id == arrow::Type::FIXED_SIZE_LIST) {
    layer.repeats = checked_cast<const arrow::FixedSizeListType&>(*field.type).list_size();
  } else if (id != arrow::Type::STRUCT) {
    layer.offset_width = id == arrow::Type::LARGE_LIST ? 8 : 4;
  }
  for (int i = 0; i < std::ssize(field.children); ++i) {
    ARROW_RETURN_NOT_OK(Collect(field.children[i], i, shape, shapes));
  }
  return Status::OK();
}

}  // namespace

Result<std::vector<Shape>> ShapesOf(const Field& field) {
  std::vector<Shape> shapes;
  ARROW_RETURN_NOT_OK(Collect(field, 0, {}, shapes));
  return shapes;
}

}  // namespace pennon::file::structural
