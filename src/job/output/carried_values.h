#pragma once

#include "job/calls/computed.h"
#include "job/output/carry.h"
#include "table/read/scan.h"

namespace pennon::job {

/// Reads the values that are carried over to one fragment, and checks the proof of each. Not
/// thread-safe; its arguments must outlive it.
class CarriedValues {
 public:
  CarriedValues(const table::JobFolder& job, const table::Projection& inputs,
                const std::vector<file::Field>& targets, const table::FragmentEntry& fragment,
                std::span<const CarriedRange> ranges)
      : job_(job), inputs_(inputs), targets_(targets), fragment_(fragment), ranges_(ranges) {}

  /// The values that there are for `wanted`, which are rows of the batch, in ascending order.
  /// Batches come in order. `max_bytes` bounds each read.
  Result<std::vector<Computed>> Find(const table::ScanBatch& batch, const RowSet& wanted,
                                     int64_t max_bytes);

 private:
  struct OpenRange {
    ReceiptValues values;
    /// Its `to` rows that have a value.
    RowSet offered;
    /// Whichever the proof needs.
    std::optional<table::RowSequence> ids;
    table::FragmentReader inputs;
  };

  Status Open(const CarriedRange& range);
  Status Take(const CarriedRange& range, const table::ScanBatch& batch, const RowSet& wanted,
              int64_t max_bytes, std::vector<Computed>& found);
  /// The positions at which `rows` are provably the `old` rows of the origin.
  Result<RowSet> Prove(const CarriedRange& range, const table::ScanBatch& batch, const RowSet& rows,
                       const RowSet& old, int64_t max_bytes);

  const table::JobFolder& job_;
  const table::Projection& inputs_;
  const std::vector<file::Field>& targets_;
  const table::FragmentEntry& fragment_;
  /// Those that are left. `open_` is the first.
  std::span<const CarriedRange> ranges_;
  std::optional<OpenRange> open_;
  std::optional<table::RowSequence> ids_;
};

}  // namespace pennon::job
