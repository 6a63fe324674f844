// A stamp lies beside the values that a function computed for a row, and says what they came from.
// It travels with the row through whatever other writers do. `docs/computed-format.md` specifies
// its 20 bytes, all little-endian:
//
//     u8 kind   u8 null outputs   u32 definition   u64 hash of inputs   u48 hash of outputs
#pragma once

#include <arrow/type_fwd.h>

#include "file/blob/externals.h"
#include "file/schema.h"

namespace pennon::table {

struct Stamp {
  static constexpr int kBytes = 20;

  enum class Kind : uint8_t { kNone = 0, kComputed = 1, kFailed = 2 };

  Kind kind = Kind::kNone;
  uint8_t null_outputs = 0;
  uint32_t definition = 0;
  uint64_t inputs = 0;
  uint64_t outputs = 0;
};

/// The stamps that a column holds. A null, or one of an unknown kind, has the kind `kNone`.
std::vector<Stamp> ReadStamps(const arrow::Array& column);
/// The reverse, in the type of `field`.
Result<std::shared_ptr<arrow::Array>> StampColumn(std::span<const Stamp> stamps,
                                                  const file::Field& field);

/// For each row, a stamp with only its two parts that describe these outputs.
Result<std::vector<Stamp>> DescribeOutputs(const arrow::ArrayVector& outputs, int64_t rows);

/// Values for `field` as a read will give them once they are stored, which is what a stamp must
/// describe: JSON loses its spacing, and the URI of an external blob is made absolute.
Result<std::shared_ptr<arrow::Array>> AsReadBack(const file::Field& field,
                                                 std::shared_ptr<arrow::Array> values,
                                                 const file::ExternalBlobs& externals);

/// The stamp column for the outputs that begin with this one. It has no id.
file::Field StampField(std::string_view first_output);
/// A copy of a table through pandas or Polars has its stamps in binary of any length.
bool IsStampField(const file::Field& field);
/// The schema as Pennon shows it.
file::Schema WithoutStamps(file::Schema schema);

}  // namespace pennon::table
