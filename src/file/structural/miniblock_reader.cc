// Mini-block pages. A chunk's word is `(bytes / 8 - 1) << 4 | log2(slots)`, and the last chunk has
// the slots that remain. A chunk is, with each line padded to eight bytes:
//
//     u16 entries, u16 size of each kind of level, the size of each value buffer
//     repetition levels
//     definition levels
//     each value buffer
//
// With lists a row may span chunks. The row index then has, as u64 for each chunk, the rows that
// end in it and the entries of a row that goes on in the next.

#include "codec/levels.h"
#include "file/structural/blocks.h"
#include "file/structural/page_reader.h"

namespace pennon::file::structural {
namespace {

struct Chunk {
  /// In the file.
  Range bytes;
  /// Every row that has an entry in it.
  Range rows;
  int64_t slots;
  /// Whether its first row began in an earlier chunk.
  bool continued;
};

struct MiniBlockReader final : PageReader {
  std::unique_ptr<PageRead> Start(PageRequest request) const override;
  int64_t memory() const override {
    return chunks.byte_size() + dictionary.memory() + 3 * std::ssize(form.values.symbols);
  }

  MiniBlock form;
  LevelMap levels;
  /// Of the values, or of their indices if there is a dictionary.
  ValueDecoder decoder;
  Values dictionary;
  PoolVector<Chunk> chunks;
};

Result<PoolVector<Chunk>> ParseChunks(const MiniBlock& form, const PageParts& parts) {
  const Bytes words = parts.buffers[0];
  const int64_t count = std::ssize(words) / form.size_width();
  Cursor row_index(form.index_depth > 0 ? Bytes(parts.buffers.back()) : Bytes());
  const int64_t page_rows = parts.page.rows.size();
  PoolVector<Chunk> chunks(count);
  int64_t position = parts.page.buffers[1].begin;
  int64_t slots_left = form.slots;
  int64_t rows_ended = 0;
  bool continued = false;
  for (int64_t i = 0; i < count; ++i) {
    const auto word =
        static_cast<int64_t>(LoadUnsigned(&words[i * form.size_width()], form.size_width()));
    const int64_t slots = i + 1 == count ? slots_left : int64_t{1} << (word & 15);
    auto ending = static_cast<uint64_t>(slots);
    bool continues = false;
    if (parts.shape.has_lists()) {
      ending = row_index.Read<uint64_t>();
      continues = row_index.Read<uint64_t>() != 0;
      row_index.Take(8 * (form.index_depth - 1));
    }
    if (!row_index.ok() || slots > slots_left ||
        std::cmp_greater(ending, page_rows - rows_ended - int{continues})) {
      return Corrupt("a page's chunks hold more than the page");
    }
    const int64_t first_row = std::exchange(rows_ended, rows_ended + static_cast<int64_t>(ending));
    chunks[i] = {{position, position + ((word >> 4) + 1) * 8},
                 {first_row, rows_ended + int{continues}},
                 slots,
                 std::exchange(continued, continues)};
    if (chunks[i].rows.size() <= 0) return Corrupt("a page has a chunk without rows");
    position = chunks[i].bytes.end;
    slots_left -= slots;
  }
  if (rows_ended != page_rows || position > parts.page.buffers[1].end) {
    return Corrupt("a page's chunks do not add up to the page");
  }
  return chunks;
}

class MiniBlockRead final : public PageRead {
 public:
  MiniBlockRead(const MiniBlockReader& page, PageRequest request)
      : page_(page), request_(std::move(request)) {}

  Result<bool> Schedule(ReadContext& context) override {
    const PoolVector<Chunk>& all = page_.chunks;
    const Chunk* next = all.begin();
    for (const Range rows : request_.rows.ranges()) {
      next = std::partition_point(next, all.end(),
                                  [&](const Chunk& chunk) { return chunk.rows.end <= rows.begin; });
      const Chunk* first = next;
      while (next != all.end() && next->rows.begin < rows.end) ++next;
      chunks_.Add({first - all.begin(), next - all.begin()});
    }
    const auto bytes_of = [&](Range run) {
      return Range{all[run.begin].bytes.begin, all[run.end - 1].bytes.end};
    };
    int64_t total = 0;
    for (const Range run : chunks_.ranges()) total += bytes_of(run).size();
    ARROW_RETURN_NOT_OK(context.allowance.Spend(total));
    uint8_t* to = stored_.Grow(total);
    for (const Range run : chunks_.ranges()) {
      const Range bytes = bytes_of(run);
      context.plan.Add(*request_.file, bytes.begin, {to, to + bytes.size()});
      to += bytes.size();
    }
    return true;
  }

