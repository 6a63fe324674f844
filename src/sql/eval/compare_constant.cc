#include "sql/eval/compare_constant.h"

#include <arrow/api.h>

#include "base/bytes.h"
#include "codec/levels.h"

namespace pennon::sql {
namespace {

using arrow::ArrayData;
using Masker = void (*)(const ArrayData&, codec::Order, const arrow::Scalar&, uint64_t*);

template <typename T>
void MaskNumbers(const ArrayData& data, codec::Order order, const arrow::Scalar& constant,
                 uint64_t* mask) {
  const auto& number = static_cast<const arrow::internal::PrimitiveScalarBase&>(constant);
  codec::MaskNumbers(data.GetValues<T>(1), data.length, order, Load<T>(number.data()), mask);
}

template <typename Offset>
void MaskStrings(const ArrayData& data, codec::Order order, const arrow::Scalar& constant,
                 uint64_t* mask) {
  const char* bytes = data.buffers[2] ? data.buffers[2]->data_as<char>() : "";
  codec::MaskStrings(bytes, data.GetValues<Offset>(1), data.length, order, TextOf(constant), mask);
}

Masker MaskerFor(arrow::Type::type type) {
  using arrow::Type;
  switch (type) {
    case Type::INT8:
      return MaskNumbers<int8_t>;
    case Type::INT16:
      return MaskNumbers<int16_t>;
    case Type::INT32:
    case Type::DATE32:
    case Type::TIME32:
      return MaskNumbers<int32_t>;
    case Type::INT64:
    case Type::DATE64:
    case Type::TIME64:
    case Type::TIMESTAMP:
    case Type::DURATION:
      return MaskNumbers<int64_t>;
    case Type::UINT8:
      return MaskNumbers<uint8_t>;
    case Type::UINT16:
      return MaskNumbers<uint16_t>;
    case Type::UINT32:
      return MaskNumbers<uint32_t>;
    case Type::UINT64:
      return MaskNumbers<uint64_t>;
    case Type::FLOAT:
      return MaskNumbers<float>;
    case Type::DOUBLE:
      return MaskNumbers<double>;
    case Type::STRING:
    case Type::BINARY:
      return MaskStrings<int32_t>;
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return MaskStrings<int64_t>;
    default:
      return nullptr;
  }
}

}  // namespace

NodePtr IsInOrder(const NodePtr& value, codec::Order order, const ScalarPtr& constant) {
  const Masker masker = MaskerFor(value->type->id());
  if (masker == nullptr) return nullptr;
  return Apply(arrow::boolean(), {value}, [=](const Datums& args, Rows& rows) -> Result<Datum> {
    const ArrayData& data = *args[0].array();
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> mask,
                          arrow::AllocateBuffer(8 * codec::MaskWords(data.length), rows.pool()));
    masker(data, order, *constant, mask->mutable_data_as<uint64_t>());
    ARROW_ASSIGN_OR_RAISE(auto validity, ValidityOf(data, rows));
    return ArrayData::Make(arrow::boolean(), data.length, {std::move(validity), mask});
  });
}

}  // namespace pennon::sql
