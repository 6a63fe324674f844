// Encodings in the block context: one buffer that holds a run of levels or a page's dictionary.
#pragma once

#include "file/structural/encoding.h"
#include "file/structural/shape.h"

namespace pennon::file::structural {

/// Replaces `levels` with `count` decoded ones. `encoding` has passed `CheckLevelEncoding`.
Status DecodeLevels(const Encoding& encoding, Bytes block, int64_t count,
                    PoolVector<Level>& levels);
Status CheckLevelEncoding(const std::optional<Encoding>& encoding);

/// The smallest encoding for `levels`, if they are cut into about `blocks` blocks.
Encoding ChooseLevelEncoding(std::span<const Level> levels, int64_t blocks, bool allow_runs);

/// Appends a block in an encoding that `ChooseLevelEncoding` gave.
void EncodeLevels(const Encoding& encoding, std::span<const Level> levels, ByteVector& out);

Result<Values> DecodeDictionary(const Encoding& encoding, const ValueType& type, Bytes block,
                                int64_t count);

/// In the encoding `Encoding::Plain(type)`.
ByteVector EncodeDictionary(const ValueType& type, const Values& items);

}  // namespace pennon::file::structural
