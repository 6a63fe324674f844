#include "file/refused_row.h"

namespace pennon::file {
namespace {

constexpr std::string_view kOpening = " (row ";

struct RowDetail final : arrow::StatusDetail {
  explicit RowDetail(int64_t row) : row(row) {}
  const char* type_id() const override { return "pennon::RefusedRow"; }
  std::string ToString() const override { return "a value was refused"; }

  /// In the batch.
  int64_t row;
};

}  // namespace

Status InRowOfBatch(const Status& status, int64_t row) {
  return status.WithMessage(status.message(), kOpening, row, " of its batch)")
      .WithDetail(std::make_shared<RowDetail>(row));
}

bool NamesRow(const Status& status) {
  return dynamic_cast<const RowDetail*>(status.detail().get()) != nullptr;
}

Status InRowsOf(const Status& status, std::string_view whole, const RowSet& rows) {
  const auto* detail = dynamic_cast<const RowDetail*>(status.detail().get());
  if (detail == nullptr) return status;
  const std::string_view message = status.message();
  return status.WithMessage(message.substr(0, message.rfind(kOpening)), kOpening,
                            rows.Slice(detail->row, 1).bounds().begin, " of ", whole, ")");
}

}  // namespace pennon::file
