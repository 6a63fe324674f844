#include "file/v2_0/array_reader.h"

#include "codec/booleans.h"

namespace pennon::file::v2_0 {
namespace {

using Form = Array::Form;

bool Suits(const Array& array, const ValueType& type) {
  const size_t vectors = array.depths.size() - 1;
  if (vectors > type.dimensions.size()) return false;
  for (size_t i = 0; i < vectors; ++i) {
    if (array.depths[i + 1].size != type.dimensions[i]) return false;
  }
  switch (array.form) {
    case Form::kNull:
      return true;
    case Form::kFlat:
      return type.fixed() && type.parts.empty() && vectors == type.dimensions.size() &&
             array.data.bits == type.item_bits();
    case Form::kBinary:
    case Form::kFixedBinary:
      return type.variable();
    case Form::kList:
      return type.word() && type.width == sizeof(int64_t);
    case Form::kPacked:
      return !type.parts.empty();
    default:
      return false;
  }
}

Status CheckHolds(std::span<const PageBuffer> buffers, const Flat& flat, int64_t count,
                  int64_t bits) {
  if (bits > 0 && count > 8 * buffers[flat.buffer].size() / bits) {
    return Corrupt("a page's buffer is too small for its ", count, " values");
  }
  return Status::OK();
}

}  // namespace

Result<CheckedArray> CheckedArray::Make(Array array, ValueType type, int64_t count,
                                        std::span<const PageBuffer> buffers) {
  if (!Suits(array, type)) return Corrupt("a page does not suit its column's type");
  int64_t per_value = 1;
  for (const auto& [size, validity] : array.depths) {
    per_value *= size;
    if (validity) ARROW_RETURN_NOT_OK(CheckHolds(buffers, *validity, count, per_value));
  }
  if (array.form == Form::kBinary || array.form == Form::kList) {
    ARROW_RETURN_NOT_OK(CheckHolds(buffers, array.offsets, count, 64));
  } else if (array.form != Form::kNull) {
    const int64_t bits = type.fixed() ? per_value * type.item_bits() : 8 * array.width;
    ARROW_RETURN_NOT_OK(CheckHolds(buffers, array.data, count, bits));
  }
  CheckedArray checked{std::move(array), std::move(type)};
  if (const auto& symbols = checked.array.symbols) {
    ARROW_ASSIGN_OR_RAISE(const auto fsst, codec::FsstDecoder::Make(AsBytes(*symbols)));
    checked.fsst = std::make_unique<codec::FsstDecoder>(fsst);
  }
  return checked;
}

ArrayRead::ArrayRead(const CheckedArray& checked, ArrayRequest request)
    : checked_(checked), array_(checked.array), request_(std::move(request)) {}

Result<bool> ArrayRead::Schedule(ReadContext& context) {
  if (rounds_++ == 0) {
    ARROW_RETURN_NOT_OK(ScheduleFirst(context));
    return array_.form != Form::kBinary && array_.form != Form::kList;
  }
  ARROW_RETURN_NOT_OK(ResolveOffsets());
  if (array_.form == Form::kBinary) {
    ARROW_RETURN_NOT_OK(context.allowance.Spend(extents_.size()));
    Fetch(array_.data, extents_, 1, data_.Grow(extents_.size()), context.plan);
  }
  return true;
}

Status ArrayRead::ScheduleFirst(ReadContext& context) {
  const ValueType& type = checked_.type;
  const RowSet& rows = request_.rows;
  if (request_.place == nullptr) {
    ARROW_RETURN_NOT_OK(context.allowance.Spend(rows.size(), type.fixed() ? type.width : 8));
  }
  int64_t per_value = 1;
  for (const auto& [size, validity] : array_.depths) {
    per_value *= size;
    Bits& bits = validity_.emplace_back();
    if (validity) ARROW_RETURN_NOT_OK(FetchBits(*validity, per_value, context).Value(&bits));
  }
  if (array_.form == Form::kNull) return Status::OK();
  if (array_.form == Form::kBinary || array_.form == Form::kList) {
    // A row starts where the one before it ends.
    RowSet wanted;
    for (const Range run : rows.ranges())
      wanted.Add({std::max<int64_t>(run.begin - 1, 0), run.end});
    Fetch(array_.offsets, wanted, 8,
          reinterpret_cast<uint8_t*>(stored_offsets_.Grow(wanted.size())), context.plan);
  } else if (array_.form == Form::kFixedBinary) {
    ARROW_RETURN_NOT_OK(context.allowance.Spend(rows.size(), array_.width));
    Fetch(array_.data, rows, array_.width, data_.Grow(rows.size() * array_.width), context.plan);
  } else if (type.boolean) {
    return FetchBits(array_.data, type.width, context).Value(&booleans_);
  } else {
    uint8_t* to = request_.place ? request_.place : data_.Grow(rows.size() * type.width);
    Fetch(array_.data, rows, type.width, to, context.plan);
  }
  return Status::OK();
}

Status ArrayRead::ResolveOffsets() {
  const uint64_t adjustment = array_.adjustment;
  const uint64_t limit =
      array_.form == Form::kList ? array_.items : request_.buffers[array_.data.buffer].size();
  const auto position = [=](uint64_t stored) {
    return stored >= adjustment ? stored - adjustment : stored;
  };
  const uint64_t* stored = stored_offsets_.data();
  int64_t* ends = ends_.Grow(request_.rows.size() + 1);
  *ends = 0;
  int64_t row = 0;
  uint64_t end = 0;
  bool ordered = adjustment > 0;
  // Where the present run of wanted bytes or items begins.
  uint64_t first = 0;
  const auto skip_to = [&](uint64_t next) {
    ordered = ordered && end <= next && next <= limit;
    if (ordered) extents_.Add({static_cast<int64_t>(first), static_cast<int64_t>(end)});
    first = end = next;
  };
  for (const Range run : request_.rows.ranges()) {
    if (run.begin > 0) skip_to(position(*stored++));
    for (const int64_t last = row + run.size(); row < last; ++row, ++stored) {
      if (*stored >= adjustment) {
        if (valid_.empty()) valid_.Fill(request_.rows.size(), 1);
        valid_[row] = 0;
        skip_to(*stored - adjustment);
        ends[row + 1] = ends[row];
      } else {
        ordered = ordered && end <= *stored;
        ends[row + 1] = static_cast<int64_t>(ends[row] + (*stored - end));
        end = *stored;
      }
    }
  }
  skip_to(end);
  stored_offsets_ = {};
  return ordered ? Status::OK() : Corrupt("a page's offsets are out of order");
}

void ArrayRead::Fetch(const Flat& flat, const RowSet& parts, int64_t bytes, uint8_t* to,
                      io::ReadPlan& plan) const {
  const PageBuffer& buffer = request_.buffers[flat.buffer];
  for (const Range part : parts.ranges()) {
    const int64_t size = part.size() * bytes;
    if (buffer.loaded) {
      std::memcpy(to, buffer.loaded->data() + part.begin * bytes, size);
    } else {
      plan.Add(*request_.file, buffer.stored.begin + part.begin * bytes, {to, to + size});
    }
    to += size;
  }
}

Result<ArrayRead::Bits> ArrayRead::FetchBits(const Flat& flat, int64_t bits,
                                             ReadContext& context) const {
  Bits fetched;
  RowSet bytes;
  for (const Range rows : request_.rows.ranges()) {
    const Range run{rows.begin * bits, rows.end * bits};
    const int64_t end = CeilDiv(run.end, 8);
    // Neighbouring runs may share a byte.
    bytes.Add({std::max(run.begin / 8, bytes.bounds().end), end});
    const int64_t shift = 8 * (bytes.size() - end);
    fetched.runs.push_back({run.begin + shift, run.end + shift});
  }
  ARROW_RETURN_NOT_OK(context.allowance.Spend(bytes.size()));
  Fetch(flat, bytes, 1, fetched.bytes.Grow(bytes.size()), context.plan);
  return fetched;
}

void ArrayRead::Bits::Spread(uint8_t* to) const {
  for (const Range run : runs) {
    codec::BitsToBytes(bytes.data(), run.begin, run.size(), to);
    to += run.size();
  }
}

Status ArrayRead::Decode(Slots& out, Allowance& allowance) {
  const int64_t rows = request_.rows.size();
  Values& values = out.values;
  DecodeValidity(out);
  if (array_.form == Form::kNull) {
    values.AppendBlank(rows);
  } else if (checked_.type.variable()) {
    return DecodeBinary(values, allowance);
  } else if (array_.form == Form::kList) {
    auto* lengths = reinterpret_cast<int64_t*>(values.Grow(rows));
    for (int64_t row = 0; row < rows; ++row) lengths[row] = ends_[row + 1] - ends_[row];
  } else if (checked_.type.boolean) {
    booleans_.Spread(values.Grow(rows));
  } else {
    std::ranges::copy(data_, values.Grow(rows));  // Nothing, if they were read into their place.
  }
  return Status::OK();
}

void ArrayRead::DecodeValidity(Slots& out) const {
  const int64_t rows = request_.rows.size();
  for (size_t depth = 0; depth < array_.depths.size(); ++depth) {
    const bool all_null = array_.form == Form::kNull && depth + 1 == array_.depths.size();
    if (!all_null && !array_.depths[depth].validity && valid_.empty()) continue;
    ByteVector& valid = depth == 0 ? out.valid : out.values.items[depth - 1].valid;
    const int64_t per_value = depth == 0 ? 1 : out.values.items[depth - 1].per_value;
    valid.PadTo(out.values.count * per_value, 1);
    valid.Fill(rows * per_value, all_null ? 0 : 1);
    uint8_t* added = valid.end() - rows * per_value;
    validity_[depth].Spread(added);
    for (int64_t row = 0; row < valid_.size(); ++row) added[row] &= valid_[row];
  }
}

Status ArrayRead::DecodeBinary(Values& out, Allowance& allowance) {
  const int64_t rows = request_.rows.size();
  if (array_.form == Form::kFixedBinary) {
    for (int64_t row = 0; row <= rows; ++row) ends_.Push(row * array_.width);
  }
  if (checked_.fsst) {
    const int64_t start = out.bytes.size();
    out.bytes.Expect(codec::FsstDecoder::MaxDecodedSize(data_.size()));
    ARROW_RETURN_NOT_OK(checked_.fsst->Decode(data_.data(), ends_.data(), rows, out.bytes.data(),
                                              start, out.offsets.Grow(rows)));
    out.bytes.Grow(out.offsets.back() - start);
    out.count += rows;
    return allowance.Spend(out.bytes.size() - start);
  }
  Values read;
  read.count = rows;
  read.bytes = std::move(data_);
  read.offsets = std::move(ends_);
  if (out.count == 0) {
    out = std::move(read);
  } else {
    out.Append(read, {0, rows});
  }
  return Status::OK();
}

}  // namespace pennon::file::v2_0
