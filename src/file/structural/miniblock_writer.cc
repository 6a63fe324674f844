#include "codec/levels.h"
#include "file/structural/blocks.h"
#include "file/structural/page_writers.h"
#include "file/structural/value_encoder.h"

namespace pennon::file::structural {
namespace {

class MiniBlockWriter {
 public:
  MiniBlockWriter(const PageFrame& frame, const Encoding& encoding, const Values& values)
      : frame_(frame),
        leaf_(frame.leaf),
        values_(values),
        form_{.values = encoding,
              .value_buffers = encoding.buffers(),
              .index_depth = leaf_.shape->has_lists() ? 1 : 0,
              .slots = values.count,
              .large = frame.version >= Version::k2_2} {
    const int64_t chunks = CeilDiv(values.count, SlotsFrom(0));
    const bool runs = frame.version >= Version::k2_2;
    if (leaf_.shape->has_lists()) form_.rep = ChooseLevelEncoding(leaf_.rep, chunks, runs);
    if (frame.levels.max_def > 0) form_.def = ChooseLevelEncoding(frame.levels.def, chunks, runs);
  }

  Result<NewPage> Write(const Values* dictionary) {
    chunks_.Reserve(values_.memory() + leaf_.entries);
    while (at_.slot < values_.count) {
      int64_t slots = std::min(SlotsFrom(at_.slot), values_.count - at_.slot);
      while (true) {
        ARROW_ASSIGN_OR_RAISE(const bool fits, TryChunk(slots));
        if (fits) break;
        if (slots <= 2) return Status::CapacityError("a row is too large for a mini-block page");
        slots = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(slots - 1)));
      }
    }
    NewPage page{.rows = leaf_.rows,
                 .buffers = {std::move(words_).ToBuffer(), std::move(chunks_).ToBuffer()}};
    if (dictionary != nullptr) {
      ARROW_ASSIGN_OR_RAISE(ByteVector block, WriteDictionary(*dictionary));
      page.buffers.emplace_back(std::move(block).ToBuffer());
    }
    if (form_.rep) page.buffers.emplace_back(std::move(row_index_).ToBuffer());
    page.encoding = Layout{frame_.levels.layers, std::move(form_)}.Serialize();
    return page;
  }

 private:
  int64_t SlotsFrom(int64_t first) const {
    return ChunkSlots(form_.values, values_, first, frame_.hints.string_chunk_bytes);
  }

  /// A chunk ends at its last slot, but the last chunk takes all the entries that are left.
  Range EntriesFor(int64_t slots) const {
    if (at_.slot + slots == values_.count) return {at_.entry, leaf_.entries};
    int64_t end = at_.entry;
    while (slots > 0) {
      const Range more{end, end + slots};
      slots -= leaf_.CountSlots(more);
      end = more.end;
    }
    return {at_.entry, end};
  }

  /// Appends a chunk, unless it would be too large.
  Result<bool> TryChunk(int64_t slots) {
    const Range entries = EntriesFor(slots);
    if (entries.size() > UINT16_MAX) return false;
    const int64_t start = chunks_.size();
    const int64_t level_buffers = (form_.rep ? 1 : 0) + (form_.def ? 1 : 0);
    chunks_.Fill(RoundUp(2 + 2 * level_buffers + form_.value_buffers * form_.size_width(), 8), 0);
    sizes_.assign(1, level_buffers > 0 ? entries.size() : 0);
    if (form_.rep) AppendLevels(*form_.rep, leaf_.rep, entries);
    if (form_.def) AppendLevels(*form_.def, frame_.levels.def, entries);
    const bool levels_fit = std::ranges::max(sizes_) <= UINT16_MAX;
    ARROW_RETURN_NOT_OK(
        EncodeChunk(form_.values, values_, {at_.slot, at_.slot + slots}, chunks_, sizes_));
    const int64_t bytes = chunks_.size() - start;
    if (!levels_fit || bytes > (form_.large ? int64_t{1} << 31 : 32 << 10)) {
      chunks_.Truncate(start);
      return false;
    }
    for (int64_t i = 0, place = start; i < std::ssize(sizes_); ++i) {
      const int64_t width = i <= level_buffers ? 2 : form_.size_width();
      std::memcpy(&chunks_[place], &sizes_[i], width);
      place += width;
    }
    at_ = {entries.end, at_.slot + slots};
    const int log_slots = at_.slot == values_.count ? 0 : std::countr_zero(uint64_t(slots));
    const int64_t word = (bytes / 8 - 1) << 4 | log_slots;
    words_.Append(&word, form_.size_width());
    if (form_.rep) IndexRows(entries);
    return true;
  }

  void AppendLevels(const Encoding& encoding, std::span<const Level> levels, Range entries) {
    const int64_t start = chunks_.size();
    EncodeLevels(encoding, levels.subspan(entries.begin, entries.size()), chunks_);
    sizes_.push_back(chunks_.size() - start);
    chunks_.PadTo(RoundUp(chunks_.size(), 8), 0);
  }

  void IndexRows(Range entries) {
    const Level starts_row = leaf_.shape->max_rep();
    const bool ends_row = entries.end == leaf_.entries || leaf_.rep[entries.end] == starts_row;
    row_index_.Push(int{ends_row} + codec::CountLevels(&leaf_.rep[entries.begin + 1],
                                                       entries.size() - 1, starts_row, starts_row));
    int64_t last_start = entries.end - 1;
    while (!ends_row && last_start > entries.begin && leaf_.rep[last_start] != starts_row) {
      --last_start;
    }
    row_index_.Push(ends_row ? 0 : entries.end - last_start);
  }

  Result<ByteVector> WriteDictionary(const Values& items) {
    const ValueType& type = leaf_.shape->stored_type();
    form_.dictionary = Encoding::Plain(type);
    form_.dictionary_size = items.count;
    ByteVector plain = EncodeDictionary(type, items);
    const auto& compression = frame_.hints.dictionary_compression;
    if (!compression || frame_.version < Version::k2_2) return plain;
    ByteVector compressed;
    ARROW_RETURN_NOT_OK(Deflate(*compression, plain, compressed));
    if (10 * compressed.size() > 9 * plain.size()) return plain;
    form_.dictionary->general = compression;
    return compressed;
  }

  const PageFrame& frame_;
  const Leaf& leaf_;
  const Values& values_;
  MiniBlock form_;
  Position at_;
  ByteVector words_;
  ByteVector chunks_;
  PoolVector<int64_t> row_index_;
  /// The numbers in the header of the chunk that is being written.
  std::vector<int64_t> sizes_;
};

}  // namespace

Result<NewPage> WriteMiniBlock(const PageFrame& frame, const Encoding& encoding,
                               const Values& values, const Values* dictionary) {
  return MiniBlockWriter(frame, encoding, values).Write(dictionary);
}

}  // namespace pennon::file::structural
