#include "job/ops/merge/match.h"

#include <arrow/record_batch.h>

#include "job/ops/merge/key_index.h"

namespace pennon::job {
namespace {

constexpr uint64_t kUpperHalf = ~uint64_t{UINT32_MAX};

/// All the values of a run, if they are worth sorting and fit in memory; else null.
Result<BatchPtr> LoadSmallValues(const Scratch& scratch, const SpillFile& values) {
  if (scratch.spec().dry_run) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const auto stored, scratch.OpenValues(values));
  if (stored.reader().row_bytes() >= kLargeRow) return nullptr;
  ARROW_ASSIGN_OR_RAISE(BatchPtr batch,
                        stored.Read(RowSet({0, values.rows}), scratch.memory().all));
  return batch->num_rows() == values.rows ? batch : nullptr;
}

}  // namespace

Result<std::vector<SpillFile>> MatchKeys(Scratch& scratch, const KeySource& source,
                                         const KeySource& table) {
  arrow::RecordBatchVector own;
  ARROW_RETURN_NOT_OK(source.Read(scratch, [&](const BatchPtr& keys) {
    own.push_back(keys);
    return Status::OK();
  }));
  std::vector<SpillFile> spills;
  if (own.empty()) return spills;
  ARROW_ASSIGN_OR_RAISE(const auto known,
                        KeyIndex::Build(std::move(own), KeyIndex::Repeats::kRefuse));
  Pairs matches;
  const auto write = [&] {
    SortByKey(matches, kUpperHalf);
    ARROW_ASSIGN_OR_RAISE(spills.emplace_back(), scratch.WritePairs(matches));
    matches.Truncate(0);
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(table.Read(scratch, [&](const BatchPtr& keys) {
    known.Find(*keys, matches);
    return matches.byte_size() < scratch.memory().matches ? Status::OK() : write();
  }));
  ARROW_RETURN_NOT_OK(write());
  return spills;
}

Result<Routed> RouteRun(Scratch& scratch, const SpillFile& values,
                        std::span<const SpillRange> matches) {
  Routed routed;
  std::vector<bool> matched(values.rows);
  std::optional<BatchPtr> loaded;
  Pairs pairs;
  const auto write = [&] {
    for (Pair& pair : pairs) {
      pair = {pair.value, pair.key & UINT32_MAX};
      if (pair.value >= matched.size()) return Corrupt("a match names a row that its part lacks");
      matched[pair.value] = true;
    }
    SortByKey(pairs);
    const bool in_order = std::ranges::is_sorted(pairs, {}, &Pair::value);
    if (!in_order && !loaded) {
      ARROW_ASSIGN_OR_RAISE(loaded, LoadSmallValues(scratch, values));
    }
    Run& run = routed.runs.emplace_back(Run{values});
    if (!in_order && *loaded) {
      ARROW_ASSIGN_OR_RAISE(const auto held, HeldValues::Make({*loaded}));
      ARROW_ASSIGN_OR_RAISE(run.values, scratch.WriteInOrder(scratch.ForValues(), held, pairs));
    }
    ARROW_ASSIGN_OR_RAISE(run.index, scratch.WritePairs(pairs));
    pairs.Truncate(0);
    return Status::OK();
  };
  const int64_t most = scratch.memory().pairs / int64_t{sizeof(Pair)};
  int64_t total = 0;
  for (const SpillRange& range : matches) total += range.rows.size();
  pairs.Reserve(std::min(total, most));
  for (const SpillRange& range : matches) {
    for (SpillRange some = range; some.rows.begin < range.rows.end;
         some.rows.begin = some.rows.end) {
      some.rows.end = std::min(range.rows.end, some.rows.begin + most - pairs.size());
      ARROW_RETURN_NOT_OK(scratch.ReadPairs(some, pairs));
      if (pairs.size() == most) ARROW_RETURN_NOT_OK(write());
    }
  }
  if (!pairs.empty()) ARROW_RETURN_NOT_OK(write());
  routed.matched = std::ranges::count(matched, true);
  return routed;
}

}  // namespace pennon::job
