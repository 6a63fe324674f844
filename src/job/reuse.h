#pragma once

#include "job/fragment_task.h"
#include "job/plan.h"
#include "job/workers.h"
#include "table/read/fragment_reader.h"
#include "table/read/scan.h"

namespace pennon::job {

/// Finds the values that were computed for a fragment's rows before a compaction put them there. A
/// rewrite may have ordered the rows as it liked, so each value needs a proof: that its row has the
/// same stable id, or else the same inputs. Not thread-safe; its arguments must outlive it.
class Reuse {
 public:
  Reuse(const Spec& spec, const BoundSpec& bound, const table::Storage& storage,
        const table::Storage& home, const FragmentTask& task)
      : spec_(spec), bound_(bound), storage_(storage), home_(home), task_(task) {}

  /// Gives the batch's first rows, at least one: with their values, or with none if the transform
  /// must be called for them. Batches come in order.
  Result<Computed> First(const table::ScanBatch& batch, int64_t max_bytes);

 private:
  struct OpenDonor {
    const Donor* donor;
    ReceiptValues values;
    /// Its `to` rows that have a value.
    RowSet offered;
    /// One or the other.
    std::optional<table::RowSequence> ids;
    table::FragmentReader inputs;
  };

  Status Open(const Donor& donor);
  Result<Computed> Take(const table::ScanBatch& batch, RowSet rows, int64_t max_bytes);
  /// Shortens both sets to the rows that it has looked at.
  Result<bool> Prove(const table::ScanBatch& batch, RowSet& rows, RowSet& old, int64_t max_bytes);

  const Spec& spec_;
  const BoundSpec& bound_;
  const table::Storage& storage_;
  const table::Storage& home_;
  const FragmentTask& task_;
  size_t next_ = 0;
  std::optional<OpenDonor> open_;
  std::optional<table::RowSequence> ids_;
};

}  // namespace pennon::job
