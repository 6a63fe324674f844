// Hashes of logical values. They do not depend on how an array is sliced, chunked or encoded: a
// dictionary hashes as its values, and the kinds of string and of list hash alike. Job records
// and stamps store them, so they must never change. `docs/computed-format.md` specifies them.
#pragma once

#include <span>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::file {

/// The hash of a null, of any type.
inline constexpr uint64_t kNullHash = 0;

/// The hash of a row before any column is added to it.
inline constexpr uint64_t kNoColumnsHash = 1;

/// XXH3, with the lowest bit set so that no value hashes as a null.
uint64_t HashOf(std::string_view bytes);
uint64_t HashOf(std::span<const uint64_t> parts);
/// In 16 hexadecimal digits.
std::string SpellHash(uint64_t hash);

/// One hash for each row.
Result<std::vector<uint64_t>> HashRows(const arrow::Array& values);

/// One hash for each of `rows` rows, of all the columns in their order.
Result<std::vector<uint64_t>> HashRows(const arrow::ArrayVector& columns, int64_t rows);

/// Takes one more column into the hashes of whole rows.
void AddColumnHashes(std::span<const uint64_t> cells, std::span<uint64_t> rows);

}  // namespace pennon::file
