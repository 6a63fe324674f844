// Reads rows of a mini-block page: fetches the chunks that hold them, and decodes only those rows.

#include "codec/gather.h"
#include "codec/levels.h"
#include "file/structural/blocks.h"
#include "file/structural/miniblock_page.h"

namespace pennon::file::structural {
namespace {

class MiniBlockRead final : public PageRead {
 public:
  MiniBlockRead(const MiniBlockReader& page, PageRequest request)
      : page_(page), request_(std::move(request)) {}

  Result<bool> Schedule(ReadContext& context) override {
    const PoolVector<Chunk>& all = page_.chunks;
    const Chunk* next = all.begin();
    for (const Range rows : request_.rows.ranges()) {
      if (next != all.end() && next->rows.begin >= rows.end) continue;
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
    ARROW_RETURN_NOT_OK(ForEachChunk(
        [&](const Chunk& chunk) { return DecodeChunk(chunk, out, values, workspace); }));
    return page_.form.dictionary ? LookUp(indices, start, out, workspace.allowance) : Status::OK();
  }

  bool repeats_values() const override {
    return page_.form.dictionary ? 2 * page_.dictionary.count <= request_.rows.size() : in_runs();
  }

  Status Test(const StoredTest& test, Leaf& out, Workspace& workspace) override {
    const int64_t first = out.entries;
    Values stored(page_.decoder.type());
    Expect(out, stored);
    ARROW_RETURN_NOT_OK(ForEachChunk([&](const Chunk& chunk) {
      return in_runs() ? AppendRunValues(stored) : DecodeChunk(chunk, out, stored, workspace);
    }));
    ARROW_ASSIGN_OR_RAISE(const ByteVector flags,
                          page_.form.dictionary ? TestIndices(test, stored) : test(stored));
    if (in_runs()) {
      // The flags take the place of the values, in runs of the same lengths.
      Cursor next(flags);
      ARROW_RETURN_NOT_OK(ForEachChunk([&](const Chunk& chunk) {
        parts_.values[0] = next.Take(parts_.values[1].size());
        return DecodeChunk(chunk, out, out.values, workspace);
      }));
    } else {
      std::ranges::copy(flags, out.values.Grow(flags.size()));
    }
    if (std::memchr(flags.data(), kNoItem, flags.size()) == nullptr) return Status::OK();
    out.ForEachNullSlot({first, first}, [&](int64_t slot) { out.values.bytes[slot] = 0; });
    const Bytes own = out.values.Of({first, out.entries});
    return std::ranges::count(own, kNoItem) > 0 ? BadIndex() : Status::OK();
  }

 private:
  /// The flag of an index past the dictionary, which only a null may have.
  static constexpr uint8_t kNoItem = 2;

  static Status BadIndex() { return Corrupt("an index lies outside its page's dictionary"); }

  bool in_runs() const {
    return page_.form.values.scheme == Scheme::kRle && !page_.form.values.general;
  }

  /// Calls `visit(chunk)` for each chunk that was fetched, with its buffers in `parts_`.
  template <typename Visit>
  Status ForEachChunk(const Visit& visit) {
    Cursor in(stored_);
    for (const Range run : chunks_.ranges()) {
      for (int64_t i = run.begin; i < run.end; ++i) {
        const Chunk& chunk = page_.chunks[i];
        ARROW_RETURN_NOT_OK(parts_.Parse(page_.form, in.Take(chunk.bytes.size())));
        ARROW_RETURN_NOT_OK(visit(chunk));
      }
    }
    return Status::OK();
  }

  Status AppendRunValues(Values& out) const {
    const int64_t runs = std::ssize(parts_.values[1]);
    if (std::ssize(parts_.values[0]) != runs * out.width) {
      return Corrupt("a chunk's runs do not each have a value and a length");
    }
    std::ranges::copy(parts_.values[0], out.Grow(runs));
    return Status::OK();
  }

  Result<ByteVector> TestIndices(const StoredTest& test, const Values& stored) const {
    ARROW_ASSIGN_OR_RAISE(ByteVector by_item, test(page_.dictionary));
    PoolVector<uint32_t> indices = ToIndices(stored.bytes.data(), stored.count, stored.width);
    if (!InRange(indices)) {
      for (uint32_t& index : indices) index = std::min<int64_t>(index, by_item.size());
      by_item.Push(kNoItem);
    }
    ByteVector flags(indices.size());
    codec::GatherItems(by_item.data(), by_item.size(), 1, indices.data(), indices.size(),
                       flags.data());
    return flags;
  }

  bool InRange(const PoolVector<uint32_t>& indices) const {
    return codec::MaxIndex(indices.data(), indices.size()) < page_.dictionary.count;
  }

  /// Spares the buffers of a scan most of their growing.
  void Expect(Leaf& out, Values& values) const {
    if (request_.rows.size() < 16 * chunks_.size()) return;
    int64_t slots = 0;
    int64_t rows = 0;
    for (const Range run : chunks_.ranges()) {
      for (int64_t i = run.begin; i < run.end; ++i) slots += page_.chunks[i].slots;
      rows += page_.chunks[run.end - 1].rows.end - page_.chunks[run.begin].rows.begin;
    }
    const int64_t wanted_one_in = std::max<int64_t>(rows / request_.rows.size(), 1);
    slots = std::min(slots, 8 * stored_.size()) / wanted_one_in;
    const int64_t entries = out.shape->has_lists() ? slots + request_.rows.size() : slots;
    if (page_.form.rep) out.rep.Expect(entries);
    if (page_.form.def) out.def.Expect(entries);
    if (values.variable()) {
      values.offsets.Expect(slots);
      const int64_t growth = page_.form.values.scheme == Scheme::kFsst ? 3 : 1;
      values.bytes.Expect(stored_.size() * growth / wanted_one_in);
    } else if (&values != &out.values || out.shape->has_lists()) {
      values.bytes.Expect(std::min(slots * values.width, 64 * stored_.size()));
    }
  }

  Status DecodeChunk(const Chunk& chunk, Leaf& out, Values& values, Workspace& workspace) {
    const MiniBlock& form = page_.form;
    // Without lists an entry is a slot, and old writers let the stored count overflow.
    const int64_t count = form.rep ? parts_.entries : chunk.slots;
    if (form.rep) ARROW_RETURN_NOT_OK(DecodeLevels(*form.rep, parts_.rep, count, rep_));
    if (form.def) {
      ARROW_RETURN_NOT_OK(DecodeLevels(*form.def, parts_.def, count, def_));
      ARROW_RETURN_NOT_OK(page_.levels.ToShape(def_));
    }
    wanted_.Clear();
    wanted_.AddWithin(request_.rows, chunk.rows, -chunk.rows.begin);
    if (form.rep) RowsToEntries(chunk, out.shape->max_rep());
    if (form.rep || form.def) ARROW_RETURN_NOT_OK(workspace.allowance.Spend(wanted_.size(), 4));
    for (const Range range : wanted_.ranges()) {
      out.AppendLevels(form.rep ? &rep_[range.begin] : nullptr,
                       form.def ? &def_[range.begin] : nullptr, range.size());
    }
    if (form.rep && form.def) EntriesToSlots(out.shape->visible());
    if (wanted_.empty()) return Status::OK();
    if (wanted_.bounds().end > chunk.slots) return Corrupt("a chunk has more entries than values");
    return page_.decoder.DecodeChunk(parts_.values, chunk.slots, wanted_, values, workspace);
  }

  /// Moves the ends of each range of `wanted_`, in ascending order, to `place(end)`.
  template <typename Place>
  void Renumber(const Place& place) {
    std::swap(wanted_, spare_);
    wanted_.Clear();
    for (const Range range : spare_.ranges()) {
      const int64_t begin = place(range.begin);
      wanted_.Add({begin, place(range.end)});
    }
  }

  void RowsToEntries(const Chunk& chunk, Level starts_row) {
    if (wanted_.size() == chunk.rows.size()) {
      return Renumber([&](int64_t row) { return row == 0 ? 0 : rep_.size(); });
    }
    int64_t entry = 0;
    int64_t next_row = chunk.continued ? 1 : 0;  // The next one that starts at or after `entry`.
    Renumber([&](int64_t row) {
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
    });
  }

  void EntriesToSlots(Level visible) {
    Position at;
    Renumber([&](int64_t entry) {
      at = {entry, at.slot + codec::CountLevels(&def_[at.entry], entry - at.entry, 0, visible)};
      return at.slot;
    });
  }

  Status LookUp(const Values& stored, Position start, Leaf& out, Allowance& allowance) const {
    PoolVector<uint32_t> indices = ToIndices(stored.bytes.data(), stored.count, stored.width);
    if (!InRange(indices)) {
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
      if (!InRange(indices)) return BadIndex();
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

  // Of the chunk that is being decoded. They keep their room, so that a take allocates nothing for
  // each value.
  ChunkParts parts_;
  RowSet wanted_;
  RowSet spare_;
  PoolVector<Level> rep_;
  PoolVector<Level> def_;
};

}  // namespace

std::unique_ptr<PageRead> MiniBlockReader::Start(PageRequest request) const {
  return std::make_unique<MiniBlockRead>(*this, std::move(request));
}

}  // namespace pennon::file::structural