  Status Decode(Leaf& out, Workspace& workspace) override {
    const Position start{out.entries, out.values.count};
    Values indices = page_.form.dictionary ? Values(page_.decoder.type()) : Values();
    Values& values = page_.form.dictionary ? indices : out.values;
    Expect(out, values);
    Cursor in(stored_);
    for (const Range run : chunks_.ranges()) {
      for (int64_t i = run.begin; i < run.end; ++i) {
        const Chunk& chunk = page_.chunks[i];
        ARROW_RETURN_NOT_OK(
            DecodeChunk(chunk, in.Take(chunk.bytes.size()), out, values, workspace));
      }
    }
    return page_.form.dictionary ? LookUp(indices, start, out, workspace.allowance) : Status::OK();
  }

 private:
  /// Spares the buffers of a scan most of their growing.
  void Expect(Leaf& out, Values& values) const {
    if (request_.rows.size() < 16 * chunks_.size()) return;
    int64_t slots = 0;
    for (const Range run : chunks_.ranges()) {
      for (int64_t i = run.begin; i < run.end; ++i) slots += page_.chunks[i].slots;
    }
    slots = std::min(slots, 8 * stored_.size());
    const int64_t entries = out.shape->has_lists() ? slots + request_.rows.size() : slots;
    if (page_.form.rep) out.rep.Expect(entries);
    if (page_.form.def) out.def.Expect(entries);
    if (values.variable()) {
      values.offsets.Expect(slots);
      values.bytes.Expect(stored_.size() * (page_.form.values.scheme == Scheme::kFsst ? 3 : 1));
    } else if (&values != &out.values || out.shape->has_lists()) {
      values.bytes.Expect(std::min(slots * values.width, 64 * stored_.size()));
    }
  }

  Status DecodeChunk(const Chunk& chunk, Bytes stored, Leaf& out, Values& values,
                     Workspace& workspace) {
    const MiniBlock& form = page_.form;
    Cursor sizes(stored);
    const int64_t entries = sizes.Read<uint16_t>();
    Cursor in(stored);
    in.Take(RoundUp(
        2 + (form.rep ? 2 : 0) + (form.def ? 2 : 0) + form.value_buffers * form.size_width(), 8));
    const auto next_buffer = [&](int64_t size_width) {
      in.Align(8);
      return in.Take(sizes.ReadUnsigned(size_width));
    };
    const Bytes rep = form.rep ? next_buffer(2) : Bytes();
    const Bytes def = form.def ? next_buffer(2) : Bytes();
    buffers_.resize(form.value_buffers);
    for (Bytes& buffer : buffers_) buffer = next_buffer(form.size_width());
    ARROW_RETURN_NOT_OK(in.Check("a chunk"));

    // Without lists an entry is a slot, and old writers let the stored count overflow.
    const int64_t count = form.rep ? entries : chunk.slots;
    if (form.rep) ARROW_RETURN_NOT_OK(DecodeLevels(*form.rep, rep, count, rep_));
    if (form.def) {
      ARROW_RETURN_NOT_OK(DecodeLevels(*form.def, def, count, def_));
      ARROW_RETURN_NOT_OK(page_.levels.ToShape(def_));
    }
    RowSet wanted = request_.rows.Within(chunk.rows, -chunk.rows.begin);
    if (form.rep) wanted = EntriesOf(wanted, chunk, out.shape->max_rep());
    if (form.rep || form.def) ARROW_RETURN_NOT_OK(workspace.allowance.Spend(wanted.size(), 4));
    for (const Range range : wanted.ranges()) {
      out.AppendLevels(form.rep ? &rep_[range.begin] : nullptr,
                       form.def ? &def_[range.begin] : nullptr, range.size());
    }
    if (form.rep && form.def) wanted = SlotsOf(wanted, out.shape->visible());
    if (wanted.empty()) return Status::OK();
    if (wanted.bounds().end > chunk.slots) return Corrupt("a chunk has more entries than values");
    return page_.decoder.DecodeChunk(buffers_, chunk.slots, wanted, values, workspace);
  }

