// How one leaf column sits inside its top-level field.
//
// In memory, definition levels are numbered by the schema alone, so that all pages agree: from the
// leaf outwards, a struct or leaf takes one level for null, and a list one for empty and then one
// for null. Level 0 is a valid leaf value. Each page stores its own numbering; see `layout.h`.
#pragma once

#include <optional>

#include "file/schema.h"
#include "file/values.h"

namespace pennon::file::structural {

using Level = uint16_t;

/// The leaf itself or one field around it.
struct Layer {
  /// The bytes of an Arrow offset if it is a list or a map, or else 0.
  int offset_width = 0;
  bool nullable = false;
  /// Which child of the next layer out this is.
  int child = 0;
  /// The size of a fixed-size list of structs, or else 1.
  int64_t repeats = 1;
  /// The product of `repeats` from the leaf through this layer. Each slot of this layer's array has
  /// that many entries, with the same levels up to here; so has a list around them.
  int64_t stride = 1;

  /// Marks a null here. Lower levels are valid here.
  Level null = 0;
  /// An entry has a slot in this layer's array if its repetition level is at least `rep`, and its
  /// definition level at most `last_def`.
  Level rep = 0;
  Level last_def = 0;

  bool list() const { return offset_width != 0; }
  Level empty() const { return null - 1; }
};

struct Shape {
  int32_t id = -1;
  /// Innermost first.
  std::vector<Layer> layers;
  /// What a slot holds. For an Arrow dictionary that is a 32-bit index.
  ValueType type;

  struct ArrowDictionary {
    ValueType items;
    int64_t key_width;
    int64_t max_items;
  };
  std::optional<ArrowDictionary> dictionary;

  /// The `lance-encoding:` settings of the leaf and the fields around it, without that prefix.
  Metadata settings;
  bool empty_struct = false;
  /// Whether its pages have the layout of `blob_page.h`.
  bool legacy_blob = false;
  /// Equal for shapes that decode a page alike.
  std::string key;

  /// The repetition level that starts a row; 0 without lists.
  Level max_rep() const { return layers.back().rep; }
  bool has_lists() const { return max_rep() > 0; }
  /// Entries up to this definition level own a value slot.
  Level visible() const { return layers.front().last_def; }
  /// The column's rows for each row of the file.
  int64_t stride() const { return layers.back().stride; }
  /// The type of the values that pages hold.
  const ValueType& stored_type() const { return dictionary ? dictionary->items : type; }
};

/// One for each column of a top-level field, in their order.
Result<std::vector<Shape>> ShapesOf(const Field& field);

}  // namespace pennon::file::structural
