#include "job/ops/old_values.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include "base/memory.h"
#include "table/read/fragment_reader.h"

namespace pennon::job {
namespace {

class OldValueReader : public arrow::RecordBatchReader {
 public:
  OldValueReader(table::ScanPlan plan, std::vector<OldRows> rows,
                 std::shared_ptr<arrow::Schema> schema, const table::Snapshot& head,
                 table::Projection keys)
      : plan_(std::move(plan)),
        rows_(std::move(rows)),
        schema_(std::move(schema)),
        head_(head),
        keys_(std::move(keys)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    out->reset();
    while (true) {
      std::optional<table::ScanBatch> batch;
      if (scan_) ARROW_RETURN_NOT_OK(scan_->Next().Value(&batch));
      if (batch) return Complete(*batch).Value(out);
      if (next_ == rows_.size()) return Status::OK();
      ARROW_RETURN_NOT_OK(Begin(rows_[next_++]));
    }
  }

 private:
  Status Begin(const OldRows& old) {
    plan_.fragments = {old.fragment};
    plan_.excluded = old.rows.Complement({0, old.fragment.physical_rows()});
    scan_.emplace(plan_);
    present_keys_.reset();
    if (old.standing == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const table::Fragment now, old.standing->Parse());
    ARROW_ASSIGN_OR_RAISE(present_keys_, table::FragmentReader::Open(head_.storage(), now, keys_));
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Complete(const table::ScanBatch& batch) const {
    arrow::ArrayVector arrays = batch.values->columns();
    const std::span keys = std::span(arrays).first(keys_.schema()->num_fields());
    if (present_keys_) {
      ARROW_ASSIGN_OR_RAISE(const auto now,
                            present_keys_->Read(batch.rows, proto::Message::kMaxCount));
      if (now->num_rows() < batch.rows.size()) return Status::Invalid("the keys are too long");
      for (int i = 0; i < now->num_columns(); ++i) {
        ARROW_ASSIGN_OR_RAISE(keys[i], arrow::compute::Cast(*now->column(i), keys[i]->type()));
      }
    }
    for (const auto& key : keys) {
      if (key->null_count() > 0) return Status::Invalid("rows have moved, and one had a null key");
    }
    for (const auto& field : std::span(schema_->fields()).subspan(arrays.size())) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(),
                            arrow::MakeArrayOfNull(field->type(), batch.rows.size(), Pool()));
    }
    return arrow::RecordBatch::Make(schema_, batch.rows.size(), std::move(arrays));
  }

  table::ScanPlan plan_;
  const std::vector<OldRows> rows_;
  const std::shared_ptr<arrow::Schema> schema_;
  const table::Snapshot& head_;
  const table::Projection keys_;
  size_t next_ = 0;
  std::optional<table::Scan> scan_;
  std::optional<table::FragmentReader> present_keys_;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadOldValues(
    table::ScanPlan plan, std::vector<OldRows> rows, std::shared_ptr<arrow::Schema> schema,
    const table::Snapshot& head, std::span<const std::string> keys) {
  std::vector<sql::ColumnPath> paths;
  for (const std::string& key : keys) paths.push_back({key});
  ARROW_ASSIGN_OR_RAISE(table::Projection projection,
                        table::Projection::Nested(head.schema(), paths, file::BlobForm::kValues));
  return std::make_shared<OldValueReader>(std::move(plan), std::move(rows), std::move(schema), head,
                                          std::move(projection));
}

}  // namespace pennon::job
