#include "table/maintain/delete_rows.h"

#include "table/commit/history.h"
#include "table/commit/row_changes.h"
#include "table/read/scan.h"
#include "table/write/deletions.h"

namespace pennon::table {
namespace {

class Deleter {
 public:
  Deleter(const Snapshot& start, std::string predicate, Filter filter, StopCheck stop)
      : predicate_(std::move(predicate)),
        filter_(std::move(filter)),
        watched_(IdsOf(filter_.fields())),
        stop_(std::move(stop)),
        history_(start) {
    files_.TrackDirectory(start.storage().root() / kDeletionsDirectory);
  }

  Result<Deleted> Run(const Snapshot& start) {
    const auto derive = [this](const Snapshot& head) { return Derive(head); };
    ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, Commit(start, derive, files_, stop_));
    return Deleted{std::move(snapshot), rows_};
  }

 private:
  /// The rows of a fragment that match, for as long as it has this signature.
  struct Matches {
    std::string signature;
    RowSet rows;
  };

  Result<std::optional<Change>> Derive(const Snapshot& head) {
    ARROW_RETURN_NOT_OK(history_.AdvanceTo(head));
    ARROW_RETURN_NOT_OK(history_.CheckFields(filter_.fields(), false));
    ARROW_ASSIGN_OR_RAISE(std::vector<Fragment> touched, Match(head));
    files_.Discard(std::exchange(written_, {}));
    rows_ = 0;
    std::vector<Deletions> deletions;
    std::set<int64_t> emptied;
    for (Fragment& fragment : touched) {
      ARROW_ASSIGN_OR_RAISE(const auto before, ReadDeletions(head.storage(), fragment));
      RowSet after = before->Union(matches_[fragment.id].rows);
      rows_ += after.size() - before->size();
      if (after.size() == before->size()) continue;
      if (after.size() == fragment.physical_rows) {
        emptied.insert(fragment.id);
        continue;
      }
      deletions.emplace_back(&fragment, std::move(after));
    }
    if (rows_ == 0) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(written_, WriteDeletions(head, deletions, files_, stop_));
    std::vector<Fragment> changed;
    changed.reserve(deletions.size());
    for (const Deletions& each : deletions) changed.push_back(std::move(*each.fragment));
    return Delete(head, changed, emptied, predicate_);
  }

  /// Brings `matches_` up to date, and returns the fragments that have any.
  Result<std::vector<Fragment>> Match(const Snapshot& head) {
    ScanPlan plan{.storage = head.storage(), .filter = filter_, .stop = stop_};
    std::vector<Fragment> fragments;
    for (const FragmentEntry& entry : head.manifest().fragments) {
      if (history_.IsAppended(entry.id())) continue;
      ARROW_ASSIGN_OR_RAISE(fragments.emplace_back(), entry.Parse());
      std::string signature = fragments.back().Signature(watched_);
      if (matches_[entry.id()].signature == signature) continue;
      matches_[entry.id()] = {std::move(signature)};
      plan.fragments.push_back(entry);
    }
    for (Scan scan(std::move(plan));;) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
      if (!batch) break;
      matches_[batch->fragment_id].rows.Add(batch->rows);
    }
    std::erase_if(fragments,
                  [&](const Fragment& fragment) { return matches_[fragment.id].rows.empty(); });
    return fragments;
  }

  const std::string predicate_;
  const Filter filter_;
  const FieldIds watched_;
  const StopCheck stop_;
  History history_;
  io::UncommittedFiles files_;
  std::map<int64_t, Matches> matches_;
  /// These two are of the latest attempt.
  std::vector<io::Location> written_;
  int64_t rows_ = 0;
};

}  // namespace

Result<Deleted> DeleteRows(const Snapshot& snapshot, const std::string& predicate,
                           const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Filter> filter, Filter::Bind(predicate, snapshot.schema()));
  if (!filter) return Status::Invalid("the predicate is empty; 'true' deletes every row");
  return Deleter(snapshot, predicate, *std::move(filter), stop).Run(snapshot);
}

}  // namespace pennon::table
