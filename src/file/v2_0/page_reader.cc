#include "file/v2_0/page_reader.h"

namespace pennon::file::v2_0 {
namespace {

using Form = Array::Form;

std::vector<Flat> FlatsOf(const Encoding& encoding) {
  std::vector<Flat> flats = encoding.rows.Flats();
  if (encoding.dictionary)
    std::ranges::copy(encoding.dictionary->Flats(), std::back_inserter(flats));
  return flats;
}

Status CheckForm(const Shape& shape, const Encoding& encoding) {
  const Form form = encoding.rows.form;
  if (form == Form::kList && shape.type.variable()) {
    return Status::NotImplemented(
        "its strings are lists of bytes, as only previews of format 2.0 had them");
  }
  const bool indexed = shape.kind == Shape::Kind::kDictionary;
  const bool suits =
      encoding.dictionary
          ? (indexed || shape.type.variable()) && form != Form::kList &&
                encoding.dictionary->form != Form::kList
          : form == Form::kNull ||
                (!indexed && (form == Form::kList) == (shape.kind == Shape::Kind::kList));
  return suits ? Status::OK() : Corrupt("a page does not suit its column's type");
}

/// A stored index has 1, 2, 4 or 8 bytes.
ValueType IndexType(const Array& indices) {
  const auto bytes = static_cast<uint64_t>(std::clamp<int64_t>(indices.data.bits / 8, 1, 8));
  return ValueType::Fixed(static_cast<int64_t>(std::bit_floor(bytes)));
}

}  // namespace

Result<std::vector<PageBuffer>> PageReader::Load(const Encoding& encoding, const Page& page,
                                                 io::ReadableFile& file, io::ReadPlan& plan) {
  std::vector<PageBuffer> buffers;
  for (const Range stored : page.buffers) buffers.push_back({stored});
  const std::vector<Flat> flats = FlatsOf(encoding);
  std::vector<bool> used(buffers.size());
  for (const Flat& flat : flats) {
    if (flat.buffer >= std::ssize(buffers) || used[flat.buffer]) {
      return Corrupt("a page's encoding does not match its ", buffers.size(), " buffers");
    }
    used[flat.buffer] = true;
  }
  const size_t of_rows = encoding.rows.Flats().size();
  for (size_t i = 0; i < flats.size(); ++i) {
    if (i < of_rows && !flats[i].compression) continue;
    auto& [stored, loaded] = buffers[flats[i].buffer];
    plan.Add(file, stored.begin, loaded.emplace(stored.size()));
  }
  return buffers;
}

Result<std::shared_ptr<const PageReader>> PageReader::Make(const Shape& shape, Encoding encoding,
                                                           int64_t rows,
                                                           std::vector<PageBuffer> buffers) {
  ARROW_RETURN_NOT_OK(CheckForm(shape, encoding));
  for (const Flat& flat : FlatsOf(encoding)) {
    if (!flat.compression) continue;
    Allowance unlimited(Allowance::kUnlimited);
    ByteVector& bytes = *buffers[flat.buffer].loaded;
    const ByteVector compressed = std::exchange(bytes, {});
    ARROW_RETURN_NOT_OK(Inflate(flat.compression->compressor, compressed, bytes, unlimited));
  }
  auto reader = std::make_shared<PageReader>();
  reader->buffers_ = std::move(buffers);
  reader->keeps_indices_ = shape.kind == Shape::Kind::kDictionary;
  ValueType type = encoding.dictionary ? IndexType(encoding.rows) : shape.type;
  ARROW_ASSIGN_OR_RAISE(reader->rows_, CheckedArray::Make(std::move(encoding.rows), std::move(type),
                                                          rows, reader->buffers_));
  if (encoding.dictionary) {
    ARROW_RETURN_NOT_OK(
        reader->LoadDictionary(reader->keeps_indices_ ? shape.item_type : shape.type,
                               *std::move(encoding.dictionary), encoding.dictionary_size));
  }
  return reader;
}

Status PageReader::LoadDictionary(const ValueType& type, Array array, int64_t count) {
  // Items that take no bytes are all alike, so no writer needs many.
  constexpr int64_t kMostFreeBytes = 1 << 19;
  if (count > kMostFreeBytes / std::max<int64_t>(type.width, 8) &&
      (array.form == Form::kNull || (array.form == Form::kFixedBinary && array.width == 0))) {
    return Corrupt("a dictionary claims ", count, " items, and stores none");
  }
  ARROW_ASSIGN_OR_RAISE(const auto items,
                        CheckedArray::Make(std::move(array), type, count, buffers_));
  dictionary_.emplace(type);
  if (!keeps_indices_) dictionary_->AppendBlank(1, true);
  if (count > 0) {
    ReadContext context{.allowance = Allowance(Allowance::kUnlimited)};
    ArrayRead read(items, {nullptr, buffers_, RowSet({0, count})});
    for (bool done = false; !done;) {
      ARROW_ASSIGN_OR_RAISE(done, read.Schedule(context));
    }
    ARROW_RETURN_NOT_OK(read.Decode(*dictionary_, context.allowance));
  }
  for (const Flat& flat : items.array.Flats()) buffers_[flat.buffer].loaded.reset();
  return Status::OK();
}

ArrayRead PageReader::Start(io::ReadableFile& file, RowSet rows, uint8_t* place) const {
  return {rows_, {&file, buffers_, std::move(rows), dictionary_ ? nullptr : place}};
}

Status PageReader::Decode(ArrayRead& read, Slots& out, Allowance& allowance) const {
  if (!dictionary_) return read.Decode(out, allowance);
  Slots stored(rows_.type);
  ARROW_RETURN_NOT_OK(read.Decode(stored, allowance));
  ARROW_ASSIGN_OR_RAISE(PoolVector<uint32_t> indices, Resolve(stored));
  if (!stored.valid.empty()) {
    out.valid.PadTo(out.values.count, 1);
    out.valid.Append(stored.valid);
  }
  const Values& items = dictionary_->values;
  if (!keeps_indices_) return out.values.Gather(items, indices, allowance);

  // The item that stands for null is left out.
  PoolVector<uint32_t> places(items.count);
  for (int64_t item = 0; item < items.count; ++item) {
    places[item] = dictionary_->IsNull(item) ? 0 : out.items.count;
    if (!dictionary_->IsNull(item)) out.items.Push(items[item]);
  }
  std::ranges::transform(indices, reinterpret_cast<uint32_t*>(out.values.Grow(indices.size())),
                         [&](uint32_t index) { return places.empty() ? 0 : places[index]; });
  return Status::OK();
}

Result<PoolVector<uint32_t>> PageReader::Resolve(Slots& indices) const {
  const Values& stored = indices.values;
  PoolVector<uint32_t> resolved = ToIndices(stored.bytes.data(), stored.count, stored.width);
  for (int64_t row = 0; row < stored.count; ++row) {
    if (indices.IsNull(row)) {
      resolved[row] = 0;
    } else if (resolved[row] >= dictionary_->values.count) {
      return Corrupt("an index lies outside its dictionary");
    } else if (dictionary_->IsNull(resolved[row])) {
      indices.valid.PadTo(stored.count, 1);
      indices.valid[row] = 0;
    }
  }
  return resolved;
}

int64_t PageReader::memory() const {
  int64_t total = (dictionary_ ? dictionary_->memory() : 0) +
                  (rows_.fsst ? 2 * int64_t{sizeof(codec::FsstDecoder)} : 0);
  for (const PageBuffer& buffer : buffers_) total += buffer.loaded ? buffer.size() : 0;
  return total;
}

}  // namespace pennon::file::v2_0
