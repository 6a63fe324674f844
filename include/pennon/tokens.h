// Where the tokens for Google Cloud Storage and Azure Blob come from, if none is given.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include <arrow/result.h>

#include "pennon/export.h"
#include "pennon/storage.h"

namespace pennon {

struct TokenRequest {
  /// `google` or `azure`.
  std::string store;
  /// The storage options that say whose token is wanted, without their prefixes: for example
  /// `service_account`, or `client_id`. Without any, it is that of the vendor's default identity.
  StorageOptions identity;
};

struct Token {
  std::string text;
  std::chrono::system_clock::time_point expires;
};

/// Fetches a new token. Called on any thread, and perhaps on several at once. It must not throw.
using TokenSource = std::function<arrow::Result<Token>(const TokenRequest& request)>;

/// Sets the source of the whole process, which would ask the vendors' own libraries.
PENNON_EXPORT void SetTokenSource(TokenSource source);

}  // namespace pennon
