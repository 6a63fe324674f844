#pragma once

#include <mutex>

#include "job/ops/merge/align.h"
#include "job/ops/merge/held_values.h"
#include "job/ops/merge/key_index.h"

namespace pennon::job {

/// A source with keys that fits in memory, so that a merge on local threads spills nothing. A round
/// calls `Forget`, then `Match` for all fragments, and then `Align` for those that have a match.
/// Tasks may call the last two at once, each for its own fragments.
class HeldSource {
 public:
  /// The numbers in `index` are positions in `values`. It remembers matches in up to `match_bytes`,
  /// and finds the others a second time.
  HeldSource(KeyIndex index, HeldValues values, int64_t match_bytes);

  void Forget();
  Status Match(const Scratch& scratch, std::span<const table::FragmentEntry> fragments);

  bool HasMatchIn(int64_t fragment_id) const { return matches_.contains(fragment_id); }
  int64_t row_bytes() const { return values_.row_bytes(); }
  /// The rows of the source that matched any.
  int64_t CountMatched() const;

  Result<Aligned> Align(Scratch& scratch, table::DataSettings settings,
                        const table::FragmentEntry& entry, const table::Edits& edits) const;

 private:
  /// A row of a fragment, and the position of its value.
  struct Place {
    uint32_t row;
    uint32_t position;
  };
  struct Matches {
    int64_t count = 0;
    /// In the order of their rows. They are all there only if they number `count`.
    std::vector<PoolVector<Place>> places;
    int64_t remembered = 0;
  };

  /// Gives the matches in a batch of one fragment at a time.
  Status Find(const Scratch& scratch, std::span<const table::FragmentEntry> fragments,
              const std::function<Status(int64_t, PoolVector<Place>)>& use) const;

  const KeyIndex index_;
  const HeldValues values_;
  const int64_t match_bytes_;

  std::mutex mutex_;
  std::map<int64_t, Matches> matches_;
  std::vector<bool> matched_;
  int64_t room_ = 0;
};

}  // namespace pennon::job
