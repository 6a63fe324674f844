// The ways in which a request to Azure proves its right.
#pragma once

#include "io/object/dialect.h"

namespace pennon::io::azure {

OptionReader ReaderOf(const StorageOptions& options);

/// A key, a signature or a token; or else what tells Azure's library whose token to fetch.
StorageOptions ReadCredentials(OptionReader& reader);

Result<Grant> AuthorizeWith(StorageOptions credentials, const std::string& account, Outgoing& out);

}  // namespace pennon::io::azure
