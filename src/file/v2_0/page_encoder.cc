#include "file/v2_0/page_encoder.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include "codec/booleans.h"
#include "codec/fsst.h"
#include "codec/utf8.h"
#include "file/arrow_values.h"
#include "file/dictionary.h"
#include "file/v2_0/encoding.h"

namespace pennon::file::v2_0 {
namespace {

using Form = Array::Form;

bool AnyInvalid(const ByteVector& valid) {
  return std::memchr(valid.data(), 0, valid.size()) != nullptr;
}

/// Fixed-width values in buffer 0, without any null.
Array PlainArray(const ValueType& type) {
  Array array{.form = type.parts.empty() ? Form::kFlat : Form::kPacked,
              .data = {.bits = type.item_bits()}};
  for (const int64_t size : type.dimensions) array.depths.push_back({size});
  for (const ValueType& part : type.parts) array.parts.push_back(PlainArray(part));
  return array;
}

/// What a null hides must not reach the file.
void TidyNulls(Slots& slots, const ValueType& type) {
  Values& values = slots.values;
  for (auto& [per_value, valid] : values.items) {
    if (!valid.empty()) valid.PadTo(values.count * per_value, 1);
  }
  Values kept(type);
  for (int64_t slot = 0; slot < slots.valid.size(); ++slot) {
    if (!slots.IsNull(slot)) continue;
    if (values.variable() && !values[slot].empty()) {
      kept.Append(values, {kept.count, slot});
      kept.AppendBlank(1);
    }
    std::fill_n(values.bytes.data() + slot * values.width, values.width, 0);
    for (auto& [per_value, valid] : values.items) {
      if (!valid.empty()) std::fill_n(&valid[slot * per_value], per_value, 1);
    }
  }
  if (kept.count == 0) return;
  kept.Append(values, {kept.count, values.count});
  values = std::move(kept);
}

/// Collects the buffers of a page.
class PageBuilder {
 public:
  Array AddFixed(const ValueType& type, Slots slots) {
    Values& values = slots.values;
    Array array = PlainArray(type);
    if (AnyInvalid(slots.valid)) array.depths[0].validity = AddValidity(slots.valid, values.count);
    for (size_t depth = 0; depth < values.items.size(); ++depth) {
      auto& [per_value, valid] = values.items[depth];
      if (!AnyInvalid(valid)) continue;
      array.depths[depth + 1].validity = AddValidity(valid, values.count * per_value);
    }
    array.data = type.boolean ? AddBits(values.bytes)
                              : Add(type.item_bits(), std::move(values.bytes).ToBuffer());
    return array;
  }

  Result<Array> AddBinary(const ValueType& type, Slots slots, const Hints& hints) {
    Array array{.form = Form::kBinary};
    Values& values = slots.values;
    // Lance reads FSST with 32-bit offsets alone.
    constexpr int64_t kMostFsstBytes = INT32_MAX / 8;
    if (hints.fsst && type.offset_width == 4 && !values.bytes.empty() &&
        values.bytes.size() <= kMostFsstBytes) {
      const auto fsst =
          codec::FsstEncoder::Train(values.bytes.data(), values.offsets.data(), values.count);
      Values encoded(type);
      encoded.bytes.Expect(codec::FsstEncoder::MaxEncodedSize(values.bytes.size()));
      fsst.Encode(values.bytes.data(), values.offsets.data(), values.count, encoded.bytes.data(),
                  encoded.offsets.Grow(values.count));
      encoded.bytes.Grow(encoded.offsets.back());
      encoded.count = values.count;
      values = std::move(encoded);
      array.symbols = fsst.table();
    }
    PoolVector<int64_t> ends;
    ends.Append(values.offsets.data() + 1, values.count);
    AddOffsets(std::move(ends), slots.valid, array);
    const bool compress = hints.general && !values.bytes.empty();
    if (compress) {
      const ByteVector plain = std::exchange(values.bytes, {});
      ARROW_RETURN_NOT_OK(Deflate(*hints.general, plain, values.bytes));
    }
    array.data = Add(8, std::move(values.bytes).ToBuffer());
    if (compress) array.data.compression = hints.general;
    return array;
  }

  Array AddList(const Slots& slots) {
    Array array{.form = Form::kList};
    PoolVector<int64_t> ends;
    for (const int64_t length : slots.lengths()) ends.Push(array.items += length);
    AddOffsets(std::move(ends), slots.valid, array);
    return array;
  }

  /// The indices have `width` bytes each.
  Result<Encoding> AddDictionary(std::span<const uint32_t> indices, int64_t width,
                                 const ValueType& type, Slots items) {
    Encoding encoding{.rows = AddFixed(ValueType::Fixed(width), Slots(FromIndices(indices, width))),
                      .dictionary_size = items.values.count};
    ARROW_ASSIGN_OR_RAISE(encoding.dictionary, type.fixed()
                                                   ? AddFixed(type, std::move(items))
                                                   : AddBinary(type, std::move(items), {}));
    return encoding;
  }

  NewPage Finish(int64_t rows, const Encoding& encoding) {
    page_.rows = rows;
    page_.encoding = encoding.Serialize();
    return std::move(page_);
  }

 private:
  Flat Add(int64_t bits, std::shared_ptr<arrow::Buffer> bytes) {
    page_.buffers.emplace_back(std::move(bytes));
    return {bits, std::ssize(page_.buffers) - 1};
  }

