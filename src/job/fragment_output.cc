#include "job/fragment_output.h"

#include "base/roaring.h"
#include "file/refused_row.h"
#include "table/commit/column_changes.h"
#include "table/read/fragment_files.h"

namespace pennon::job {

FragmentOutput::FragmentOutput(const Spec& spec, const table::DataSettings& settings,
                               const table::Fragment& fragment, io::UncommittedFiles& files,
                               std::optional<int64_t> packed_from)
    : spec_(spec),
      settings_(settings),
      fragment_(fragment),
      files_(files),
      receipt_{.fragment_id = fragment.id,
               .rows = {packed_from.value_or(0), 0},
               .packed = packed_from.has_value()} {}

Status FragmentOutput::Open() {
  if (writer_) return Status::OK();
  if (receipt_.packed) return table::DataWriter::Create(settings_, files_).Value(&writer_);
  const bool update = spec_.kind == Kind::kUpdate;
  ARROW_ASSIGN_OR_RAISE(writer_,
                        table::DataWriter::CreateFor(fragment_, update, settings_, files_));
  if (!update) {
    writer_->SetStoredIds(table::ExpectedIds(spec_.schema, spec_.next_field_id, settings_.fields));
  }
  return Status::OK();
}

Result<RowSet> FragmentOutput::Admit(const RowSet& rows) {
  ARROW_RETURN_NOT_OK(Open());
  changed_.Add(rows);
  return receipt_.packed ? RowSet({changed_.size() - rows.size(), changed_.size()}) : rows;
}

Status FragmentOutput::Write(const RowSet& rows, const arrow::RecordBatch& values) {
  ARROW_ASSIGN_OR_RAISE(const RowSet place, Admit(rows));
  const Status status = writer_->Write(place, values);
  return file::InRowsOf(status, "fragment " + std::to_string(fragment_.id), rows);
}

Status FragmentOutput::Copy(const RowSet& rows, const table::StoredRows& source,
                            const RowSet& from) {
  if (rows.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const RowSet place, Admit(rows));
  return writer_->Copy(place, source, from);
}

Result<Receipt> FragmentOutput::Finish(const table::FieldIds& watched, int64_t end) {
  // The driver holds every receipt, so each stays small.
  constexpr size_t kMostRanges = 1024;
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(settings_.storage, fragment_));
  receipt_.rows.end = end;
  receipt_.signature = fragment_.Signature(watched);
  receipt_.deleted_rows = deleted->size();
  receipt_.rows_updated = changed_.size();
  if (spec_.needs_every_fragment()) {
    if (const RowSet left = deleted->Complement(receipt_.rows).Minus(changed_); !left.empty()) {
      return Status::Invalid("the new columns are not all nullable, and row ", left.bounds().begin,
                             " of fragment ", fragment_.id, " gets no value");
    }
    if (!receipt_.packed) ARROW_RETURN_NOT_OK(Open());
  }
  if (changed_.ranges().size() > kMostRanges && !spec_.stable_row_ids) {
    ARROW_RETURN_NOT_OK(writer_->Attach(AsBytes(SerializeRoaring(changed_))));
  } else {
    receipt_.changed = std::move(changed_);
  }
  if (writer_) {
    ARROW_ASSIGN_OR_RAISE(receipt_.file,
                          writer_->Finish(receipt_.packed ? receipt_.rows_updated : end));
  }
  return std::move(receipt_);
}

}  // namespace pennon::job
