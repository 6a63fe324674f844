#include "file/metadata.h"

#include <array>

#include <arrow/util/string.h>

#include "codec/utf8.h"

namespace pennon::file {
namespace {

constexpr std::array<std::string_view, 2> kPackedKeys = {"lance-encoding:packed", "packed"};

}  // namespace

bool IsUtf8(std::string_view text) {
  const std::array<int64_t, 2> offsets{0, std::ssize(text)};
  return codec::AllValidUtf8(AsBytes(text).data(), offsets.data(), 1);
}

Status CheckUtf8(const Metadata& metadata) {
  for (const auto& [key, value] : metadata) {
    if (!IsUtf8(key)) {
      return Status::Invalid("the metadata key 0x", arrow::HexEncode(key), " is not UTF-8");
    }
    if (!IsUtf8(value)) {
      return Status::Invalid("the value of the metadata '", key, "' is not UTF-8");
    }
  }
  return Status::OK();
}

bool SaysPacked(const Metadata& metadata) {
  for (const std::string_view key : kPackedKeys) {
    const auto found = metadata.find(key);
    if (found == metadata.end()) continue;
    const std::string word = arrow::internal::AsciiToLower(found->second);
    if (word == "true" || word == "1" || word == "yes" || word == "y" || word == "on") return true;
  }
  return false;
}

Status CheckPacked(const Metadata& metadata) {
  for (const std::string_view key : kPackedKeys) {
    const auto found = metadata.find(key);
    if (found == metadata.end()) continue;
    const std::string word = arrow::internal::AsciiToLower(found->second);
    if (word != "true" && word != "false") {
      return Status::Invalid("the metadata '", key, "' is '", found->second,
                             "', but must be true or false");
    }
  }
  return Status::OK();
}

}  // namespace pennon::file
