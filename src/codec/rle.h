// Run-length encoding: the values of the runs, and beside them one length byte for each.
//
// `value_bytes` is 1, 2, 4 or 8. No pointer needs to be aligned.
#pragma once

#include "base/bytes.h"

namespace pennon::codec {

/// The number of runs that `EncodeRuns` would write.
int64_t CountRuns(const uint8_t* values, int64_t count, int value_bytes);

/// Returns the number of runs written. A run longer than 255 is split.
int64_t EncodeRuns(const uint8_t* values, int64_t count, int value_bytes, uint8_t* run_values,
                   uint8_t* run_lengths);

/// Writes exactly `count` values; the last run may overshoot. The runs may be damaged.
Status DecodeRuns(Bytes run_values, Bytes run_lengths, int value_bytes, int64_t count,
                  uint8_t* values);

}  // namespace pennon::codec