  RowSet EntriesOf(const RowSet& rows, const Chunk& chunk, Level starts_row) const {
    if (rows.size() == chunk.rows.size()) return RowSet({0, rep_.size()});
    int64_t entry = 0;
    int64_t next_row = chunk.continued ? 1 : 0;  // The next one that starts at or after `entry`.
    const auto start_of = [&](int64_t row) {
      if (row < next_row) return entry;
      constexpr int64_t kStep = 64;
      for (; entry + kStep <= rep_.size(); entry += kStep) {
        const int64_t starts = codec::CountLevels(&rep_[entry], kStep, starts_row, starts_row);
        if (next_row + starts > row) break;
        next_row += starts;
      }
      for (; entry < rep_.size(); ++entry) {
        if (rep_[entry] != starts_row) continue;
        if (next_row == row) break;
        ++next_row;
      }
      return entry;
    };
    RowSet entries;
    for (const Range range : rows.ranges()) {
      const int64_t begin = start_of(range.begin);
      entries.Add({begin, start_of(range.end)});
    }
    return entries;
  }

  RowSet SlotsOf(const RowSet& entries, Level visible) const {
    Position at;
    const auto slot_of = [&](int64_t entry) {
      at = {entry, at.slot + codec::CountLevels(&def_[at.entry], entry - at.entry, 0, visible)};
      return at.slot;
    };
    RowSet slots;
    for (const Range range : entries.ranges()) {
      const int64_t begin = slot_of(range.begin);
      slots.Add({begin, slot_of(range.end)});
    }
    return slots;
  }

  Status LookUp(const Values& stored, Position start, Leaf& out, Allowance& allowance) const {
    PoolVector<uint32_t> indices = ToIndices(stored.bytes.data(), stored.count, stored.width);
    const auto in_range = [&] {
      uint32_t largest = 0;
      for (const uint32_t index : indices) largest = std::max(largest, index);
      return largest < page_.dictionary.count;
    };
    if (!in_range()) {
      int64_t nulls = 0;
      out.ForEachNullSlot({start.entry, 0}, [&](int64_t slot) {
        indices[slot] = 0;
        ++nulls;
      });
      if (nulls == indices.size()) {
        ARROW_RETURN_NOT_OK(allowance.Spend(nulls, out.values.width));
        out.values.AppendBlank(nulls);
        return Status::OK();
      }
      if (!in_range()) return Corrupt("an index lies outside its page's dictionary");
    }
    if (!out.shape->dictionary) return out.values.Gather(page_.dictionary, indices, allowance);
    std::ranges::transform(indices, reinterpret_cast<uint32_t*>(out.values.Grow(indices.size())),
                           [&](uint32_t index) { return index + out.dictionary.count; });
    out.dictionary.Append(page_.dictionary, {0, page_.dictionary.count});
    return Status::OK();
  }

  const MiniBlockReader& page_;
  const PageRequest request_;
  RowSet chunks_;
  ByteVector stored_;

  // Of the chunk that is being decoded.
  std::vector<Bytes> buffers_;
  PoolVector<Level> rep_;
  PoolVector<Level> def_;
};

std::unique_ptr<PageRead> MiniBlockReader::Start(PageRequest request) const {
  return std::make_unique<MiniBlockRead>(*this, std::move(request));
}

}  // namespace

Result<std::unique_ptr<PageReader>> MakePageReader(const MiniBlock& form, const PageParts& parts) {
  const Shape& shape = parts.shape;
  const size_t buffers = 2 + (form.dictionary ? 1 : 0) + (form.index_depth > 0 ? 1 : 0);
  if (parts.buffers.size() != buffers || form.rep.has_value() != shape.has_lists() ||
      (shape.has_lists() && form.index_depth == 0) || (shape.dictionary && !form.dictionary) ||
      form.value_buffers != form.values.buffers()) {
    return Corrupt("a mini-block page lacks a part, or has one too many");
  }
  auto reader = std::make_unique<MiniBlockReader>();
  reader->form = form;
  ARROW_RETURN_NOT_OK(CheckLevelEncoding(form.rep));
  ARROW_RETURN_NOT_OK(CheckLevelEncoding(form.def));
  ARROW_ASSIGN_OR_RAISE(reader->levels, LevelMap::Make(shape, parts.layout.layers));
  ValueType type = shape.stored_type();
  if (form.dictionary) {
    ARROW_ASSIGN_OR_RAISE(
        reader->dictionary,
        DecodeDictionary(*form.dictionary, type, parts.buffers[2], form.dictionary_size));
    type = ValueType::Fixed(form.values.width());
    if (!type.word()) return Corrupt("a dictionary has indices of ", form.values.bits, " bits");
  }
  ARROW_ASSIGN_OR_RAISE(reader->decoder, ValueDecoder::Make(form.values, std::move(type)));
  ARROW_ASSIGN_OR_RAISE(reader->chunks, ParseChunks(form, parts));
  return reader;
}

}  // namespace pennon::file::structural
