// Keys, from the source and from the table alike, in one form: a batch of their columns without a
// null, and then a column of numbers that say whose they are.
#pragma once

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "job/ops/merge/scratch.h"

namespace pennon::job {

/// The fields of such a batch. Refuses, by name, a column that cannot be a key.
Result<std::vector<file::Field>> KeyFields(const Spec& spec);

/// The table's columns that are keys.
std::vector<file::Field> KeyColumns(const Spec& spec);
/// The fields in the signature of a merge's receipts: the keys, and the columns that it overwrites.
table::FieldIds SignedIds(const Spec& spec);

/// Casts `keys` safely to their fields' types, and leaves out the rows in which any is null.
Result<BatchPtr> NumberKeys(const arrow::ArrayVector& keys, PoolVector<uint64_t> numbers,
                            std::span<const file::Field> fields);

std::span<const uint64_t> NumbersOf(const arrow::RecordBatch& keys);

/// The same keys, with `change` applied to each number.
template <typename Change>
BatchPtr Renumbered(const arrow::RecordBatch& keys, const Change& change) {
  PoolVector<uint64_t> numbers(keys.num_rows());
  std::ranges::transform(NumbersOf(keys), numbers.begin(), change);
  arrow::ArrayVector columns = keys.columns();
  columns.back() =
      std::make_shared<arrow::UInt64Array>(keys.num_rows(), std::move(numbers).ToBuffer());
  return arrow::RecordBatch::Make(keys.schema(), keys.num_rows(), std::move(columns));
}

/// Where a task gets keys from: spill files, whose numbers get their run as the upper half; or the
/// live rows of fragments, whose numbers are their addresses.
struct KeySource {
  std::vector<SpillRange> ranges;
  std::vector<table::FragmentEntry> fragments;

  Status Read(const Scratch& scratch, const std::function<Status(const BatchPtr&)>& use) const;
};

/// Writes the keys in sections by their hashes, of which there are `partitions`.
Result<std::vector<SpillFile>> SpillKeys(Scratch& scratch, const KeySource& keys,
                                         int64_t partitions);

/// Such as `id = 7`.
std::string DescribeKey(const arrow::RecordBatch& keys, int64_t row);

}  // namespace pennon::job
