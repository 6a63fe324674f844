#include "job/ops/transform/completion.h"

#include <arrow/record_batch.h>

#include "job/output/fragment_writer.h"
#include "table/computed/stamp.h"
#include "table/read/fragment_reader.h"

namespace pennon::job {

std::optional<FragmentTask> JoinAfter(const FragmentTask& task, std::vector<Receipt> made) {
  made.insert(made.end(), task.pieces.begin(), task.pieces.end());
  std::vector<Receipt*> pieces;
  for (Receipt& piece : made) {
    if (piece.Completes(task.fragment)) return std::nullopt;
    pieces.push_back(&piece);
  }
  FragmentTask join = std::move(RemainingTasks(task.fragment, pieces, INT64_MAX)[0]);
  return join.mode == FragmentTask::Mode::kJoin ? std::optional(std::move(join)) : std::nullopt;
}

Result<std::optional<Receipt>> WithStampsOnly(const Receipt& receipt,
                                              const table::Fragment& fragment,
                                              const table::FieldIds& watched,
                                              TaskContext& context) {
  constexpr int64_t kRowsAtOnce = 1 << 16;
  if (!receipt.file || receipt.moves) return std::nullopt;
  table::DataSettings settings = context.ForTable();
  settings.fields = {context.spec.targets.back()};
  ARROW_ASSIGN_OR_RAISE(const auto values,
                        ReceiptValues::Open(context.folder, receipt, settings.fields));
  ARROW_ASSIGN_OR_RAISE(const auto projection,
                        table::Projection::OfStoredColumn(settings.fields[0]));
  ARROW_ASSIGN_OR_RAISE(const auto present,
                        table::FragmentReader::Open(settings.storage, fragment, projection));
  const RowSet& changed = values.changed();
  for (RowSet rows; !(rows = changed.From(rows.bounds().end, kRowsAtOnce)).empty();) {
    ARROW_ASSIGN_OR_RAISE(const auto before, present.Read(rows, proto::Message::kMaxCount));
    ARROW_ASSIGN_OR_RAISE(const auto after, values.stored().Read(rows, proto::Message::kMaxCount));
    if (!std::ranges::equal(table::ReadStamps(*before->column(0)),
                            table::ReadStamps(*after->column(0)), {}, &table::Stamp::outputs,
                            &table::Stamp::outputs)) {
      return std::nullopt;
    }
  }
  io::UncommittedFiles files;
  const KeptCells none;
  FragmentWriter writer(context.spec, settings, fragment, none, files);
  ARROW_RETURN_NOT_OK(writer.Copy(changed, values.stored(), changed));
  ARROW_ASSIGN_OR_RAISE(Receipt stamps, writer.Finish(watched, fragment.physical_rows));
  stamps.stamps_only = true;
  stamps.failures = receipt.failures;
  files.Release();
  return stamps;
}

}  // namespace pennon::job
