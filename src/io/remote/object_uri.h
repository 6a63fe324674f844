// URIs of the form scheme://authority/key, as Lance reads them.
#pragma once

#include "base/error.h"

namespace pennon::io {

struct ObjectUri {
  /// In lower case.
  std::string scheme;
  std::string authority;
  /// Decoded: `/a/b`, or empty for the top.
  std::string path;
};

/// Refuses a query, a fragment and a password without quoting them, since they may be secret.
Result<ObjectUri> ParseObjectUri(std::string_view uri);

/// Escapes just what `ParseObjectUri` would not give back.
std::string QuotePath(std::string_view path);

}  // namespace pennon::io
