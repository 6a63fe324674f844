#include "sql/eval/text_equality.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include <arrow/api.h>
#include <arrow/util/bitmap_generate.h>
#include <arrow/util/bitmap_ops.h>

#include "base/bytes.h"

namespace pennon::sql {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

/// Sets a bit for each row. With `kLong`, the constant has more than one word.
template <typename Offset, bool kLong>
void FindEqual(const arrow::ArrayData& data, std::string_view constant, uint8_t* bits) {
  const auto* offsets = data.GetValues<Offset>(1);
  const char* bytes = data.buffers[2] ? data.buffers[2]->data_as<char>() : "";
  const int64_t last_word = int64_t{offsets[data.length]} - int64_t{kWord};
  const size_t head = std::min(constant.size(), kWord);
  uint64_t word = 0;
  uint64_t mask = 0;
  std::memcpy(&word, constant.data(), head);
  std::memset(&mask, 0xFF, head);
  arrow::internal::GenerateBitsUnrolled(bits, 0, data.length, [&]() -> bool {
    const int64_t begin = *offsets++;
    const std::string_view text(bytes + begin, *offsets - begin);
    if (begin > last_word) [[unlikely]]
      return text == constant;
    const uint64_t difference =
        ((Load<uint64_t>(text.data()) & mask) ^ word) | (text.size() ^ constant.size());
    return difference == 0 && (!kLong || text == constant);
  });
}

}  // namespace

NodePtr EqualsText(const NodePtr& value, std::string constant) {
  const bool is_long = constant.size() > kWord;
  auto* find = is_long ? FindEqual<int32_t, true> : FindEqual<int32_t, false>;
  if (arrow::is_large_binary_like(value->type->id())) {
    find = is_long ? FindEqual<int64_t, true> : FindEqual<int64_t, false>;
  }
  const auto kernel = [find, constant = std::move(constant)](const Datums& args,
                                                             Rows& rows) -> Result<Datum> {
    const arrow::ArrayData& data = *args[0].array();
    ARROW_ASSIGN_OR_RAISE(auto bits, arrow::AllocateEmptyBitmap(data.length, rows.pool()));
    find(data, constant, bits->mutable_data());
    std::shared_ptr<arrow::Buffer> validity;
    if (data.MayHaveNulls()) {
      ARROW_ASSIGN_OR_RAISE(
          validity, arrow::internal::CopyBitmap(rows.pool(), data.buffers[0]->data(), data.offset,
                                                data.length));
    }
    return arrow::ArrayData::Make(arrow::boolean(), data.length, {validity, bits});
  };
  return Apply(arrow::boolean(), {value}, kernel);
}

}  // namespace pennon::sql
