#include "validate.h"

#include <arrow/api.h>
#include <arrow/util/utf8.h>

namespace pennon::fuzz {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

TypePtr WithoutRanges(const TypePtr& type, const arrow::ArrayData& data) {
  arrow::FieldVector fields = type->fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = fields[i]->WithType(data.child_data[i]->type);
  }
  switch (type->id()) {
    case Type::DECIMAL128:
    case Type::DECIMAL256:
    case Type::DATE64:
    case Type::TIME32:
    case Type::TIME64:
      return arrow::fixed_size_binary(type->byte_width());
    case Type::STRUCT:
      return arrow::struct_(fields);
    case Type::LIST:
      return arrow::list(fields[0]);
    case Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Type::MAP:
      return std::make_shared<arrow::MapType>(fields[0]);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0],
                                    static_cast<arrow::FixedSizeListType&>(*type).list_size());
    case Type::DICTIONARY:
      return arrow::dictionary(static_cast<arrow::DictionaryType&>(*type).index_type(),
                               data.dictionary->type);
    default:
      return type;
  }
}

std::shared_ptr<arrow::ArrayData> WithoutRanges(const arrow::ArrayData& data) {
  std::shared_ptr<arrow::ArrayData> copy = data.Copy();
  for (auto& child : copy->child_data) child = WithoutRanges(*child);
  if (copy->dictionary) copy->dictionary = WithoutRanges(*copy->dictionary);
  copy->type = WithoutRanges(data.type, *copy);
  return copy;
}

}  // namespace

Status Validate(const arrow::Array& array, const arrow::Field& field, int64_t rows) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(field.ToString())) return Status::Invalid("a name is not UTF-8");
  if (array.length() != rows || !array.type()->Equals(*field.type())) {
    return Status::Invalid(array.length(), " of ", *array.type(), " came for ", rows, " of ",
                           *field.type());
  }
  ARROW_RETURN_NOT_OK(array.Validate());
  return arrow::MakeArray(WithoutRanges(*array.data()))->ValidateFull();
}

}  // namespace pennon::fuzz
