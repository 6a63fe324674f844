// A scan works in two stages, each ahead of its consumer and across cores. The first finds the live
// rows that match, a window at a time, reading only the filter's columns. The second reads the
// projection for those rows, in units of a few megabytes.
#pragma once

#include <mutex>

#include "base/task.h"
#include "sql/memory_cap.h"
#include "table/read/filter.h"

namespace pennon::table {

struct ScanPlan {
  Storage storage;
  std::vector<FragmentEntry> fragments;
  Projection projection;
  std::optional<Filter> filter;
  /// The physical rows to look at in each fragment, and those among them to pass over.
  Range rows = {0, INT64_MAX};
  RowSet excluded;
  /// These count matching rows.
  int64_t offset = 0;
  int64_t limit = INT64_MAX;

  /// Batches have this many rows, unless they end a fragment or would pass `batch_bytes`. By
  /// default they are as long as suits the reading.
  std::optional<int64_t> batch_rows;
  /// Makes `batch_rows` only a ceiling, so that wide rows come in batches that fit a core's cache.
  bool allows_short_batches = false;
  int64_t batch_bytes = 128 << 20;
  /// Bounds on what is read ahead. One unit is always allowed.
  int64_t ahead_bytes = 256 << 20;
  /// If set, it says how many times `ahead_bytes` the scan may use just now. It must not fall.
  std::function<int()> ahead_shares;
  int ahead_units = 2 * Cores();
  StopCheck stop;
  /// Needed only for `_rowoffset`.
  FirstOffsets first_offsets;
};

struct ScanBatch {
  int64_t fragment_id = 0;
  /// The physical rows; never none.
  RowSet rows;
  std::shared_ptr<arrow::RecordBatch> values;
};

/// Not thread-safe.
class Scan {
 public:
  explicit Scan(ScanPlan plan);

  /// Nothing after the last.
  Result<std::optional<ScanBatch>> Next();

 private:
  class OpenFragment;
  using FragmentPtr = std::shared_ptr<OpenFragment>;

  struct Selection {
    FragmentPtr fragment;
    RowSet rows;
    bool ends_fragment = false;
  };

  struct Unit {
    FragmentPtr fragment;
    RowSet rows;
    int64_t max_bytes = 0;
    /// Of the first rows, and perhaps not of all.
    std::shared_ptr<arrow::RecordBatch> values;
  };

  void QueueSelections();
  Status QueueUnits();
  /// Moves the oldest selection's rows to `selected_`.
  Status TakeSelection();
  /// Reads as many of `rows` as fit, with their SQL columns. Gives null if SQL leaves too few rows
  /// for a batch, and a whole `batch_bytes` would allow more. Thread-safe.
  Result<std::shared_ptr<arrow::RecordBatch>> Read(const FragmentReader& reader, const RowSet& rows,
                                                   int64_t max_bytes);
  int64_t UnitRows(int64_t row_bytes) const;
  bool HasRoomForUnit(int64_t bytes) const;
  Threads threads() const { return plan_.storage.remote() ? Threads::kWaiting : Threads::kCompute; }

  ScanPlan plan_;
  sql::BatchSizer sql_sizer_;

  size_t next_fragment_ = 0;
  /// The fragment whose windows are being queued, and its rows that are left.
  FragmentPtr windowed_;
  Range unwindowed_;

  /// Rows that await their unit, all in one fragment.
  Selection selected_;
  int64_t next_selected_ = 0;
  int64_t selected_rows_ = 0;

  /// The unit that is being handed out, and how far.
  Unit current_;
  int64_t next_row_ = 0;
  int64_t next_value_ = 0;

  // Last, so that their tasks end first.
  TaskQueue<Selection> selections_;
  TaskQueue<Unit> units_;
};

/// The number of rows that `plan` would give. Its projection is ignored.
Result<int64_t> CountRows(ScanPlan plan);

}  // namespace pennon::table
