#pragma once

#include "base/row_set.h"
#include "table/read/stored_rows.h"

namespace pennon::job {

struct Failure {
  int64_t row = 0;
  std::string message;
};

/// What became of some rows of a fragment. Checkpoints store it.
struct Receipt {
  int64_t fragment_id = 0;
  /// The physical rows that it answers for.
  Range rows;
  /// The files of the input, filter and target columns that the task saw; see
  /// `Fragment::Signature`.
  std::string signature;
  int64_t deleted_rows = 0;
  /// None if no row got a value.
  std::optional<table::DataFile> file;
  /// In a checkpoint: the size of all that file's sidecars.
  int64_t sidecar_bytes = 0;
  /// Whether the file has only the changed rows. Otherwise it has all up to the end of `rows`.
  bool packed = false;
  int64_t rows_updated = 0;
  /// Which they are. Unless row ids are stable, a large set is in the file's global buffer 1.
  std::optional<RowSet> changed;
  std::vector<Failure> failures;

  static Result<Receipt> Parse(std::string_view message);
  std::string Serialize() const;

  /// Whether it can be committed as it is.
  bool Completes(const table::FragmentEntry& fragment) const {
    return rows == Range{0, fragment.physical_rows()} && !(file && packed);
  }
};

/// The values that a receipt's file holds.
class ReceiptValues {
 public:
  static Result<ReceiptValues> Open(const table::Storage& home, const Receipt& receipt,
                                    std::span<const file::Field> targets);

  const RowSet& changed() const { return changed_; }
  const table::StoredRows& stored() const { return stored_; }
  /// Where `stored()` has these changed rows.
  RowSet Locate(const RowSet& rows) const { return packed_ ? changed_.PositionsOf(rows) : rows; }

 private:
  RowSet changed_;
  bool packed_ = false;
  table::StoredRows stored_;
};

}  // namespace pennon::job
