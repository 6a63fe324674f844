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

#pragma once

#include "file/structural/page_reader.h"

namespace pennon::file::structural {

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

/// The buffers of one chunk.
struct ChunkParts {
  /// Only for pages with lists.
  int64_t entries = 0;
  Bytes rep;
  Bytes def;
  std::vector<Bytes> values;

  /// Reuses the room of the chunk before.
  Status Parse(const MiniBlock& form, Bytes stored);
};

}  // namespace pennon::file::structural
