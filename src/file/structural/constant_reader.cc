// Constant and all-null pages. A value that is not inline has a buffer: the number of Arrow buffers
// of an array of one, their sizes (all u32), and then their bytes.

#include "codec/compression.h"
#include "codec/levels.h"
#include "file/structural/blocks.h"
#include "file/structural/page_reader.h"

namespace pennon::file::structural {
namespace {

Result<Bytes> ValueInBuffer(const ValueType& type, Bytes buffer) {
  Cursor in(buffer);
  const auto buffers = in.Read<uint32_t>();
  const auto first_size = in.Read<uint32_t>();
  if (buffers != (type.variable() ? 2 : 1))
    return Corrupt("a constant is not of its column's type");
  const uint32_t text_size = type.variable() ? in.Read<uint32_t>() : 0;
  const Bytes first = in.Take(first_size);
  const Bytes text = in.Take(text_size);
  ARROW_RETURN_NOT_OK(in.Check("a constant"));
  if (!type.variable()) return first;
  Cursor offsets(first);
  const uint64_t begin = offsets.ReadUnsigned(type.offset_width);
  const uint64_t end = offsets.ReadUnsigned(type.offset_width);
  if (!offsets.ok() || begin > end || end > text.size()) return Corrupt("a constant is malformed");
  return text.subspan(begin, end - begin);
}

Status OutOfProportion() { return Corrupt("a constant page claims too many levels for its size"); }

Status LoadLevels(const std::optional<Encoding>& encoding, Bytes buffer, int64_t count,
                  PoolVector<Level>& levels, Allowance& allowance) {
  ARROW_RETURN_NOT_OK(CheckLevelEncoding(encoding));
  if (buffer.empty()) return Status::OK();
  if (!encoding) return DecodeLevels({.bits = 16}, buffer, std::ssize(buffer) / 2, levels);
  int64_t inflated = 0;
  if (encoding->general) {
    ARROW_ASSIGN_OR_RAISE(inflated, codec::DecompressedSize(encoding->general->compressor, buffer));
  }
  if (!allowance.Spend(inflated + count * int64_t{sizeof(Level)}).ok()) return OutOfProportion();
  return DecodeLevels(*encoding, buffer, count, levels);
}

class ConstantReader final : public PageReader {
 public:
  Status Load(const Constant& form, const PageParts& parts) {
    std::span<const ByteVector> buffers = parts.buffers;
    const bool in_buffer = buffers.size() % 2 == 1;
    if (buffers.size() > 3 || (in_buffer && form.value)) {
      return Corrupt("a constant page has ", buffers.size(), " buffers");
    }
    const ValueType& type = parts.shape.stored_type();
    value_ = Values(type);
    if (in_buffer || form.value) {
      ARROW_ASSIGN_OR_RAISE(const Bytes value, form.value ? Result<Bytes>(AsBytes(*form.value))
                                                          : ValueInBuffer(type, buffers[0]));
      if (!type.scalar() || (!type.variable() && std::ssize(value) != type.width)) {
        return Corrupt("a constant is not of its column's type");
      }
      value_.Push(value);
      if (type.boolean) value_.bytes[0] &= 1;
    }
    // The levels are decoded whole, whatever rows are wanted, so they get a part of one row's
    // limit.
    Allowance allowance(Allowance::ForOneRow(parts.page.stored_bytes()) / 4);
    if (buffers.size() >= 2) {
      buffers = buffers.last(2);
      ARROW_RETURN_NOT_OK(LoadLevels(form.rep, buffers[0], form.rep_count, rep_, allowance));
      ARROW_RETURN_NOT_OK(LoadLevels(form.def, buffers[1], form.def_count, def_, allowance));
    }
    if (!def_.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto map, LevelMap::Make(parts.shape, parts.layout.layers));
      ARROW_RETURN_NOT_OK(map.ToShape(def_));
    }
    if (value_.count == 0 && type.kind != ValueType::Kind::kNone &&
        codec::CountLevels(def_.data(), def_.size(), 0, 0) > 0) {
      return Corrupt("a page of nulls has a row that is not null");
    }
    return FindRows(parts.shape, parts.page.rows.size(), allowance);
  }

  std::unique_ptr<PageRead> Start(PageRequest request) const override {
    return std::make_unique<Read>(*this, std::move(request.rows));
  }

