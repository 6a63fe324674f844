#include "file/row_hashes.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/hashing.h>  // Includes xxHash.

namespace pennon::file {
namespace {

using Hashes = std::vector<uint64_t>;

/// XXH3, with the lowest bit set so that no value hashes as a null.
uint64_t HashOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()) | 1; }

uint64_t HashOf(std::span<const uint64_t> parts) {
  return HashOf({reinterpret_cast<const char*>(parts.data()), parts.size_bytes()});
}

template <typename HashAt>
Hashes HashValid(const arrow::Array& values, const HashAt& hash_at) {
  Hashes hashes(values.length(), kNullHash);
  for (int64_t i = 0; i < values.length(); ++i) {
    if (values.IsValid(i)) hashes[i] = hash_at(i);
  }
  return hashes;
}

template <typename Strings>
Hashes HashStrings(const arrow::Array& values) {
  const auto& strings = static_cast<const Strings&>(values);
  return HashValid(values, [&](int64_t i) { return HashOf(strings.GetView(i)); });
}

template <typename Lists>
Result<Hashes> HashLists(const arrow::Array& values) {
  const auto& lists = static_cast<const Lists&>(values);
  if (lists.length() == 0) return Hashes();
  const int64_t first = lists.value_offset(0);
  const int64_t end = lists.value_offset(lists.length());
  ARROW_ASSIGN_OR_RAISE(const Hashes items, HashRows(*lists.values()->Slice(first, end - first)));
  return HashValid(values, [&](int64_t i) {
    return HashOf(std::span(items).subspan(lists.value_offset(i) - first, lists.value_length(i)));
  });
}

}  // namespace

Result<Hashes> HashRows(const arrow::Array& values) {
  using arrow::Type;
  switch (values.type_id()) {
    case Type::NA:
      return Hashes(values.length(), kNullHash);
    case Type::BOOL:
      return HashValid(values, [&](int64_t i) {
        return HashOf(static_cast<const arrow::BooleanArray&>(values).Value(i) ? "1" : "0");
      });
    case Type::STRING:
    case Type::BINARY:
      return HashStrings<arrow::BinaryArray>(values);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return HashStrings<arrow::LargeBinaryArray>(values);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return HashStrings<arrow::BinaryViewArray>(values);
    case Type::LIST:
    case Type::MAP:
      return HashLists<arrow::ListArray>(values);
    case Type::LARGE_LIST:
      return HashLists<arrow::LargeListArray>(values);
    case Type::FIXED_SIZE_LIST:
      return HashLists<arrow::FixedSizeListArray>(values);
    case Type::EXTENSION:
      return HashRows(*static_cast<const arrow::ExtensionArray&>(values).storage());
    case Type::STRUCT: {
      const auto& fields = static_cast<const arrow::StructArray&>(values).fields();
      ARROW_ASSIGN_OR_RAISE(const Hashes rows, HashRows(fields, values.length()));
      return HashValid(values, [&](int64_t i) { return rows[i]; });
    }
    case Type::DICTIONARY: {
      const auto& keys = static_cast<const arrow::DictionaryArray&>(values);
      ARROW_ASSIGN_OR_RAISE(const Hashes labels, HashRows(*keys.dictionary()));
      return HashValid(values, [&](int64_t i) { return labels[keys.GetValueIndex(i)]; });
    }
    default:
      break;
  }
  const int64_t width = values.type()->byte_width();
  if (width < 0) return Status::NotImplemented("cannot hash values of type ", *values.type());
  const char* bytes = values.data()->GetValues<char>(1, values.offset() * width);
  return HashValid(values,
                   [&](int64_t i) { return HashOf(std::string_view(bytes + i * width, width)); });
}

Result<Hashes> HashRows(const arrow::ArrayVector& columns, int64_t rows) {
  Hashes hashes(rows, 1);
  for (const auto& column : columns) {
    ARROW_ASSIGN_OR_RAISE(const Hashes cells, HashRows(*column));
    for (int64_t i = 0; i < rows; ++i) hashes[i] = HashOf(std::array{hashes[i], cells[i]});
  }
  return hashes;
}

}  // namespace pennon::file
