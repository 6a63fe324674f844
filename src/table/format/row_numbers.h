// The columns that every table has without storing them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pennon::table {

enum class RowNumber : uint8_t {
  /// The stable id, or else the address.
  kId,
  kAddress,
  /// The position among the live rows of a version.
  kOffset,
  /// The versions that made the row, and that last changed it. They need stable row ids.
  kCreatedAt,
  kUpdatedAt,
};

/// In the order of the enum.
inline constexpr std::array<std::string_view, 5> kRowNumberNames = {
    "_rowid", "_rowaddr", "_rowoffset", "_row_created_at_version", "_row_last_updated_at_version"};

constexpr std::string_view NameOf(RowNumber number) {
  return kRowNumberNames[static_cast<size_t>(number)];
}

inline constexpr std::string_view kRowId = NameOf(RowNumber::kId);
inline constexpr std::string_view kRowAddress = NameOf(RowNumber::kAddress);
inline constexpr std::string_view kRowOffset = NameOf(RowNumber::kOffset);

}  // namespace pennon::table