  int64_t memory() const override {
    return value_.memory() + rep_.byte_size() + def_.byte_size() + row_starts_.byte_size();
  }

 private:
  class Read final : public PageRead {
   public:
    Read(const ConstantReader& page, RowSet rows) : page_(page), rows_(std::move(rows)) {}
    Result<bool> Schedule(ReadContext& /*context*/) override { return true; }
    Status Decode(Leaf& out, Workspace& workspace) override {
      return page_.Decode(rows_, out, workspace.allowance);
    }

    bool repeats_values() const override { return true; }
    Status Test(const StoredTest& test, Leaf& out, Workspace& workspace) override {
      ARROW_RETURN_NOT_OK(page_.DecodeLevelsOf(rows_, out, workspace.allowance));
      ARROW_ASSIGN_OR_RAISE(const ByteVector flag, test(page_.value_));
      std::fill_n(out.values.Grow(rows_.size()), rows_.size(), flag.empty() ? 0 : flag[0]);
      return Status::OK();
    }

   private:
    const ConstantReader& page_;
    const RowSet rows_;
  };

  Status FindRows(const Shape& shape, int64_t rows, Allowance& allowance) {
    const int64_t entries = shape.has_lists() ? rep_.size() : rows;
    const int64_t starts =
        codec::CountLevels(rep_.data(), rep_.size(), shape.max_rep(), shape.max_rep());
    if (starts != (shape.has_lists() ? rows : 0) || (!def_.empty() && def_.size() != entries)) {
      return Corrupt("a constant page's levels do not match its rows");
    }
    if (!shape.has_lists()) return Status::OK();
    if (!allowance.Spend(rows, sizeof(int64_t)).ok()) return OutOfProportion();
    row_starts_.Reserve(rows + 1);
    for (int64_t entry = 0; entry < entries; ++entry) {
      if (rep_[entry] == shape.max_rep()) row_starts_.Push(entry);
    }
    row_starts_.Push(entries);
    return Status::OK();
  }

  Status DecodeLevelsOf(const RowSet& rows, Leaf& out, Allowance& allowance) const {
    const int64_t first = out.entries;
    for (Range range : rows.ranges()) {
      if (!row_starts_.empty()) range = {row_starts_[range.begin], row_starts_[range.end]};
      ARROW_RETURN_NOT_OK(allowance.Spend(range.size(), 2 * sizeof(Level)));
      out.AppendLevels(rep_.empty() ? nullptr : rep_.data() + range.begin,
                       def_.empty() ? nullptr : def_.data() + range.begin, range.size());
    }
    if (def_.empty() && value_.count == 0 && !out.shape->empty_struct) {
      out.def.PadTo(first, 0);
      out.def.PadTo(out.entries, out.shape->layers[0].null);
    }
    return Status::OK();
  }

  Status Decode(const RowSet& rows, Leaf& out, Allowance& allowance) const {
    const int64_t first = out.entries;
    ARROW_RETURN_NOT_OK(DecodeLevelsOf(rows, out, allowance));
    const int64_t slots = out.CountSlots({first, out.entries});
    ARROW_RETURN_NOT_OK(allowance.Spend(slots, out.shape->type.cost() + 8));
    if (value_.count == 0) {
      out.values.AppendBlank(slots);
      return Status::OK();
    }
    if (out.shape->dictionary) {
      std::fill_n(reinterpret_cast<uint32_t*>(out.values.Grow(slots)), slots, out.dictionary.count);
      out.dictionary.Push(value_[0]);
      return Status::OK();
    }
    PoolVector<uint32_t> zeros;
    zeros.Fill(slots, 0);
    return out.values.Gather(value_, zeros, allowance);
  }

  /// One or none.
  Values value_;
  PoolVector<Level> rep_;
  PoolVector<Level> def_;
  /// With lists: the first entry of each row, and then the end.
  PoolVector<int64_t> row_starts_;
};

}  // namespace

Result<std::unique_ptr<PageReader>> MakePageReader(const Constant& form, const PageParts& parts) {
  auto reader = std::make_unique<ConstantReader>();
  ARROW_RETURN_NOT_OK(reader->Load(form, parts));
  return reader;
}

}  // namespace pennon::file::structural
