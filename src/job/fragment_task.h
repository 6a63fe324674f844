#pragma once

#include "job/receipt.h"

namespace pennon::job {

/// Values that were computed for rows which a compaction has moved since.
struct Donor {
  Receipt receipt;
  /// The fragment that the receipt is for, and its rows that are now `to`, in order.
  table::FragmentEntry origin;
  RowSet from;
  Range to;
};

/// A share of a transform job. Running it twice is safe, since each attempt has its own files.
struct FragmentTask {
  enum class Step : uint8_t {
    kCompute,
    /// Stops after one batch, from which new columns take their types.
    kFirstBatch,
    /// Calls nothing, and gives a receipt only if no row matches.
    kProbe,
    /// Makes `pieces`, which cover the fragment, into one receipt that completes it.
    kJoin,
  };

  table::FragmentEntry fragment;
  Range rows;
  Step step = Step::kCompute;
  std::vector<Donor> donors;
  std::vector<Receipt> pieces;

  static Result<FragmentTask> Parse(std::string_view message);
  std::string Serialize() const;
};

Result<table::FragmentEntry> ParseEntry(std::string_view message);

}  // namespace pennon::job
