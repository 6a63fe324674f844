#include "file/row_hashes.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/hashing.h>  // Includes xxHash.

#include "codec/simd.h"
#include "codec/xxh3_avx2.h"

namespace pennon::file {
namespace {

using Hashes = std::vector<uint64_t>;

/// For a size that the compiler knows, which leaves only a few instructions.
template <size_t kSize>
[[gnu::flatten]] uint64_t HashOfFixed(const void* bytes) {
  return XXH3_64bits(bytes, kSize) | 1;
}

template <typename HashAt>
Hashes HashValid(const arrow::Array& values, const HashAt& hash_at) {
  Hashes hashes(values.length(), kNullHash);
  const bool all_valid = values.null_count() == 0;
  for (int64_t i = 0; i < values.length(); ++i) {
    if (all_valid || values.IsValid(i)) hashes[i] = hash_at(i);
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
  const auto items = lists.values()->Slice(first, end - first);
  // Vectors are most of what is hashed, so numbers without a null among them go in one piece.
  const int64_t width = arrow::is_numeric(items->type_id()) ? items->type()->byte_width() : 0;
  const bool has_nulls = items->null_count() > 0;
  const auto is_dense = [&](int64_t begin, int64_t size) {
    return width > 0 &&
           (!has_nulls || arrow::internal::CountSetBits(items->null_bitmap_data(),
                                                        items->offset() + begin, size) == size);
  };
  ARROW_ASSIGN_OR_RAISE(const Hashes each, width > 0 && !has_nulls ? Hashes() : HashRows(*items));
  return HashValid(values, [&](int64_t i) {
    const int64_t begin = lists.value_offset(i) - first;
    const int64_t size = lists.value_length(i);
    // The flipped bit tells a null, whose hash is 0, from the number 0.
    if (!is_dense(begin, size)) return HashOf(std::span(each).subspan(begin, size)) ^ 2;
    const char* bytes =
        items->data()->template GetValues<char>(1, (items->offset() + begin) * width);
    return HashOf(std::string_view(bytes, size * width));
  });
}

}  // namespace

uint64_t HashOf(std::string_view bytes) {
  const bool wide = codec::ActiveSimd().load(std::memory_order_relaxed) >= codec::Simd::kAvx2;
  return (wide ? codec::Xxh3WithAvx2 : XXH3_64bits)(bytes.data(), bytes.size()) | 1;
}

uint64_t HashOf(std::span<const uint64_t> parts) {
  return HashOf({reinterpret_cast<const char*>(parts.data()), parts.size_bytes()});
}

std::string SpellHash(uint64_t hash) {
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[hash >> shift & 15];
  return digits;
}

void AddColumnHashes(std::span<const uint64_t> cells, std::span<uint64_t> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = HashOfFixed<16>(std::array{rows[i], cells[i]}.data());
  }
}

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
  if (width == 4)
    return HashValid(values, [&](int64_t i) { return HashOfFixed<4>(bytes + 4 * i); });
  if (width == 8)
    return HashValid(values, [&](int64_t i) { return HashOfFixed<8>(bytes + 8 * i); });
  return HashValid(values,
                   [&](int64_t i) { return HashOf(std::string_view(bytes + i * width, width)); });
}

Result<Hashes> HashRows(const arrow::ArrayVector& columns, int64_t rows) {
  Hashes hashes(rows, kNoColumnsHash);
  for (const auto& column : columns) {
    ARROW_ASSIGN_OR_RAISE(const Hashes cells, HashRows(*column));
    AddColumnHashes(cells, hashes);
  }
  return hashes;
}

}  // namespace pennon::file
