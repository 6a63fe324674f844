#include "job/output/receipt.h"

#include <algorithm>

#include "base/roaring.h"
#include "file/formats.h"
#include "table/read/fragment_files.h"

namespace pennon::job {
namespace {

/// Number 11 is format 1's; see `state/format_1.cc`.
enum ReceiptField : uint8_t {
  kReceiptFragment = 1,
  kReceiptSignature = 2,
  kReceiptDeletedRows = 3,
  kReceiptFile = 4,
  kReceiptRowsUpdated = 5,
  kReceiptChanged = 6,
  kReceiptBegin = 7,
  kReceiptEnd = 8,
  kReceiptPacked = 9,
  kReceiptFailures = 10,
  kReceiptSidecars = 12,
  kReceiptKept = 13,
  kReceiptPending = 14,
  kReceiptOpen = 15,
  kReceiptMoves = 16,
  kReceiptStampsOnly = 17,
};

enum FailureField : uint8_t { kFailureRow = 1, kFailureMessage = 2 };

}  // namespace

Result<Receipt> Receipt::Parse(std::string_view message) {
  constexpr int64_t kRowLimit = (int64_t{1} << 32) + 1;
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  const auto rows_in = [&](ReceiptField field) {
    return root.Has(field) ? ParseRoaring(AsBytes(root.Text(field))) : RowSet();
  };
  Receipt receipt{.fragment_id = root.Count(kReceiptFragment),
                  .rows = {root.Count(kReceiptBegin), root.Count(kReceiptEnd, kRowLimit)},
                  .signature = std::string(root.Text(kReceiptSignature)),
                  .deleted_rows = root.Count(kReceiptDeletedRows),
                  .packed = root.Int(kReceiptPacked) != 0,
                  .moves = root.Int(kReceiptMoves) != 0,
                  .stamps_only = root.Int(kReceiptStampsOnly) != 0,
                  .rows_updated = root.Count(kReceiptRowsUpdated)};
  if (root.Has(kReceiptFile)) {
    receipt.file = table::DataFile::Parse(root.Sub(kReceiptFile));
    receipt.file->sidecars = root.Count(kReceiptSidecars, kRowLimit);
  }
  if (root.Has(kReceiptChanged)) {
    ARROW_ASSIGN_OR_RAISE(receipt.changed, rows_in(kReceiptChanged));
  }
  ARROW_ASSIGN_OR_RAISE(receipt.kept, rows_in(kReceiptKept));
  ARROW_ASSIGN_OR_RAISE(receipt.pending, rows_in(kReceiptPending));
  ARROW_ASSIGN_OR_RAISE(receipt.open, rows_in(kReceiptOpen));
  for (const proto::Message& failure : root.Subs(kReceiptFailures)) {
    receipt.failures.push_back(
        {failure.Count(kFailureRow, receipt.rows.end), std::string(failure.Text(kFailureMessage))});
  }
  ARROW_RETURN_NOT_OK(parser.Check("a receipt"));
  const auto is_wrong = [&](const RowSet& changed) {
    return changed.size() != receipt.rows_updated || changed.Within(receipt.rows) != changed;
  };
  if (receipt.signature.empty() || receipt.rows_updated > receipt.rows.size() ||
      (receipt.rows_updated > 0 && !receipt.file) || (receipt.moves && !receipt.packed) ||
      (receipt.changed && is_wrong(*receipt.changed))) {
    return Corrupt("a receipt contradicts itself");
  }
  return receipt;
}

std::string Receipt::Serialize() const {
  proto::Writer out;
  out.Int(kReceiptFragment, fragment_id).Int(kReceiptBegin, rows.begin).Int(kReceiptEnd, rows.end);
  out.Text(kReceiptSignature, signature).Int(kReceiptDeletedRows, deleted_rows);
  out.Int(kReceiptPacked, packed).Int(kReceiptRowsUpdated, rows_updated);
  out.Int(kReceiptMoves, moves).Int(kReceiptStampsOnly, stamps_only);
  if (file) out.Sub(kReceiptFile, file->Serialize()).Int(kReceiptSidecars, file->sidecars);
  if (changed) out.Sub(kReceiptChanged, SerializeRoaring(*changed));
  if (!kept.empty()) out.Sub(kReceiptKept, SerializeRoaring(kept));
  if (!pending.empty()) out.Sub(kReceiptPending, SerializeRoaring(pending));
  if (!open.empty()) out.Sub(kReceiptOpen, SerializeRoaring(open));
  for (const auto& [row, message] : failures) {
    out.Sub(kReceiptFailures, proto::Writer().Int(kFailureRow, row).Text(kFailureMessage, message));
  }
  return out.Finish();
}

void Receipt::ReopenFailures() {
  std::vector<int64_t> failed;
  for (const FailedRow& failure : std::exchange(failures, {})) failed.push_back(failure.row);
  open = open.Union(RowSet::Of(std::move(failed)));
}

std::vector<ReceiptShare> ShareRows(std::span<const Receipt* const> receipts) {
  std::vector<ReceiptShare> shares;
  RowSet taken;
  for (const Receipt* receipt : receipts) {
    const RowSet own = receipt->Answered().Minus(taken);
    for (const Range rows : own.ranges()) shares.push_back({rows, receipt});
    taken = taken.Union(own);
  }
  std::ranges::sort(shares, {}, [](const ReceiptShare& share) { return share.rows.begin; });
  return shares;
}

Result<ReceiptValues> ReceiptValues::Open(const table::JobFolder& job, const Receipt& receipt,
                                          std::span<const file::Field> targets) {
  if (!receipt.file) return ReceiptValues();
  // The folder comes first, since no other tool's cleanup removes a file there.
  Result<ReceiptValues> values = OpenIn(job.home(), receipt, targets);
  if (receipt.in_job_folder() || !io::IsNotFound(values.status())) return values;
  return OpenIn(job.table(), receipt, targets);
}

Result<ReceiptValues> ReceiptValues::OpenIn(const table::Storage& home, const Receipt& receipt,
                                            std::span<const file::Field> targets) {
  ReceiptValues values;
  values.packed_ = receipt.packed;
  const int64_t rows = receipt.packed ? receipt.rows_updated : receipt.rows.end;
  // A piece may be from before new columns had their ids in the table.
  table::DataFile listed = *receipt.file;
  ARROW_ASSIGN_OR_RAISE(const auto version, file::VersionOf(listed.major, listed.minor));
  if (auto ids = file::ColumnIds(targets, version);
      receipt.packed && ids.size() == listed.fields.size()) {
    listed.fields = std::move(ids);
  }
  ARROW_ASSIGN_OR_RAISE(values.stored_, table::StoredRows::Open(home, listed, rows, targets));
  if (receipt.changed) {
    values.changed_ = *receipt.changed;
    return values;
  }
  ARROW_ASSIGN_OR_RAISE(const auto file, table::OpenDataFile(home, *receipt.file));
  ARROW_ASSIGN_OR_RAISE(const std::string bitmap, file->ReadGlobalBuffer(1));
  ARROW_ASSIGN_OR_RAISE(values.changed_, In(ParseRoaring(AsBytes(bitmap)), file->bytes().name()));
  if (values.changed_.size() == receipt.rows_updated) return values;
  return Corrupt(file->bytes().name(), " has other rows than its receipt says");
}

}  // namespace pennon::job
