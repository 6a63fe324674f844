#include "job/ops/merge/match.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/record_batch.h>

namespace pennon::job {
namespace {

constexpr uint64_t kUpperHalf = ~uint64_t{UINT32_MAX};

/// The numbers of a source's rows, by their keys.
class KeyTable {
 public:
  Status Add(const BatchPtr& keys) {
    const arrow::compute::ExecBatch columns = ColumnsOf(*keys);
    if (!grouper_) {
      ARROW_ASSIGN_OR_RAISE(grouper_, arrow::compute::Grouper::Make(columns.GetTypes(), &context_));
    }
    ARROW_ASSIGN_OR_RAISE(const arrow::Datum groups,
                          grouper_->Consume(arrow::compute::ExecSpan(columns)));
    numbers_.PadTo(grouper_->num_groups(), UINT64_MAX);
    const auto* group = groups.array()->GetValues<uint32_t>(1);
    const auto numbers = NumbersOf(*keys);
    for (int64_t i = 0; i < columns.length; ++i) {
      if (std::exchange(numbers_[group[i]], numbers[i]) == UINT64_MAX) continue;
      return Status::Invalid("the source has the key ", DescribeKey(*keys, i), " more than once");
    }
    return Status::OK();
  }

  bool empty() const { return !grouper_; }

  Status Find(const BatchPtr& keys, Pairs& matches) {
    const arrow::compute::ExecBatch columns = ColumnsOf(*keys);
    ARROW_ASSIGN_OR_RAISE(const arrow::Datum found,
                          grouper_->Lookup(arrow::compute::ExecSpan(columns)));
    const arrow::UInt32Array groups(found.array());
    const auto addresses = NumbersOf(*keys);
    for (int64_t i = 0; i < columns.length; ++i) {
      if (groups.IsValid(i)) matches.Push({numbers_[groups.Value(i)], addresses[i]});
    }
    return Status::OK();
  }

 private:
  static arrow::compute::ExecBatch ColumnsOf(const arrow::RecordBatch& keys) {
    arrow::compute::ExecBatch columns(keys);
    columns.values.pop_back();
    return columns;
  }

  arrow::compute::ExecContext context_{Pool()};
  std::unique_ptr<arrow::compute::Grouper> grouper_;
  PoolVector<uint64_t> numbers_;
};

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

int64_t KeyMemory(const arrow::RecordBatch& keys) {
  constexpr int64_t kSlotBytes = 24;
  return 2 * BytesOf(keys) + kSlotBytes * keys.num_rows();
}

Result<std::vector<SpillFile>> MatchKeys(Scratch& scratch, const KeySource& source,
                                         const KeySource& table) {
  KeyTable known;
  ARROW_RETURN_NOT_OK(source.Read(scratch, std::bind_front(&KeyTable::Add, &known)));
  std::vector<SpillFile> spills;
  if (known.empty()) return spills;
  Pairs matches;
  const auto write = [&] {
    SortByKey(matches, kUpperHalf);
    ARROW_ASSIGN_OR_RAISE(spills.emplace_back(), scratch.WritePairs(matches));
    matches.Truncate(0);
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(table.Read(scratch, [&](const BatchPtr& keys) {
    ARROW_RETURN_NOT_OK(known.Find(keys, matches));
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
      ARROW_ASSIGN_OR_RAISE(run.values, scratch.WriteInOrder(scratch.ForValues(), *loaded, pairs));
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
