#include "file/blob/values.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/key_value_metadata.h>

#include "base/memory.h"
#include "file/leaves.h"

namespace pennon::file {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

enum Part : uint8_t { kData, kUri, kPosition, kSize };

}  // namespace

bool TakesBlobValues(const arrow::Field& field) {
  return field.metadata() && field.metadata()->Get(kExtensionName).ValueOr("") == kBlobExtension;
}

Result<ArrayPtr> WithAllBlobParts(const ArrayPtr& given, const arrow::DataType& type) {
  using arrow::Type;
  const Type::type id = given->type_id();
  if (id == Type::EXTENSION) {
    return WithAllBlobParts(static_cast<const arrow::ExtensionArray&>(*given).storage(), type);
  }
  if (id == Type::NA) return given;
  arrow::ArrayVector parts(type.num_fields(), std::make_shared<arrow::NullArray>(given->length()));
  const auto* encoded = dynamic_cast<const arrow::DictionaryType*>(given->type().get());
  const Type::type plain = encoded ? encoded->value_type()->id() : id;
  if (id == Type::STRUCT) {
    for (int i = 0; i < given->num_fields(); ++i) {
      const std::string& name = given->type()->field(i)->name();
      const int part = static_cast<const arrow::StructType&>(type).GetFieldIndex(name);
      if (part < 0) {
        return Status::Invalid(
            "a blob is given by data, or by uri, position and size, and has no '", name,
            "'; a scan gives bytes with blob_handling='all_binary'");
      }
      parts[part] = static_cast<const arrow::StructArray&>(*given).field(i);
    }
  } else if (arrow::is_string(plain) || plain == Type::STRING_VIEW) {
    parts[kUri] = given;
  } else if (arrow::is_binary(plain) || plain == Type::BINARY_VIEW ||
             plain == Type::FIXED_SIZE_BINARY) {
    parts[kData] = given;
  } else if (given->null_count() < given->length()) {
    return Status::Invalid("a blob is given as bytes or as a URI, not as ",
                           given->type()->ToString());
  }
  std::shared_ptr<arrow::Buffer> validity;
  if (given->null_count() > 0) {
    ARROW_ASSIGN_OR_RAISE(validity, arrow::internal::CopyBitmap(Pool(), given->null_bitmap_data(),
                                                                given->offset(), given->length()));
  }
  std::vector<std::string> names;
  for (const auto& part : type.fields()) names.push_back(part->name());
  return arrow::StructArray::Make(parts, names, std::move(validity));
}

Result<BlobValue> BlobValueAt(const arrow::ArrayData& array, int64_t slot) {
  slot += array.offset;
  const auto has = [&](Part part) { return array.child_data[part]->IsValid(slot); };
  if (has(kData) == has(kUri)) return Status::Invalid("a blob needs either data or a uri");
  if (has(kPosition) != has(kSize) || (has(kSize) && has(kData))) {
    return Status::Invalid("a blob's position and size go together, and with a uri");
  }
  ARROW_ASSIGN_OR_RAISE(const Bytes bytes,
                        CheckedValue(*array.child_data[has(kData) ? kData : kUri], slot));
  if (has(kData)) return BlobValue{bytes};
  if (bytes.empty()) return Status::Invalid("a blob's uri is empty");
  BlobValue value{.uri = std::string(AsText(bytes))};
  if (!has(kSize)) return value;
  const uint64_t position = array.child_data[kPosition]->GetValues<uint64_t>(1)[slot];
  const uint64_t size = array.child_data[kSize]->GetValues<uint64_t>(1)[slot];
  if (size == 0 || std::cmp_greater_equal(std::max(position, size), proto::Message::kMaxCount)) {
    return Status::Invalid("a blob cannot be ", size, " bytes at position ", position);
  }
  value.range = {static_cast<int64_t>(position), static_cast<int64_t>(position + size)};
  return value;
}

}  // namespace pennon::file
