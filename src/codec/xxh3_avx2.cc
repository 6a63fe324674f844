// xxHash picks its instructions when it is compiled, so this file alone is built with -mavx2. It
// must use no inline function that other files share, since the linker could keep this copy.
#include "codec/xxh3_avx2.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

namespace pennon::codec {

uint64_t Xxh3WithAvx2(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace pennon::codec
