#include "job/receipt.h"

#include "base/roaring.h"
#include "table/read/fragment_files.h"

namespace pennon::job {

Result<Receipt> Receipt::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Receipt receipt{.fragment_id = root.Count(1),
                  .rows = {root.Count(7), root.Count(8)},
                  .signature = std::string(root.Text(2)),
                  .deleted_rows = root.Count(3),
                  .sidecar_bytes = root.Count(11),
                  .packed = root.Int(9) != 0,
                  .rows_updated = root.Count(5)};
  if (root.Has(4)) receipt.file = table::DataFile::Parse(root.Sub(4));
  if (root.Has(6)) {
    ARROW_ASSIGN_OR_RAISE(receipt.changed, ParseRoaring(AsBytes(root.Text(6))));
  }
  for (const proto::Message& failure : root.Subs(10)) {
    receipt.failures.push_back({failure.Count(1), std::string(failure.Text(2))});
  }
  ARROW_RETURN_NOT_OK(parser.Check("a receipt"));
  if (receipt.signature.empty() || receipt.rows_updated > receipt.rows.size() ||
      (receipt.rows_updated > 0 && !receipt.file) ||
      (receipt.changed && receipt.changed->Within(receipt.rows).size() != receipt.rows_updated)) {
    return Corrupt("a receipt contradicts itself");
  }
  return receipt;
}

std::string Receipt::Serialize() const {
  proto::Writer out;
  out.Int(1, fragment_id).Text(2, signature).Int(3, deleted_rows).Int(5, rows_updated);
  if (file) out.Sub(4, file->Serialize());
  if (changed) out.Sub(6, SerializeRoaring(*changed));
  out.Int(7, rows.begin).Int(8, rows.end).Int(9, packed).Int(11, sidecar_bytes);
  for (const auto& [row, message] : failures) {
    out.Sub(10, proto::Writer().Int(1, row).Text(2, message));
  }
  return out.Finish();
}

Result<ReceiptValues> ReceiptValues::Open(const table::Storage& home, const Receipt& receipt,
                                          std::span<const file::Field> targets) {
  ReceiptValues values;
  if (!receipt.file) return values;
  values.packed_ = receipt.packed;
  ARROW_ASSIGN_OR_RAISE(
      values.stored_,
      table::StoredRows::Open(home, *receipt.file,
                              receipt.packed ? receipt.rows_updated : receipt.rows.end, targets));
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
