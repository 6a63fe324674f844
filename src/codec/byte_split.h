// Byte-stream split: byte j of value i lies at `j * count + i`. `value_bytes` is 4 or 8.
#pragma once

#include <cstdint>

namespace pennon::codec {

void SplitBytes(const uint8_t* values, int64_t count, int value_bytes, uint8_t* streams);
void JoinBytes(const uint8_t* streams, int64_t count, int value_bytes, uint8_t* values);

}  // namespace pennon::codec
