#pragma once

#include <cstddef>
#include <cstdint>

namespace pennon::codec {

/// XXH3's hash of 64 bits. On x86-64 it needs AVX2, which makes it three times as fast on long
/// values.
uint64_t Xxh3WithAvx2(const void* bytes, size_t size);

}  // namespace pennon::codec
