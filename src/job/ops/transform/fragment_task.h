#pragma once

#include "job/output/carry.h"
#include "table/commit/edits.h"

namespace pennon::job {

/// A share of a transform. Running it twice is safe, since each run has its own files.
struct FragmentTask {
  enum class Mode : uint8_t {
    kCompute,
    /// Stops after one batch, from which new columns take their types.
    kFirstBatch,
    /// Gives a receipt only if no row matches.
    kProbe,
    /// Makes `pieces`, which cover the fragment, into one receipt that completes it.
    kJoin,
    /// Takes the carried values, and leaves the other rows pending.
    kSalvage,
    /// For a dry run: counts the rows.
    kCount,
  };

  table::FragmentEntry fragment;
  Range rows;
  Mode mode = Mode::kCompute;
  /// Those of `rows` that receipts answer for already.
  RowSet answered;
  table::Edits edits;
  std::vector<CarriedRange> carried;
  /// For a refresh's task that computes, they are the fragment's earlier pieces.
  std::vector<Receipt> pieces;

  // The rest are for a refresh.
  /// The rows to write, in the place of a filter; and those of them that become null, with no call.
  std::optional<RowSet> chosen;
  RowSet cleared;
  /// Whether the stamps of all chosen rows describe the outputs that those have now.
  bool outputs_intact = false;

  int64_t size() const { return rows.size() - answered.size(); }
  bool calls_transform() const { return mode == Mode::kCompute || mode == Mode::kFirstBatch; }

  static Result<FragmentTask> Parse(std::string_view message);
  std::string Serialize() const;
};

/// What is left of a fragment that no receipt completes: a task to join the `standing` receipts if
/// they cover it; or else tasks to compute the gaps, each of at most `most_rows`.
std::vector<FragmentTask> RemainingTasks(const table::FragmentEntry& entry,
                                         std::span<Receipt* const> standing, int64_t most_rows);

}  // namespace pennon::job
