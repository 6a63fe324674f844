// A page declares only the nulls and empty lists that it has, but Lance's readers need more:
//
// - A struct above a list must be declared alike on all pages, so it follows the schema: it may be
//   null if it or a struct around it may.
// - A list right inside a struct that may be null must be declared as one that may be null.
// - Older readers also need nested lists to be declared alike on all pages.
// - A dictionary column's page without any value must declare a leaf that may be null, or the slots
//   under a null struct come back as indices into an empty dictionary.
// - A struct or leaf inside a struct that may be null must be declared so too. Lance gives each
//   layer only the nulls that it declares, and its filters and projections look at a field alone.

#include "file/structural/page_levels.h"

#include "codec/levels.h"

namespace pennon::file::structural {
namespace {

bool StructAboveList(const Layer& layer) { return !layer.list() && layer.rep > 0; }

/// Whether the schema lets this struct be null, or one around it with no list in between.
bool MayBeNull(const Shape& shape, size_t layer) {
  for (; layer < shape.layers.size() && !shape.layers[layer].list(); ++layer) {
    if (shape.layers[layer].nullable) return true;
  }
  return false;
}

}  // namespace

Result<PageLevels> PageLevels::Of(const Leaf& leaf) {
  using enum Declared;
  const Shape& shape = *leaf.shape;
  const auto count = [&](Level low, Level high) {
    return codec::CountLevels(leaf.def.data(), leaf.def.size(), low, high);
  };
  PageLevels levels{.layers = std::vector<Declared>(shape.layers.size()),
                    .valid = leaf.entries - count(1, UINT16_MAX)};
  Declared outer = kValidItem;
  for (size_t i = shape.layers.size(); i-- > 0; outer = levels.layers[i]) {
    const Layer& layer = shape.layers[i];
    const bool null =
        count(layer.null, layer.null) > 0 || (i == 0 && shape.dictionary && levels.valid == 0);
    if (!layer.list()) {
      const bool needed = StructAboveList(layer) ? MayBeNull(shape, i) : outer == kNullableItem;
      levels.layers[i] = null || needed ? kNullableItem : kValidItem;
      continue;
    }
    const bool nested = shape.max_rep() > 1;
    const bool empty = nested || count(layer.empty(), layer.empty()) > 0;
    if (null || nested || outer == kNullableItem) {
      levels.layers[i] = empty ? kNullableEmptiableList : kNullableList;
    } else {
      levels.layers[i] = empty ? kEmptiableList : kValidList;
    }
  }
  ARROW_ASSIGN_OR_RAISE(const LevelMap map, LevelMap::Make(shape, levels.layers));
  levels.max_def = map.max_def();
  if (levels.max_def > 0) {
    levels.def.Append(leaf.def);
    levels.def.PadTo(leaf.entries, 0);
    map.ToPage(levels.def);
  }
  return levels;
}

bool HidesLeafNulls(const Layout& layout) {
  const std::vector<Declared>& layers = layout.layers;
  return layers.size() > 1 && layers[0] == Declared::kValidItem &&
         layers[1] == Declared::kNullableItem;
}

bool MayJoin(const Shape& shape, std::span<const Declared> layers) {
  if (!shape.has_lists()) return true;
  if (layers.size() != shape.layers.size()) return false;
  for (size_t i = 0; i < layers.size(); ++i) {
    const bool nullable = layers[i] == Declared::kNullableItem;
    if (StructAboveList(shape.layers[i]) && nullable != MayBeNull(shape, i)) return false;
  }
  return true;
}

}  // namespace pennon::file::structural
