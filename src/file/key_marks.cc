#include "file/key_marks.h"

#include <array>
#include <charconv>

#include <arrow/util/string.h>

namespace pennon::file {
namespace {

constexpr std::string_view kPrimaryKey = "lance-schema:unenforced-primary-key";
constexpr std::string_view kPrimaryPosition = "lance-schema:unenforced-primary-key:position";
constexpr std::string_view kClusteringPosition = "lance-schema:unenforced-clustering-key:position";
constexpr std::array kMarks = {kPrimaryKey, kPrimaryPosition, kClusteringPosition};

enum KeyMarkNumber : uint8_t {
  kIsPrimary = 12,
  kPrimaryAt = 13,
  /// Lance no longer sets it.
  kIsClustering = 14,
  kClusteringAt = 15,
};

std::optional<uint32_t> PositionOf(const Field& field, std::string_view key) {
  std::string_view text = field.Setting(key);
  if (text.starts_with('+')) text.remove_prefix(1);
  uint32_t position = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), position);
  return error == std::errc() && end == text.end() ? std::optional(position) : std::nullopt;
}

bool MetadataSaysPrimary(const Field& field) {
  const std::string word = arrow::internal::AsciiToLower(field.Setting(kPrimaryKey));
  return PositionOf(field, kPrimaryPosition) || word == "true" || word == "1" || word == "yes";
}

}  // namespace

bool IsPrimaryKey(const Field& field) {
  proto::Parser parser;
  const proto::Message stored = parser.Parse(field.other);
  return stored.Int(kIsPrimary) != 0 || stored.Int(kPrimaryAt) != 0 || MetadataSaysPrimary(field);
}

void StoreKeyMarks(Field& field) {
  proto::Writer out;
  out.Raw(proto::Parser()
              .Parse(field.other)
              .Except({kIsPrimary, kPrimaryAt, kIsClustering, kClusteringAt}));
  out.Int(kIsPrimary, MetadataSaysPrimary(field));
  out.Int(kPrimaryAt, PositionOf(field, kPrimaryPosition).value_or(0));
  field.other = out.Int(kClusteringAt, PositionOf(field, kClusteringPosition).value_or(0)).Finish();
}

void RemovePrimaryKeyMark(Field& field) {
  std::erase_if(field.metadata, [](const auto& entry) {
    return entry.first == kPrimaryKey || entry.first == kPrimaryPosition;
  });
  field.other = proto::Parser().Parse(field.other).Except({kIsPrimary, kPrimaryAt});
}

void RemoveKeyMarks(Field& field) { CopyKeyMarks({}, field); }

void CopyKeyMarks(const Field& from, Field& field) {
  for (const std::string_view key : kMarks) {
    field.metadata.erase(std::string(key));
    if (const auto mark = from.metadata.find(key); mark != from.metadata.end()) {
      field.metadata.insert(*mark);
    }
  }
  StoreKeyMarks(field);
}

}  // namespace pennon::file
