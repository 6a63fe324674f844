#pragma once

#include "job/ops/merge/held_source.h"

namespace pennon::job {

/// The addresses of rows, by their positions among the live rows of the job's version.
using AddressesOfOffsets = std::function<Result<std::vector<int64_t>>(std::span<const int64_t>)>;

/// What the only writer of a job knows, and may use, when the job runs in its process.
struct SoleWriter {
  /// The version that the job starts on.
  table::Snapshot head;
  /// Whether each batch keeps its values when the next is read, so that it need not be copied.
  bool batches_last = false;
  /// Called before rows that were held go to the job's folder after all. Rows are held only if it
  /// is set, which takes rows with keys, and tasks that run in this process too.
  std::function<Status()> before_spill;
  /// Set by `WritePart` if the rows stay in memory. The part then has no runs.
  std::shared_ptr<HeldSource> held;
};

/// Cuts `data` into runs. With `hash_only` it writes nothing, and the part has no runs. `sole` may
/// be null.
Result<Part> WritePart(Scratch& scratch, arrow::RecordBatchReader& data,
                       const AddressesOfOffsets& addresses_of, SoleWriter* sole, bool hash_only);

}  // namespace pennon::job
