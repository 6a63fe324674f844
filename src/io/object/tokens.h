// Bearer tokens, which are given, or else come from the process's `TokenSource`.
#pragma once

#include "io/object/dialect.h"
#include "pennon/tokens.h"

namespace pennon::io {

/// Has the request bear this token.
Grant Bear(const std::string& token, Outgoing& outgoing);

/// Has the request bear the source's token for `wanted`. The process keeps it, and renews it some
/// minutes before it expires, while other threads go on with the old one.
Result<Grant> BearFetched(const TokenRequest& wanted, Outgoing& outgoing);

}  // namespace pennon::io
