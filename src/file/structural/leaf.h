#pragma once

#include "codec/levels.h"
#include "file/structural/shape.h"

namespace pennon::file::structural {

/// Where a row begins in a `Leaf`.
struct Position {
  int64_t entry = 0;
  int64_t slot = 0;
};

/// Rows of one column in memory, between Arrow's arrays and a page's encoding.
struct Leaf {
  /// `shape` must outlive it.
  explicit Leaf(const Shape& shape)
      : shape(&shape),
        values(shape.type),
        dictionary(shape.dictionary ? Values(shape.dictionary->items) : Values()) {}

  const Shape* shape;
  int64_t rows = 0;
  int64_t entries = 0;
  /// One for each entry, if there are lists.
  PoolVector<Level> rep;
  /// Entries past its end have level 0.
  PoolVector<Level> def;
  Values values;
  /// What the values index, for an Arrow dictionary. Its items may repeat.
  Values dictionary;

  int64_t memory() const {
    return rep.byte_size() + def.byte_size() + values.memory() + dictionary.memory();
  }

  /// Makes room for `times` what `other` holds.
  void ReserveLike(const Leaf& other, double times);

  /// Adds entries, but neither their rows nor their values. Null stands for levels of 0.
  void AppendLevels(const Level* reps, const Level* defs, int64_t count);
  /// Adds rows of one entry each, with blank values.
  void AppendBlank(int64_t count, Level level);
  /// Adds `count` rows of `other` from `from`, and moves that past them. Indices into a dictionary
  /// are copied as they are.
  void AppendRows(const Leaf& other, Position& from, int64_t count);

  /// Replaces rows with those of `other` from `from`, and moves that past them. Only for values
  /// of fixed width without lists.
  void Overwrite(Range range, const Leaf& other, Position& from);

  /// The entries among these that own a value slot.
  int64_t CountSlots(Range range) const;

  /// Calls `visit(slot)` for each slot that holds no value, from `from` on.
  template <typename Visit>
  void ForEachNullSlot(Position from, const Visit& visit) const {
    const int64_t count = def.size() - from.entry;
    if (count <= 0) return;
    // By masks, since a branch for each entry is unpredictable where nulls are scattered.
    const Level visible = shape->visible();
    PoolVector<uint64_t> nulls(codec::MaskWords(count));
    codec::MaskLevels(def.data() + from.entry, count, 1, visible, nulls.data());
    if (shape->has_lists()) {
      PoolVector<uint64_t> slots(nulls.size());
      codec::MaskLevels(def.data() + from.entry, count, 0, visible, slots.data());
      codec::CompressMask(nulls.data(), slots.data(), count, nulls.data());
    }
    for (int64_t word = 0; word < nulls.size(); ++word) {
      for (uint64_t rest = nulls[word]; rest != 0; rest &= rest - 1) {
        visit(from.slot + 64 * word + std::countr_zero(rest));
      }
    }
  }
};

}  // namespace pennon::file::structural
