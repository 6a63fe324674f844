#include "base/error.h"

#include <memory>
#include <string_view>

namespace pennon {
namespace {

class KindDetail final : public arrow::StatusDetail {
 public:
  static constexpr const char* kTypeId = "pennon::ErrorKind";

  explicit KindDetail(ErrorKind kind) : kind_(kind) {}
  const char* type_id() const override { return kTypeId; }
  std::string ToString() const override { return "kind " + std::to_string(int(kind_)); }
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace

Status WithKind(ErrorKind kind, const Status& status) {
  return status.WithDetail(std::make_shared<KindDetail>(kind));
}

ErrorKind KindOf(const Status& status) {
  if (const auto& detail = status.detail();
      detail && std::string_view(detail->type_id()) == KindDetail::kTypeId) {
    return static_cast<const KindDetail&>(*detail).kind();
  }
  switch (status.code()) {
    case arrow::StatusCode::Invalid:
    case arrow::StatusCode::TypeError:
    case arrow::StatusCode::KeyError:
    case arrow::StatusCode::IndexError:
    case arrow::StatusCode::AlreadyExists:
      return ErrorKind::kInvalidInput;
    case arrow::StatusCode::NotImplemented:
      return ErrorKind::kUnsupported;
    case arrow::StatusCode::IOError:
      return ErrorKind::kStorage;
    case arrow::StatusCode::Cancelled:
      return ErrorKind::kCancelled;
    default:
      return ErrorKind::kOther;
  }
}

}  // namespace pennon
