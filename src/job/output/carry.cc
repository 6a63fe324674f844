#include "job/output/carry.h"

#include <algorithm>

#include "table/read/fragment_files.h"

namespace pennon::job {

void ClipRanges(std::span<const CarriedRange> ranges, Range window, int64_t shift,
                std::vector<CarriedRange>& out) {
  for (const auto& [receipt, origin, from, to, proof] : ranges) {
    const Range inside{std::max(to.begin, window.begin), std::min(to.end, window.end)};
    if (inside.size() <= 0) continue;
    out.push_back({receipt,
                   origin,
                   from.Slice(inside.begin - to.begin, inside.size()),
                   {inside.begin + shift, inside.end + shift},
                   proof});
  }
}

Status Carry::CatchUp(const table::History& history, OutputSet& outputs, Reach reach) {
  using Kind = table::Relocation::Kind;
  for (; followed_ < history.relocations().size(); ++followed_) {
    const table::Relocation& relocation = history.relocations()[followed_];
    if (relocation.kind != Kind::kRepack && reach == Reach::kRepacks) continue;
    if (relocation.kind == Kind::kCompaction && reach != Reach::kCompactions) continue;
    ARROW_RETURN_NOT_OK(Follow(history.head(), relocation, outputs));
  }
  return Status::OK();
}

Status Carry::Follow(const table::Snapshot& head, const table::Relocation& relocation,
                     OutputSet& outputs) {
  using Kind = table::Relocation::Kind;
  if (relocation.kind == Kind::kRowMove) return Status::OK();
  const Status status = relocation.kind == Kind::kCompaction
                            ? FollowCompaction(head, relocation, outputs)
                            : FollowRewrite(head.storage(), relocation, outputs);
  // After a cleanup, nothing may say any more which rows were deleted.
  return io::IsNotFound(status) ? Status::OK() : status;
}

Result<std::span<const CarriedRange>> Carry::RangesOf(const table::FragmentEntry& entry) const {
  const auto found = offered_.find(entry.id());
  if (found == offered_.end()) return std::span<const CarriedRange>();
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  if (fragment.Signature(watched_) != found->second.signature) {
    return std::span<const CarriedRange>();
  }
  return found->second.ranges;
}

Result<std::vector<CarriedRange>> Carry::Offer(const table::Storage& storage,
                                               const table::FragmentEntry& entry,
                                               OutputSet& outputs) const {
  ARROW_ASSIGN_OR_RAISE(auto standing, outputs.Standing(storage, entry, watched_));
  std::erase_if(standing, std::mem_fn(&Receipt::stamps_only));
  ARROW_ASSIGN_OR_RAISE(const auto earlier, RangesOf(entry));
  std::vector<CarriedRange> ranges;
  RowSet covered;
  std::map<const Receipt*, std::shared_ptr<const Receipt>> copies;
  for (const auto& [rows, receipt] : ShareRows(standing)) {
    covered.Add(rows);
    if (!receipt->file) continue;
    auto& copy = copies[receipt];
    if (!copy) copy = std::make_shared<Receipt>(*receipt);
    ranges.push_back({copy, entry, RowSet(rows), rows});
  }
  const RowSet uncovered = covered.Complement({0, entry.physical_rows()});
  for (const Range rows : uncovered.ranges()) ClipRanges(earlier, rows, 0, ranges);
  std::ranges::sort(ranges, {}, [](const CarriedRange& range) { return range.to.begin; });
  return ranges;
}

Status Carry::FollowRewrite(const table::Storage& storage, const table::Relocation& rewrite,
                            OutputSet& outputs) {
  ARROW_ASSIGN_OR_RAISE(const table::Fragment before, rewrite.before[0].Parse());
  ARROW_ASSIGN_OR_RAISE(const table::Fragment after, rewrite.after[0].Parse());
  ARROW_ASSIGN_OR_RAISE(auto ranges, Offer(storage, rewrite.before[0], outputs));
  if (rewrite.kind == table::Relocation::Kind::kRepack) {
    ARROW_ASSIGN_OR_RAISE(const auto standing,
                          outputs.Standing(storage, rewrite.before[0], watched_));
    for (Receipt* receipt : standing) receipt->signature = after.Signature(watched_);
  } else if (before.Signature(inputs_) != after.Signature(inputs_)) {
    for (CarriedRange& range : ranges) range.proof = CarriedRange::Proof::kInputs;
  }
  offered_[after.id] = {after.Signature(watched_), std::move(ranges)};
  return Status::OK();
}

Status Carry::FollowCompaction(const table::Snapshot& head, const table::Relocation& compaction,
                               OutputSet& outputs) {
  // A rewrite may order the rows as it likes.
  const auto proof =
      head.manifest().stable_row_ids() ? CarriedRange::Proof::kRowId : CarriedRange::Proof::kInputs;
  // With the positions among the live rows of all the old fragments as `to`.
  std::vector<CarriedRange> all;
  int64_t rows = 0;
  for (const table::FragmentEntry& old : compaction.before) {
    ARROW_ASSIGN_OR_RAISE(const int64_t count, table::CountLiveRows(head.storage(), old));
    const int64_t first = std::exchange(rows, rows + count);
    ARROW_ASSIGN_OR_RAISE(auto ranges, Offer(head.storage(), old, outputs));
    if (ranges.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, old.Parse());
    const auto deleted = table::ReadDeletions(head.storage(), fragment);
    if (io::IsNotFound(deleted.status())) continue;
    ARROW_RETURN_NOT_OK(deleted);
    const RowSet live = (*deleted)->Complement({0, fragment.physical_rows});
    for (CarriedRange& range : ranges) {
      range.from = range.from.Select(live.Within(range.to, -range.to.begin));
      range.to = live.PositionsOf(RowSet(range.to)).bounds();
      range.proof = std::max(range.proof, proof);
    }
    ClipRanges(ranges, {0, count}, first, all);
  }
  int64_t first = 0;
  for (const table::FragmentEntry& made : compaction.after) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, made.Parse());
    Offered offered{fragment.Signature(watched_)};
    ClipRanges(all, {first, first + made.physical_rows()}, -first, offered.ranges);
    if (!offered.ranges.empty()) offered_[made.id()] = std::move(offered);
    first += made.physical_rows();
  }
  return Status::OK();
}

}  // namespace pennon::job