  Flat AddBits(const ByteVector& bytes) {
    ByteVector bitmap(CeilDiv(bytes.size(), 8));
    codec::BytesToBits(bytes.data(), bytes.size(), bitmap.data());
    return Add(1, std::move(bitmap).ToBuffer());
  }

  Flat AddValidity(ByteVector& valid, int64_t count) {
    valid.PadTo(count, 1);
    return AddBits(valid);
  }

  void AddOffsets(PoolVector<int64_t> ends, const ByteVector& valid, Array& array) {
    const int64_t adjustment = ends.back() + 1;
    for (int64_t row = 0; row < valid.size(); ++row) ends[row] += valid[row] == 0 ? adjustment : 0;
    array.adjustment = adjustment;
    array.offsets = Add(64, std::move(ends).ToBuffer());
  }

  NewPage page_;
};

Status CheckText(const ValueType& type, const Values& values) {
  if (type.text && !codec::AllValidUtf8(values.bytes.data(), values.offsets.data(), values.count)) {
    return Status::Invalid("a string is not valid UTF-8");
  }
  return Status::OK();
}

/// Lance reads this form as `string` alone, with indices of one byte.
std::optional<Dictionary> FewStrings(const ValueType& type, const Values& values) {
  constexpr int64_t kLeastRows = 100;
  // Any take reads all of it.
  constexpr int64_t kMostBytes = 64 << 10;
  if (!type.text || type.offset_width != 4 || values.count < kLeastRows) return std::nullopt;
  auto dictionary = BuildDictionary(type, values, std::min<int64_t>(UINT8_MAX, values.count / 2));
  if (dictionary && dictionary->items.bytes.size() > kMostBytes) return std::nullopt;
  return dictionary;
}

Result<Encoding> EncodeStrings(const ValueType& type, Slots slots, const Hints& hints,
                               PageBuilder& page) {
  ARROW_RETURN_NOT_OK(CheckText(type, slots.values));
  if (auto few = FewStrings(type, slots.values)) {
    for (int64_t row = 0; row < few->indices.size(); ++row) {
      few->indices[row] = slots.IsNull(row) ? 0 : few->indices[row] + 1;
    }
    return page.AddDictionary(few->indices, 1, type, Slots(std::move(few->items)));
  }
  ARROW_ASSIGN_OR_RAISE(Array array, page.AddBinary(type, std::move(slots), hints));
  return Encoding{std::move(array)};
}

/// A null row points at a null item, which needs a key of its own.
Result<Encoding> EncodeIndices(const Shape& shape, const Slots& slots, PageBuilder& page) {
  ARROW_RETURN_NOT_OK(CheckText(shape.item_type, slots.items));
  const bool nulls = AnyInvalid(slots.valid);
  ARROW_ASSIGN_OR_RAISE(Dictionary unified,
                        Unify(shape.item_type, slots.items, slots.indices(),
                              MaxDictionaryItems(*shape.arrow_type) - int{nulls}));
  Slots items = Slots(std::move(unified.items));
  if (items.values.count == 0) items.AppendBlank(1, false);  // For filler to point at.
  for (int64_t row = 0; row < slots.valid.size(); ++row) {
    if (slots.IsNull(row)) unified.indices[row] = items.values.count;
  }
  if (nulls) items.AppendBlank(1, true);
  return page.AddDictionary(unified.indices, shape.arrow_type->byte_width(), shape.item_type,
                            std::move(items));
}

/// After a `CapacityError`, `slots` still holds its rows.
Result<Encoding> Encode(const Shape& shape, Slots& slots, const Hints& hints, PageBuilder& page) {
  const int64_t rows = slots.values.count;
  if (rows == 0 && !shape.is_struct()) return Encoding{};
  if (shape.kind == Shape::Kind::kList) return Encoding{page.AddList(slots)};
  if (shape.kind == Shape::Kind::kDictionary) return EncodeIndices(shape, slots, page);
  if (shape.type.kind == ValueType::Kind::kNone ||
      (shape.type.fixed() && rows > 0 && std::ranges::count(slots.valid, 0) == rows)) {
    return Encoding{};
  }
  TidyNulls(slots, shape.type);
  if (shape.type.fixed()) return Encoding{page.AddFixed(shape.type, std::move(slots))};
  return EncodeStrings(shape.type, std::move(slots), hints, page);
}

}  // namespace

Status EncodePages(const Shape& shape, Slots slots, const Hints& hints, const EmitPage& emit) {
  const int64_t rows = slots.values.count;
  PageBuilder page;
  const Result<Encoding> encoding = Encode(shape, slots, hints, page);
  if (encoding.ok()) return emit(page.Finish(rows, *encoding));
  if (!encoding.status().IsCapacityError() || rows == 1) return encoding.status();
  for (const Range part : {Range{0, rows / 2}, Range{rows / 2, rows}}) {
    Slots half(shape);
    half.Append(slots, part);
    half.items.Append(slots.items, {0, slots.items.count});
    ARROW_RETURN_NOT_OK(EncodePages(shape, std::move(half), hints, emit));
  }
  return Status::OK();
}

NewPage PlainPage(const ValueType& type, int64_t rows, std::shared_ptr<arrow::Buffer> bytes) {
  return {rows, Encoding{PlainArray(type)}.Serialize(), {std::move(bytes)}};
}

NewPage NullPage(int64_t rows) { return {rows, Encoding().Serialize()}; }

NewPage StructPage(int64_t rows) { return {rows, Encoding{{.form = Form::kStruct}}.Serialize()}; }

}  // namespace pennon::file::v2_0
