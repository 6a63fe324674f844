#pragma once

#include <string>

#include "base/error.h"

namespace pennon::file {

/// The file formats that Pennon knows. The number is the minor version.
enum class Version : uint8_t { k2_0 = 0, k2_1 = 1, k2_2 = 2 };

inline constexpr Version kDefaultVersion = Version::k2_2;

/// From the numbers in a footer or a manifest. Refuses other formats, saying what to do.
Result<Version> VersionOf(uint64_t major, uint64_t minor);

/// From a name such as `2.1` or `stable`.
Result<Version> ParseVersion(std::string_view name);

std::string ToString(Version version);

}  // namespace pennon::file
