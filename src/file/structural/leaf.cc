#include "file/structural/leaf.h"

#include "codec/levels.h"

namespace pennon::file::structural {

void Leaf::ReserveLike(const Leaf& other, double times) {
  const auto reserve = [times](auto& own, const auto& model) {
    own.Reserve(static_cast<int64_t>(times * double(model.size())));
  };
  reserve(rep, other.rep);
  reserve(def, other.def);
  reserve(values.bytes, other.values.bytes);
  reserve(values.offsets, other.values.offsets);
}

void Leaf::AppendLevels(const Level* reps, const Level* defs, int64_t count) {
  if (shape->has_lists()) rep.Append(reps, count);
  if (defs != nullptr) {
    def.PadTo(entries, 0);
    def.Append(defs, count);
  }
  entries += count;
}

void Leaf::AppendBlank(int64_t count, Level level) {
  if (shape->has_lists()) rep.Fill(count, shape->max_rep());
  if (level != 0) {
    def.PadTo(entries, 0);
    def.Fill(count, level);
  }
  if (level == 0 && values.variable() && !shape->type.parts.empty()) {
    // A valid packed struct holds each of its fields, or the length of it.
    size_t size = 0;
    for (const ValueType& part : shape->type.parts)
      size += part.variable() ? part.offset_width : part.width;
    const std::vector<uint8_t> zeros(size);
    for (int64_t i = 0; i < count; ++i) values.Push(zeros);
  } else if (level <= shape->visible()) {
    values.AppendBlank(count);
  }
  entries += count;
  rows += count;
}

void Leaf::AppendRows(const Leaf& other, Position& from, int64_t count) {
  Range taken{from.entry, from.entry + count};
  if (shape->has_lists()) {
    const Level starts_row = shape->max_rep();
    int64_t left = count;
    for (taken.end = taken.begin; taken.end < other.entries; ++taken.end) {
      if (other.rep[taken.end] == starts_row && left-- == 0) break;
    }
    rep.Append(other.rep.data() + taken.begin, taken.size());
  }
  if (taken.begin < other.def.size()) {
    def.PadTo(entries, 0);
    def.Append(other.def.data() + taken.begin, std::min(taken.end, other.def.size()) - taken.begin);
  }
  const Range slots{from.slot, from.slot + other.CountSlots(taken)};
  values.Append(other.values, slots);
  entries += taken.size();
  rows += count;
  from = {taken.end, slots.end};
}

void Leaf::Overwrite(Range range, const Leaf& other, Position& from) {
  // Both vectors may end early, with `rest` implied for what follows.
  const auto copy = [&]<typename T>(PoolVector<T>& to, const PoolVector<T>& source, int64_t per_row,
                                    T rest) {
    if (to.empty() && source.empty()) return;
    to.PadTo(rows * per_row, rest);
    const int64_t size = range.size() * per_row;
    const int64_t known = std::clamp<int64_t>(source.size() - from.entry * per_row, 0, size);
    T* place = to.data() + range.begin * per_row;
    if (known > 0) std::copy_n(source.data() + from.entry * per_row, known, place);
    std::fill_n(place + known, size - known, rest);
  };
  copy(def, other.def, 1, Level{0});
  copy(values.bytes, other.values.bytes, values.width, uint8_t{0});
  for (size_t depth = 0; depth < values.items.size(); ++depth) {
    auto& [per_value, valid] = values.items[depth];
    copy(valid, other.values.items[depth].valid, per_value, uint8_t{1});
  }
  from = {from.entry + range.size(), from.slot + range.size()};
}

int64_t Leaf::CountSlots(Range range) const {
  const int64_t known = std::min(range.end, def.size()) - range.begin;
  if (!shape->has_lists() || known <= 0) return range.size();
  return range.size() - known +
         codec::CountLevels(def.data() + range.begin, known, 0, shape->visible());
}

}  // namespace pennon::file::structural
