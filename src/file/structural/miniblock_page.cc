#include "file/structural/miniblock_page.h"

#include "file/structural/blocks.h"

namespace pennon::file::structural {
namespace {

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

}  // namespace

Status ChunkParts::Parse(const MiniBlock& form, Bytes stored) {
  Cursor sizes(stored);
  entries = sizes.Read<uint16_t>();
  Cursor in(stored);
  in.Take(RoundUp(
      2 + (form.rep ? 2 : 0) + (form.def ? 2 : 0) + form.value_buffers * form.size_width(), 8));
  const auto next_buffer = [&](int64_t size_width) {
    in.Align(8);
    return in.Take(sizes.ReadUnsigned(size_width));
  };
  rep = form.rep ? next_buffer(2) : Bytes();
  def = form.def ? next_buffer(2) : Bytes();
  values.resize(form.value_buffers);
  for (Bytes& buffer : values) buffer = next_buffer(form.size_width());
  return in.Check("a chunk");
}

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
