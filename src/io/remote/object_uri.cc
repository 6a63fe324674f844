#include "io/remote/object_uri.h"

#include <algorithm>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

namespace pennon::io {

Result<ObjectUri> ParseObjectUri(std::string_view uri) {
  const size_t scheme_end = uri.find("://");
  ObjectUri parsed{.scheme = arrow::internal::AsciiToLower(uri.substr(0, scheme_end))};
  std::string_view rest = uri.substr(scheme_end + 3);
  // A password may hold a slash, so it is looked for before the path is split off.
  const size_t colon = rest.find(':');
  if (colon < rest.find('/') && rest.find('@', colon) != std::string_view::npos) {
    return Status::Invalid("the ", parsed.scheme,
                           ":// URI holds a password; pass credentials in storage_options");
  }
  if (const size_t extra = uri.find_first_of("?#"); extra != std::string_view::npos) {
    return Status::Invalid("the URI ", uri.substr(0, extra + 1),
                           "... has a query or a fragment. Pass settings in storage_options, and "
                           "write a ? or # in a name as %3F or %23");
  }
  if (rest.ends_with(' ')) {
    return Status::Invalid(
        "the URI '", uri,
        "' ends with a space, which Lance would drop. Remove it, or write it as %20");
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);
  parsed.authority = rest.substr(0, rest.find('/'));
  parsed.path = arrow::util::UriUnescape(rest.substr(parsed.authority.size()));
  if (std::ranges::any_of(parsed.path, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    return Status::Invalid("the URI ", uri, " holds a control character");
  }
  for (const std::string_view part : {"//", "/./", "/../"}) {
    if ((parsed.path + "/").find(part) != std::string::npos) {
      return Status::Invalid("the path of ", uri, " has a part that is empty, . or ..");
    }
  }
  return parsed;
}

std::string QuotePath(std::string_view path) {
  std::string quoted;
  for (const char c : path) {
    if (c == '%' || c == '?' || c == '#') {
      quoted += arrow::util::UriEscape({&c, 1});
    } else {
      quoted += c;
    }
  }
  if (quoted.ends_with(' ')) quoted.replace(quoted.size() - 1, 1, "%20");
  return quoted;
}

}  // namespace pennon::io
