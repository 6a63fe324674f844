// What becomes of the storage options that a store does not read. One dict serves pylance, other
// stores and catalogs too, so most of them are passed over.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pennon::io {

/// In lower case, and without a store's prefix such as `aws_`.
std::string BareOptionName(std::string_view key);

/// An option such as `base_1.region` is only for the base path with that id.
struct BaseOption {
  std::optional<uint32_t> base_id;
  std::string_view key;
};
BaseOption SplitBaseOption(std::string_view key);

/// Whether the option is a part of some store's credentials.
bool IsCredential(std::string_view key);

/// Whether any store reads this option, or it is known to be only a hint.
bool IsKnownOption(std::string_view key);

/// If passing over an unknown option could be unsafe, or it looks like a slip: some advice, which
/// quotes no part of it.
std::optional<std::string> ObjectionTo(std::string_view key, std::string_view value);

}  // namespace pennon::io
