// What is left to the AWS SDK inside Arrow, which starts only when one of these needs it.
#pragma once

#include "io/remote/arrow_store.h"
#include "io/s3/settings.h"

namespace pennon::io::s3 {

/// The current keys of a profile, a web identity, a container or an instance; or the last ones, if
/// they cannot be renewed just now.
Result<Credentials> AmbientCredentials();
/// Has `AmbientCredentials` look for new keys, whatever the SDK thinks of these.
void ReportExpired(const Credentials& credentials);

/// Reads a bucket in a build without libcurl. Refuses the settings that Arrow cannot honour.
Result<ArrowMount> MountThroughArrow(const std::string& scheme, const std::string& bucket,
                                     const StorageOptions& options);

}  // namespace pennon::io::s3
