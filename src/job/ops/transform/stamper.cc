#include "job/ops/transform/stamper.h"

#include <arrow/record_batch.h>

#include "file/row_hashes.h"
#include "table/computed/stamp.h"
#include "table/external_blobs.h"

namespace pennon::job {

Result<Stamper> Stamper::Open(const table::BoundDefinition& bound, const table::Storage& storage,
                              const table::Fragment& fragment, bool deduplicates) {
  Stamper stamper;
  stamper.bound_ = &bound;
  stamper.deduplicates_ = deduplicates;
  stamper.stamp_field_ = bound.is_stored() ? bound.targets().back() : table::StampField("");
  stamper.externals_ = table::ExternalBlobsOf(storage);
  if (bound.definition.checked_columns != bound.definition.read_columns) {
    ARROW_ASSIGN_OR_RAISE(stamper.stand_ins_, table::FragmentReader::Open(
                                                  storage, fragment, bound.checked.projection()));
  }
  return stamper;
}

Status Stamper::NoteInputs(const table::ScanBatch& batch, int64_t max_bytes) {
  Batch& noted = batches_[batch.rows.bounds().end] = {batch.rows, {}, batch.rows.size()};
  while (std::ssize(noted.hashes) < batch.rows.size()) {
    const RowSet rest = batch.rows.Slice(std::ssize(noted.hashes), INT64_MAX);
    ARROW_ASSIGN_OR_RAISE(const auto inputs,
                          stand_ins_ ? stand_ins_->Read(rest, max_bytes) : batch.values);
    ARROW_ASSIGN_OR_RAISE(const auto more, bound_->checked.Hash(*inputs));
    noted.hashes.insert(noted.hashes.end(), more.begin(), more.end());
  }
  if (!stand_ins_ || !deduplicates_) return Status::OK();
  return file::HashRows(batch.values->columns(), batch.rows.size()).Value(&noted.keys);
}

std::vector<uint64_t> Stamper::Batch::Pick(const std::vector<uint64_t>& all,
                                           const RowSet& some) const {
  if (some.size() == rows.size()) return all;
  std::vector<uint64_t> picked;
  rows.PositionsOf(some).ForEach([&](int64_t i) { picked.push_back(all[i]); });
  return picked;
}

const Stamper::Batch& Stamper::BatchOf(const RowSet& rows) const {
  return batches_.upper_bound(rows.bounds().begin)->second;
}

std::vector<uint64_t> Stamper::InputsOf(const RowSet& rows) const {
  const Batch& batch = BatchOf(rows);
  return batch.Pick(batch.hashes, rows);
}

std::vector<uint64_t> Stamper::KeysOf(const RowSet& rows) const {
  const Batch& batch = BatchOf(rows);
  return batch.Pick(stand_ins_ ? batch.keys : batch.hashes, rows);
}

Result<Computed> Stamper::Confirm(Computed carried) const {
  const int last = carried.values->num_columns() - 1;
  const std::vector<table::Stamp> stamps = table::ReadStamps(*carried.values->column(last));
  const std::vector<uint64_t> inputs = InputsOf(carried.rows);
  RowSet right;
  for (int64_t i = 0; i < carried.rows.size(); ++i) {
    if (stamps[i].kind == table::Stamp::Kind::kComputed && stamps[i].inputs == inputs[i]) {
      right.Add(i);
    }
  }
  if (right.empty()) return Computed();
  ARROW_ASSIGN_OR_RAISE(const auto values, carried.values->RemoveColumn(last));
  ARROW_ASSIGN_OR_RAISE(auto kept, RowsAt(values, right));
  return Computed{carried.rows.Select(right), std::move(kept)};
}

Result<Computed> Stamper::Stamp(Computed answer, const ResultColumns& columns) {
  using Kind = table::Stamp::Kind;
  const int64_t rows = answer.rows.size();
  const Kind kind = answer.values ? Kind::kComputed : answer.failure ? Kind::kFailed : Kind::kNone;
  if (!answer.values) ARROW_RETURN_NOT_OK(columns.Nulls(rows).Value(&answer.values));
  arrow::ArrayVector outputs = answer.values->columns();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const file::Field& field = columns.fields()[i];
    ARROW_ASSIGN_OR_RAISE(outputs[i], In(table::AsReadBack(field, outputs[i], *externals_),
                                         "column '", field.name, "'"));
  }
  ARROW_ASSIGN_OR_RAISE(auto stamps, table::DescribeOutputs(outputs, rows));
  const std::vector<uint64_t> inputs = InputsOf(answer.rows);
  for (int64_t i = 0; i < rows; ++i) {
    stamps[i].kind = kind;
    stamps[i].definition = table::IdInStamps(bound_->definition.id);
    stamps[i].inputs = inputs[i];
  }
  const auto batch = batches_.upper_bound(answer.rows.bounds().begin);
  batch->second.unstamped -= rows;
  if (batch->second.unstamped == 0) batches_.erase(batch);
  ARROW_ASSIGN_OR_RAISE(const auto column, table::StampColumn(stamps, stamp_field_));
  ARROW_ASSIGN_OR_RAISE(answer.values, answer.values->AddColumn(answer.values->num_columns(),
                                                                bound_->definition.stamp, column));
  return answer;
}

}  // namespace pennon::job
