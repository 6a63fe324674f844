#include "file/structural/shred.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include "codec/levels.h"
#include "file/arrow_values.h"

namespace pennon::file::structural {
namespace {

using arrow::ArrayData;

/// Walks from the top-level field to the leaf, one layer at a time. Throughout, the entries up to
/// the layer's `last_def` stand for its `slots_`, in order.
class Shredder {
 public:
  Shredder(const Shape& shape, Range rows) : shape_(shape), slots_(rows), entries_(rows.size()) {
    if (shape.has_lists()) rep_.Fill(entries_, shape.max_rep());
  }

  Status Run(const ArrayData* array, Leaf& out) {
    const int64_t rows = entries_ * shape_.stride();
    for (size_t i = shape_.layers.size() - 1; i > 0; --i) {
      const Layer& layer = shape_.layers[i];
      MarkNulls(layer, *array);
      if (!layer.list()) {
        Descend(layer, *array);
      } else {
        ARROW_RETURN_NOT_OK(layer.offset_width == 4 ? Unfold<int32_t>(layer, *array)
                                                    : Unfold<int64_t>(layer, *array));
      }
      array = array->child_data[shape_.layers[i - 1].child].get();
    }
    MarkNulls(shape_.layers[0], *array);
    out.AppendLevels(rep_.data(), def_.empty() ? nullptr : def_.data(), entries_);
    out.rows += rows;
    if (shape_.dictionary) return AppendIndices(shape_.dictionary->items, *array, out);
    for (const Range range : slots_.ranges()) {
      ARROW_RETURN_NOT_OK(AppendFromArrow(shape_.type, *array, range, out.values));
    }
    return Status::OK();
  }

 private:
  /// Calls `visit(entry, slot)` for each entry that has a slot, and `skip(entry)` for the others.
  template <typename Visit, typename Skip>
  void Walk(const Layer& layer, const Visit& visit, const Skip& skip) const {
    int64_t entry = 0;
    for (const Range range : slots_.ranges()) {
      for (int64_t slot = range.begin; slot < range.end; ++slot) {
        while (def_[entry] > layer.last_def) skip(entry++);
        visit(entry++, slot);
      }
    }
    while (entry < entries_) skip(entry++);
  }

  Status AppendIndices(const ValueType& items, const ArrayData& array, Leaf& out) const {
    if (def_.empty() || shape_.layers.size() == 1) {
      return AppendFromArrowDictionary(items, array, slots_, out.values, out.dictionary);
    }
    // An index that a null struct hides may point anywhere, as into an empty dictionary.
    RowSet shown;
    const auto note = [&](int64_t entry, int64_t slot) {
      if (def_[entry] == 0) shown.Add({slot, slot + 1});
    };
    Walk(shape_.layers[0], note, [](int64_t) {});
    Values indices(shape_.type);
    ARROW_RETURN_NOT_OK(AppendFromArrowDictionary(items, array, shown, indices, out.dictionary));
    const auto* from = reinterpret_cast<const uint32_t*>(indices.bytes.data());
    auto* to = reinterpret_cast<uint32_t*>(out.values.Grow(slots_.size()));
    const auto spread = [&](int64_t entry, int64_t) { *to++ = def_[entry] == 0 ? *from++ : 0; };
    Walk(shape_.layers[0], spread, [](int64_t) {});
    return Status::OK();
  }

  void MarkNulls(const Layer& layer, const ArrayData& array) {
    if (slots_.empty() || array.GetNullCount() == 0) return;
    const uint8_t* valid = array.buffers[0] ? array.buffers[0]->data() : nullptr;
    if (def_.empty() && valid != nullptr && slots_.ranges().size() == 1) {
      return codec::LevelsFromBitmap(valid, array.offset + slots_.bounds().begin, entries_, 0,
                                     layer.null, def_.Grow(entries_));
    }
    def_.PadTo(entries_, 0);
    const auto mark = [&](int64_t entry, int64_t slot) {
      // The null type has no bitmap.
      if (valid == nullptr || !arrow::bit_util::GetBit(valid, array.offset + slot)) {
        def_[entry] = std::max(def_[entry], layer.null);
      }
    };
    Walk(layer, mark, [](int64_t) {});
  }

  void Descend(const Layer& layer, const ArrayData& array) {
    const RowSet parents = std::exchange(slots_, {});
    for (const Range range : parents.ranges()) slots_.Add(ChildSlots(array, range, layer.repeats));
    if (layer.repeats == 1) return;
    for (PoolVector<Level>* levels : {&rep_, &def_}) {
      for (const Level level : std::exchange(*levels, {})) levels->Fill(layer.repeats, level);
    }
    entries_ *= layer.repeats;
  }

  template <typename Offset>
  Status Unfold(const Layer& layer, const ArrayData& array) {
    if (slots_.empty()) return Status::OK();
    const Offset* offsets = array.GetValues<Offset>(1);
    const Range bounds = slots_.bounds();
    if (!std::is_sorted(offsets + bounds.begin, offsets + bounds.end + 1) ||
        offsets[bounds.begin] < 0 || offsets[bounds.end] > array.child_data[0]->length) {
      return Status::Invalid("an array's offsets are out of order");
    }
    def_.PadTo(entries_, 0);
    const int64_t most = entries_ + offsets[bounds.end] - offsets[bounds.begin];
    PoolVector<Level> rep;
    PoolVector<Level> def;
    rep.Fill(most, layer.rep - 1);
    def.Fill(most, 0);
    RowSet items;
    int64_t next = 0;
    const auto keep = [&](int64_t entry) {
      rep[next] = rep_[entry];
      def[next++] = def_[entry];
    };
    const auto unfold = [&](int64_t entry, int64_t slot) {
      const Range own{offsets[slot], offsets[slot + 1]};
      if (def_[entry] == 0 && own.size() == 0) def_[entry] = layer.empty();
      keep(entry);
      if (def_[entry] != 0) return;
      next += own.size() - 1;
      items.Add(own);
    };
    Walk(layer, unfold, keep);
    rep.Truncate(next);
    def.Truncate(next == items.size() ? 0 : next);
    rep_ = std::move(rep);
    def_ = std::move(def);
    slots_ = std::move(items);
    entries_ = next;
    return Status::OK();
  }

  const Shape& shape_;
  RowSet slots_;
  int64_t entries_;
  PoolVector<Level> rep_;
  /// Empty while all are 0.
  PoolVector<Level> def_;
};

}  // namespace

Status Shred(const ArrayData& array, Range rows, Leaf& out) {
  return Shredder(*out.shape, rows).Run(&array, out);
}

int64_t ShreddedBytes(const Shape& shape, const ArrayData& top, Range rows) {
  const ArrayData* array = &top;
  int64_t entries = rows.size();
  for (size_t i = shape.layers.size() - 1; i > 0 && rows.size() > 0; --i) {
    const Layer& layer = shape.layers[i];
    const ArrayData* child = array->child_data[shape.layers[i - 1].child].get();
    const auto item = [&](int64_t row) {
      return std::clamp<int64_t>(ArrowOffset(*array, layer.offset_width, row), 0, child->length);
    };
    rows = layer.list() ? Range{item(rows.begin), item(rows.end)}
                        : ChildSlots(*array, rows, layer.repeats);
    entries = std::max(entries, rows.size());
    array = child;
  }
  return (shape.has_lists() ? 4 * entries : 0) +
         (rows.size() > 0 ? ArrowBytes(shape.type, *array, rows) : 0);
}

}  // namespace pennon::file::structural
