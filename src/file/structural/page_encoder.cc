#include "file/structural/page_encoder.h"

#include "codec/utf8.h"
#include "file/structural/blob_page.h"
#include "file/structural/page_writers.h"
#include "file/structural/selection.h"

namespace pennon::file::structural {
namespace {

void DropHiddenStrings(Leaf& leaf) {
  Values kept(leaf.shape->type);
  leaf.ForEachNullSlot({}, [&](int64_t slot) {
    if (leaf.values[slot].empty()) return;
    kept.Append(leaf.values, {kept.count, slot});
    kept.AppendBlank(1);
  });
  if (kept.count == 0) return;
  kept.Append(leaf.values, {kept.count, leaf.values.count});
  leaf.values = std::move(kept);
}

/// What a null hides must not reach the file, nor spoil compression.
void TidyNulls(Leaf& leaf) {
  Values& values = leaf.values;
  if (values.variable()) return DropHiddenStrings(leaf);
  if (leaf.shape->type.word()) {
    return VisitWord(values.width, [&]<typename Word>(Word) {
      auto* words = reinterpret_cast<Word*>(values.bytes.data());
      leaf.ForEachNullSlot({}, [=](int64_t slot) { words[slot] = slot > 0 ? words[slot - 1] : 0; });
    });
  }
  for (auto& [per_value, valid] : values.items) {
    if (!valid.empty()) valid.PadTo(values.count * per_value, 1);
  }
  leaf.ForEachNullSlot({}, [&](int64_t slot) {
    std::fill_n(&values.bytes[slot * values.width], values.width, 0);
    for (auto& [per_value, valid] : values.items) {
      if (!valid.empty()) std::fill_n(&valid[slot * per_value], per_value, 1);
    }
  });
  for (auto& [per_value, valid] : values.items) {
    if (std::memchr(valid.data(), 0, valid.size()) == nullptr) valid.Truncate(0);
  }
}

bool IsConstant(const PageFrame& frame) {
  constexpr int64_t kMaxInlineBytes = 32;
  const Shape& shape = *frame.leaf.shape;
  const Values& values = frame.leaf.values;
  // Beside a value, levels would be stored raw.
  return frame.version >= Version::k2_2 && frame.levels.max_def == 0 && !shape.has_lists() &&
         !shape.dictionary && shape.type.fixed() && shape.type.scalar() &&
         values.width <= kMaxInlineBytes && frame.hints.full_zip == Hints::Choice::kAuto &&
         AsText(values.Of({1, values.count})) == AsText(values.Of({0, values.count - 1}));
}

Result<Selection> SelectFor(Leaf& leaf, const PageLevels& levels, const Hints& hints) {
  const Shape& shape = *leaf.shape;
  const Values& strings = shape.dictionary ? leaf.dictionary : leaf.values;
  if (shape.stored_type().text &&
      !codec::AllValidUtf8(strings.bytes.data(), strings.offsets.data(), strings.count)) {
    return Status::Invalid("a string is not valid UTF-8");
  }
  if (!shape.dictionary) {
    return Select(shape.type, leaf.values, levels.max_def > 0 || shape.has_lists(), hints);
  }
  if (leaf.dictionary.count == 0) leaf.dictionary.AppendBlank(1);  // For filler to point at.
  const auto* indices = reinterpret_cast<const uint32_t*>(leaf.values.bytes.data());
  ARROW_ASSIGN_OR_RAISE(Dictionary dictionary,
                        Unify(shape.dictionary->items, leaf.dictionary,
                              {indices, indices + leaf.values.count}, shape.dictionary->max_items));
  return SelectIndices(std::move(dictionary), shape.dictionary->key_width, hints);
}

/// After a `CapacityError`, `leaf` still holds its rows.
Result<NewPage> EncodePage(Leaf& leaf, const Hints& hints, Version version) {
  const Shape& shape = *leaf.shape;
  if (!leaf.def.empty()) leaf.def.PadTo(leaf.entries, 0);
  ARROW_ASSIGN_OR_RAISE(const PageLevels levels, PageLevels::Of(leaf));
  const PageFrame frame{leaf, levels, hints, version};
  if (shape.empty_struct && levels.valid < leaf.entries) {
    return Status::Invalid("Lance cannot store a null in or around a struct without fields");
  }
  if (levels.valid == 0 || shape.type.kind == ValueType::Kind::kNone) {
    return WriteConstant(frame, nullptr);
  }
  TidyNulls(leaf);
  if (IsConstant(frame)) {
    const Bytes value = leaf.values[0];
    return WriteConstant(frame, &value);
  }
  ARROW_ASSIGN_OR_RAISE(const Selection selection, SelectFor(leaf, levels, hints));
  const Values& values = selection.recoded ? *selection.recoded : leaf.values;
  if (!selection.full_zip) {
    return WriteMiniBlock(frame, selection.encoding, values,
                          selection.dictionary ? &*selection.dictionary : nullptr);
  }
  if (levels.max_def == 0 && !shape.has_lists() && selection.encoding.verbatim() &&
      !shape.type.boolean) {
    return WritePlain(shape, leaf.rows, std::move(leaf.values.bytes).ToBuffer());
  }
  return WriteFullZip(frame, selection.encoding, values);
}

}  // namespace

Status EncodePages(Leaf leaf, const Hints& hints, Version version, const EmitPage& emit) {
  if (leaf.shape->legacy_blob) return EncodeBlobPages(std::move(leaf), version, emit);
  Result<NewPage> page = EncodePage(leaf, hints, version);
  // A page holds whole rows of the file, unless one row's dictionary needs several.
  const int64_t stride = leaf.shape->stride();
  const int64_t unit = leaf.rows > stride || leaf.shape->has_lists() ? stride : 1;
  if (page.status().IsCapacityError() && leaf.rows == unit) {
    Hints zipped = hints;
    zipped.full_zip = Hints::Choice::kOn;
    page = EncodePage(leaf, zipped, version);
    if (page.status().IsCapacityError()) {
      return Status::Invalid("format ", ToString(version),
                             " cannot store this: ", page.status().message());
    }
  }
  if (!page.status().IsCapacityError()) return page.ok() ? emit(*page) : page.status();
  Position from;
  const int64_t first_half = leaf.rows / unit / 2 * unit;
  for (const int64_t rows : {first_half, leaf.rows - first_half}) {
    Leaf half(*leaf.shape);
    half.AppendRows(leaf, from, rows);
    half.dictionary.Append(leaf.dictionary, {0, leaf.dictionary.count});
    ARROW_RETURN_NOT_OK(EncodePages(std::move(half), hints, version, emit));
  }
  return Status::OK();
}

}  // namespace pennon::file::structural
