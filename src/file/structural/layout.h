// The PageLayout message: how a page's buffers hold its levels and values.
#pragma once

#include <variant>

#include "file/structural/encoding.h"
#include "file/structural/shape.h"

namespace pennon::file::structural {

/// What a page says of one layer. The numbers are the stored ones.
enum class Declared : uint8_t {
  kValidItem = 1,
  kValidList = 2,
  kNullableItem = 3,
  kNullableList = 4,
  kEmptiableList = 5,
  kNullableEmptiableList = 6,
};

/// Buffers: a word for each chunk, the chunks, the dictionary if any, the row index if any.
struct MiniBlock {
  std::optional<Encoding> rep;
  std::optional<Encoding> def;
  Encoding values;
  std::optional<Encoding> dictionary;
  int64_t dictionary_size = 0;
  int64_t value_buffers = 0;
  /// Further numbers for each chunk in the row index, after the first; 0 if there is none.
  int64_t index_depth = 0;
  int64_t slots = 0;
  /// Whether sizes take 32 bits, as they do from format 2.2 on.
  bool large = false;

  int64_t size_width() const { return large ? 4 : 2; }
};

/// Buffers: the entries, each a control word and a value; where rows start, unless they are all of
/// one size.
struct FullZip {
  int rep_bits = 0;
  int def_bits = 0;
  /// The size of a value, or of its length if they vary.
  int64_t bits = 0;
  bool variable = false;
  int64_t entries = 0;
  int64_t slots = 0;
  Encoding values;

  int64_t control_width() const {
    const int total = rep_bits + def_bits;
    return total <= 16 ? CeilDiv(total, 8) : 4;
  }
};

/// At most one value. Buffers: that value unless it is inline or missing; both levels or neither.
struct Constant {
  std::optional<std::string> value;
  /// Raw levels have no encoding.
  std::optional<Encoding> rep;
  std::optional<Encoding> def;
  int64_t rep_count = 0;
  int64_t def_count = 0;
};

struct Layout {
  /// Innermost first.
  std::vector<Declared> layers;
  std::variant<Constant, MiniBlock, FullZip> form;
  /// Only for a page of legacy blobs: its real layers. The rest is then of its descriptors.
  std::optional<std::vector<Declared>> blob_layers;

  static Result<Layout> Parse(std::string_view message);
  std::string Serialize() const;
};

/// Translates between a page's definition levels, which only number the cases that it declares, and
/// those of a `Shape`.
class LevelMap {
 public:
  static Result<LevelMap> Make(const Shape& shape, std::span<const Declared> layers);

  /// The page's highest level.
  Level max_def() const { return static_cast<Level>(to_shape_.size() - 1); }
  Level ToShape(Level stored) const { return to_shape_[stored]; }
  /// Checks the levels, and changes them in place.
  Status ToShape(std::span<Level> levels) const;
  /// Every level must be one that the page declares.
  void ToPage(std::span<Level> levels) const;

 private:
  bool identity() const;

  std::vector<Level> to_shape_{0};
};

}  // namespace pennon::file::structural
