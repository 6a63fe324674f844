#include "job/output/fragment_writer.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/roaring.h"
#include "file/refused_row.h"
#include "table/commit/column_changes.h"
#include "table/read/fragment_files.h"

namespace pennon::job {

FragmentWriter::FragmentWriter(const Spec& spec, const table::DataSettings& settings,
                               const table::Fragment& fragment, const KeptCells& kept,
                               io::UncommittedFiles& files, std::optional<int64_t> packed_from)
    : spec_(spec),
      settings_(settings),
      fragment_(fragment),
      kept_(kept),
      files_(files),
      receipt_{.fragment_id = fragment.id,
               .rows = {packed_from.value_or(0), 0},
               .packed = packed_from.has_value()} {}

Status FragmentWriter::Open() {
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

Result<RowSet> FragmentWriter::Admit(const RowSet& rows) {
  ARROW_RETURN_NOT_OK(Open());
  changed_.Add(rows);
  return receipt_.packed ? RowSet({changed_.size() - rows.size(), changed_.size()}) : rows;
}

Status FragmentWriter::ForEachRun(const RowSet& rows,
                                  const std::function<Status(const RowSet&, int64_t)>& write) {
  if (kept_.empty()) return rows.empty() ? Status::OK() : write(rows, 0);
  RowSet run;
  for (int64_t position = 0; position < rows.size(); position += run.size()) {
    const int64_t first = rows.From(run.bounds().end, 1).bounds().begin;
    run = rows.Within({first, kept_.EndOfRun(first)});
    if (kept_.left_out().Contains(run.bounds())) {
      LeaveOut(run);
    } else {
      ARROW_RETURN_NOT_OK(write(run, position));
    }
  }
  return Status::OK();
}

Status FragmentWriter::WriteRun(const RowSet& rows, std::shared_ptr<arrow::RecordBatch> values) {
  ARROW_ASSIGN_OR_RAISE(values, kept_.Restore(rows, std::move(values)));
  ARROW_ASSIGN_OR_RAISE(const RowSet place, Admit(rows));
  const Status status = writer_->Write(place, *values);
  return file::InRowsOf(status, "fragment " + std::to_string(fragment_.id), rows);
}

Status FragmentWriter::Write(const RowSet& rows, const arrow::RecordBatch& values) {
  return ForEachRun(rows, [&](const RowSet& run, int64_t position) {
    return WriteRun(run, values.Slice(position, run.size()));
  });
}

Status FragmentWriter::Copy(const RowSet& rows, const table::StoredRows& source,
                            const RowSet& from) {
  int64_t taken = 0;
  int64_t next = 0;
  // Moves along `from`, whose rows for the runs that are left out are passed over.
  const auto take = [&](int64_t count) {
    RowSet some = from.From(next, count);
    taken += count;
    if (count > 0) next = some.bounds().end;
    return some;
  };
  return ForEachRun(rows, [&](const RowSet& run, int64_t position) {
    take(position - taken);
    const RowSet own = take(run.size());
    if (!kept_.edited().Contains(run.bounds())) {
      ARROW_ASSIGN_OR_RAISE(const RowSet place, Admit(run));
      return writer_->Copy(place, source, own);
    }
    for (int64_t done = 0; done < run.size();) {
      ARROW_ASSIGN_OR_RAISE(const auto values,
                            source.Read(own.Slice(done, INT64_MAX), settings_.options.cache_bytes));
      ARROW_RETURN_NOT_OK(WriteRun(run.Slice(done, values->num_rows()), values));
      done += values->num_rows();
    }
    return Status::OK();
  });
}

void FragmentWriter::Count(const RowSet& rows) {
  changed_.Add(rows.Minus(kept_.left_out()));
  LeaveOut(rows.Intersection(kept_.left_out()));
}

void FragmentWriter::LeaveOut(const RowSet& rows) { left_out_.Add(rows); }

void FragmentWriter::Adopt(const Receipt& piece, Range rows, const RowSet& deleted) {
  const RowSet gone = deleted.Within(rows);
  receipt_.kept.Add(piece.kept.Within(rows).Minus(gone));
  receipt_.pending.Add(piece.pending.Within(rows).Minus(gone));
  auto failure = std::ranges::lower_bound(piece.failures, rows.begin, {}, &FailedRow::row);
  for (; failure != piece.failures.end() && failure->row < rows.end; ++failure) {
    if (!deleted.Contains({failure->row, failure->row + 1})) Skip(*failure);
  }
}

Result<Receipt> FragmentWriter::Finish(const table::FieldIds& watched, int64_t end,
                                       const RowSet& open) {
  // The coordinator holds every receipt, so each stays small.
  constexpr size_t kMostRanges = 1024;
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(settings_.storage, fragment_));
  receipt_.rows.end = end;
  receipt_.open = open.Within(receipt_.rows);
  receipt_.signature = fragment_.Signature(watched);
  receipt_.deleted_rows = deleted->size();
  receipt_.rows_updated = changed_.size();
  const RowSet wholly_kept = kept_.edited().Intersection(kept_.left_out());
  receipt_.pending.Add(left_out_.Minus(wholly_kept));
  receipt_.kept.Add(
      kept_.edited().Intersection(changed_).Union(left_out_.Intersection(wholly_kept)));
  if (spec_.needs_every_row()) {
    const RowSet left = receipt_.Answered().Minus(*deleted).Minus(changed_);
    if (!left.empty()) {
      return Status::Invalid("the new columns are not all nullable, and row ", left.bounds().begin,
                             " of fragment ", fragment_.id, " gets no value");
    }
    if (!receipt_.packed && !spec_.dry_run) ARROW_RETURN_NOT_OK(Open());
  }
  const bool commit_needs_rows =
      spec_.stable_row_ids || receipt_.moves || !spec_.definition.empty();
  if (writer_ && changed_.ranges().size() > kMostRanges && !commit_needs_rows) {
    ARROW_RETURN_NOT_OK(writer_->Attach(AsBytes(SerializeRoaring(changed_))));
  } else if (!spec_.dry_run) {
    receipt_.changed = std::move(changed_);
  }
  if (writer_) {
    ARROW_ASSIGN_OR_RAISE(receipt_.file,
                          writer_->Finish(receipt_.packed ? receipt_.rows_updated : end));
  }
  return std::move(receipt_);
}

}  // namespace pennon::job
