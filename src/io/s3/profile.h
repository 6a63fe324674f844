// The profile in AWS's configuration files that the environment selects.
#pragma once

#include <map>

#include "io/s3/settings.h"

namespace pennon::io::s3 {

/// Its settings, such as `region`. The `endpoint_url` is the one for S3, if it has its own.
std::map<std::string, std::string> ReadProfile();

/// Runs a profile's `credential_process`.
Result<Credentials> RunCredentialProcess(const std::string& command);

}  // namespace pennon::io::s3
