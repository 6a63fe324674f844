#include "job/ops/merge/scratch.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "file/labels.h"

namespace pennon::job {
namespace {

constexpr int64_t kBatchBytes = 1 << 20;

const std::vector<file::Field>& PairFields() {
  static const auto* const fields = new std::vector(
      file::Schema::FromArrow(arrow::Schema({arrow::field("key", arrow::uint64(), false),
                                             arrow::field("value", arrow::uint64(), false)}))
          ->fields);
  return *fields;
}

}  // namespace

Scratch::Scratch(const Spec& spec, const table::JobFolder& folder, std::string prefix,
                 StopCheck stop, io::UncommittedFiles& files, int tasks_at_once)
    : spec_(spec),
      folder_(folder),
      prefix_(std::move(prefix)),
      stop_(std::move(stop)),
      memory_(spec.memory().ForMerge(tasks_at_once)),
      files_(files) {
  std::ranges::transform(spec.targets, std::back_inserter(value_fields_), file::WithWideKeys);
}

int64_t Scratch::worth_a_read() const {
  return folder_.home().remote() ? 16 * kBatchBytes : kBatchBytes;
}

int64_t Scratch::EnoughFor(int64_t pieces, int64_t most) const {
  constexpr int64_t kFewestPieces = 8;
  return std::min(most, std::max(pieces, kFewestPieces) * worth_a_read());
}

table::DataSettings Scratch::ForValues() const {
  return {folder_.table(),
          spec_.dry_run ? std::vector<file::Field>() : value_fields_,
          {.version = spec_.file_version,
           .cache_bytes = memory_.value_writer,
           .stop = stop_,
           .blobs = spec_.blobs},
          folder_.home(),
          prefix_};
}

table::DataSettings Scratch::ForIndex(std::vector<file::Field> fields) const {
  return {folder_.table(),
          std::move(fields),
          {.cache_bytes = memory_.index_writer, .stop = stop_},
          folder_.home(),
          prefix_};
}

Result<table::StoredRows> Scratch::OpenValues(const SpillFile& spill) const {
  return table::StoredRows::Open(folder_.home(), spill.file, spill.rows, value_fields_);
}

Status Scratch::Read(const SpillRange& range, std::span<const file::Field> fields,
                     const std::function<Status(const BatchPtr&)>& use) const {
  ARROW_ASSIGN_OR_RAISE(const auto stored, table::StoredRows::Open(folder_.home(), range.spill.file,
                                                                   range.spill.rows, fields));
  const int64_t bytes = std::min(memory_.batch, worth_a_read());
  const int64_t most = bytes / stored.reader().row_bytes() + 1;
  for (Range left = range.rows; left.size() > 0;) {
    ARROW_RETURN_NOT_OK(stop_.Poll());
    ARROW_ASSIGN_OR_RAISE(const BatchPtr batch,
                          stored.Read(RowSet(left).Slice(0, most), 4 * bytes));
    ARROW_RETURN_NOT_OK(use(batch));
    left.begin += batch->num_rows();
  }
  return Status::OK();
}

Status Scratch::ReadPairs(const SpillRange& range, Pairs& pairs) const {
  return Read(range, PairFields(), [&](const BatchPtr& batch) {
    const auto* keys = batch->column_data(0)->GetValues<uint64_t>(1);
    const auto* values = batch->column_data(1)->GetValues<uint64_t>(1);
    Pair* out = pairs.Grow(batch->num_rows());
    for (int64_t i = 0, count = batch->num_rows(); i < count; ++i) out[i] = {keys[i], values[i]};
    return Status::OK();
  });
}

Result<SpillFile> Scratch::WritePairs(const Pairs& pairs) {
  const auto schema = arrow::schema(file::ToArrow(PairFields()));
  const int64_t most = std::min(memory_.batch, kBatchBytes) / int64_t{sizeof(Pair)};
  SpillWriter writer(ForIndex(PairFields()), files_);
  std::vector<SpillFile::Section> sections;
  for (int64_t first = 0; first < pairs.size(); first += most) {
    const int64_t count = std::min(most, pairs.size() - first);
    PoolVector<uint64_t> keys(count);
    PoolVector<uint64_t> values(count);
    for (int64_t i = 0; i < count; ++i) {
      keys[i] = pairs[first + i].key;
      values[i] = pairs[first + i].value;
      const auto id = static_cast<int64_t>(keys[i] >> 32);
      if (sections.empty() || sections.back().id != id) sections.push_back({id});
      sections.back().end = first + i + 1;
    }
    ARROW_RETURN_NOT_OK(writer.Append(*arrow::RecordBatch::Make(
        schema, count,
        {std::make_shared<arrow::UInt64Array>(count, std::move(keys).ToBuffer()),
         std::make_shared<arrow::UInt64Array>(count, std::move(values).ToBuffer())})));
  }
  ARROW_ASSIGN_OR_RAISE(SpillFile spill, writer.Finish());
  spill.sections = std::move(sections);
  return spill;
}

Result<SpillFile> Scratch::WriteInOrder(table::DataSettings settings, const HeldValues& values,
                                        Pairs& order) {
  const int64_t row_bytes = values.row_bytes() + int64_t{sizeof(int64_t)};
  const int64_t most = std::min(memory_.batch, 4 * kBatchBytes) / row_bytes + 1;
  SpillWriter writer(std::move(settings), files_);
  for (int64_t next = 0; next < order.size();) {
    ARROW_RETURN_NOT_OK(stop_.Poll());
    PoolVector<int64_t> positions(std::min(most, order.size() - next));
    for (int64_t& position : positions) {
      position = static_cast<int64_t>(std::exchange(order[next].value, next));
      ++next;
    }
    ARROW_ASSIGN_OR_RAISE(const BatchPtr some, values.Take(std::move(positions)));
    ARROW_RETURN_NOT_OK(writer.Append(*some));
  }
  return writer.Finish();
}

Status SpillWriter::Append(const arrow::RecordBatch& batch) {
  rows_ += batch.num_rows();
  if (settings_.fields.empty() || batch.num_rows() == 0) return Status::OK();
  if (!writer_) {
    ARROW_ASSIGN_OR_RAISE(writer_, table::DataWriter::Create(settings_, files_));
  }
  return writer_->Write(RowSet({rows_ - batch.num_rows(), rows_}), batch);
}

Result<SpillFile> SpillWriter::Finish() {
  SpillFile spill{.rows = std::exchange(rows_, 0)};
  if (writer_) {
    ARROW_ASSIGN_OR_RAISE(spill.file, std::exchange(writer_, {})->Finish(spill.rows));
  }
  return spill;
}

}  // namespace pennon::job
