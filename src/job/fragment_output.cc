#include "job/fragment_output.h"

#include "table/read/fragment_files.h"

namespace pennon::job {

Status FragmentOutput::Open() {
  if (writer_) return Status::OK();
  return table::DataWriter::CreateFor(fragment_, spec_.kind == Kind::kUpdate, settings_, files_)
      .Value(&writer_);
}

Status FragmentOutput::Write(const RowSet& rows, const arrow::RecordBatch& values) {
  // The driver holds every receipt, so each stays small.
  constexpr size_t kMostRanges = 1024;
  ARROW_RETURN_NOT_OK(Open());
  rows_ += rows.size();
  if (changed_) changed_->Add(rows);
  if (changed_ && changed_->ranges().size() > kMostRanges && !spec_.stable_row_ids)
    changed_.reset();
  return writer_->Write(rows, values);
}

Result<Receipt> FragmentOutput::Finish(const table::FieldIds& watched) {
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(settings_.storage, fragment_));
  Receipt receipt{.fragment_id = fragment_.id,
                  .signature = fragment_.Signature(watched),
                  .deleted_rows = deleted->size(),
                  .rows_updated = rows_,
                  .changed = std::move(changed_)};
  if (spec_.needs_every_fragment()) ARROW_RETURN_NOT_OK(Open());
  if (writer_) {
    ARROW_ASSIGN_OR_RAISE(receipt.file, writer_->Finish(fragment_.physical_rows));
  }
  return receipt;
}

}  // namespace pennon::job
