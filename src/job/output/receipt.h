#pragma once

#include "base/row_set.h"
#include "table/job_folder.h"
#include "table/read/stored_rows.h"

namespace pennon::job {

struct FailedRow {
  int64_t row = 0;
  std::string message;
};

/// What a task made of some rows of an existing fragment. Checkpoints store it.
struct Receipt {
  int64_t fragment_id = 0;
  /// The physical rows that it answers for, but for the `open` ones.
  Range rows;
  RowSet open;
  /// The files of the input, filter and target columns that the task saw; see
  /// `Fragment::Signature`.
  std::string signature;
  int64_t deleted_rows = 0;
  /// None if no row got a value.
  std::optional<table::DataFile> file;
  /// A packed file has only the changed rows, and lies in the job's folder. Any other has all rows
  /// up to the end of `rows`, and is written into the table's data directory.
  bool packed = false;
  /// Set for a packed file whose rows are to move. That one lies in the data directory after all.
  bool moves = false;
  /// Set for a file that holds only the stamps of a computed column. No checkpoint has one.
  bool stamps_only = false;
  int64_t rows_updated = 0;
  /// Which rows those are. Unless the commit needs it, a large set is in the file's global
  /// buffer 1.
  std::optional<RowSet> changed;
  /// The matching rows in which another writer's edit stays, and those that are left without
  /// values.
  RowSet kept;
  RowSet pending;
  std::vector<FailedRow> failures;

  static Result<Receipt> Parse(std::string_view message);
  std::string Serialize() const;

  bool in_job_folder() const { return packed && !moves; }
  RowSet Answered() const { return open.Complement(rows); }
  /// Makes the failed rows open, so that they are tried again.
  void ReopenFailures();

  /// Whether it can be committed as it is.
  bool Completes(const table::FragmentEntry& fragment) const {
    return rows == Range{0, fragment.physical_rows()} && open.empty() && !(file && in_job_folder());
  }
};

/// Some rows, and the receipt that answers for them.
struct ReceiptShare {
  Range rows;
  const Receipt* receipt;
};

/// Gives each row to the first of `receipts` that answers for it. The shares ascend.
std::vector<ReceiptShare> ShareRows(std::span<const Receipt* const> receipts);

/// The values that a receipt's file holds.
class ReceiptValues {
 public:
  static Result<ReceiptValues> Open(const table::JobFolder& job, const Receipt& receipt,
                                    std::span<const file::Field> targets);

  const RowSet& changed() const { return changed_; }
  const table::StoredRows& stored() const { return stored_; }
  /// Where `stored()` has these changed rows.
  RowSet Locate(const RowSet& rows) const { return packed_ ? changed_.PositionsOf(rows) : rows; }

 private:
  static Result<ReceiptValues> OpenIn(const table::Storage& home, const Receipt& receipt,
                                      std::span<const file::Field> targets);

  RowSet changed_;
  bool packed_ = false;
  table::StoredRows stored_;
};

}  // namespace pennon::job
