// AWS Signature Version 4. libcurl's own signer is missing in old releases, and in later ones it
// misorders headers of which one name starts another, as those for copies and encryption do.
#pragma once

#include "io/s3/settings.h"

namespace pennon::io::s3 {

/// Adds the headers that authorize `request`, which must have a `host`. `path` and `query` are as
/// in its URL, and the query is sorted.
Status Sign(HttpRequest& request, const std::string& path, const std::string& query,
            const Credentials& credentials, const std::string& region, bool sign_payload);

}  // namespace pennon::io::s3
