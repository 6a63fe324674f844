// When other writers rewrite a fragment, the values that a function computed for it are carried
// over to the new files, wherever they are provably still right.
#pragma once

#include "job/output/output_set.h"

namespace pennon::job {

/// Computed values whose rows other writers have put into other files since.
struct CarriedRange {
  /// What shows that a value is still its row's. A later one is enough for an earlier one.
  enum class Proof : uint8_t {
    /// Only columns that the function does not read were rewritten.
    kNotNeeded,
    /// The row has the same stable id.
    kRowId,
    /// The row has the same inputs.
    kInputs,
  };

  /// Many ranges may share one.
  std::shared_ptr<const Receipt> receipt;
  /// The fragment that the receipt is for, and its rows that are now `to`, in order.
  table::FragmentEntry origin;
  RowSet from;
  Range to;
  Proof proof = Proof::kNotNeeded;
};

/// Adds the parts of `ranges` that lie in `window` to `out`, moved by `shift`.
void ClipRanges(std::span<const CarriedRange> ranges, Range window, int64_t shift,
                std::vector<CarriedRange>& out);

/// Knows which values are on offer for each fragment. Not thread-safe.
class Carry {
 public:
  /// `inputs` are the fields that the function reads, and `watched` those of a receipt's signature.
  Carry(table::FieldIds inputs, table::FieldIds watched)
      : inputs_(std::move(inputs)), watched_(std::move(watched)) {}

  /// Through what values are carried. Each includes the ones before it.
  enum class Reach : uint8_t { kRepacks, kColumnRewrites, kCompactions };

  /// Follows the relocations that it has not seen yet. After a repack, receipts just go on
  /// standing.
  Status CatchUp(const table::History& history, OutputSet& outputs, Reach reach);

  /// Ascending by `to`.
  Result<std::span<const CarriedRange>> RangesOf(const table::FragmentEntry& entry) const;
  /// All the values for this state of a fragment: those, and the ones in its own receipts.
  Result<std::vector<CarriedRange>> Offer(const table::Storage& storage,
                                          const table::FragmentEntry& entry,
                                          OutputSet& outputs) const;

 private:
  Status Follow(const table::Snapshot& head, const table::Relocation& relocation,
                OutputSet& outputs);
  Status FollowRewrite(const table::Storage& storage, const table::Relocation& rewrite,
                       OutputSet& outputs);
  Status FollowCompaction(const table::Snapshot& head, const table::Relocation& compaction,
                          OutputSet& outputs);

  struct Offered {
    /// The state of the fragment that the ranges are for.
    std::string signature;
    std::vector<CarriedRange> ranges;
  };

  const table::FieldIds inputs_;
  const table::FieldIds watched_;
  std::map<int64_t, Offered> offered_;
  size_t followed_ = 0;
};

}  // namespace pennon::job
