// How to reach S3, from `storage_options`, the environment and the profile.
#pragma once

#include "io/object/connection.h"

namespace pennon::io::s3 {

struct Credentials {
  std::string key;
  std::string secret;
  std::string token;

  bool operator==(const Credentials&) const = default;
};

struct Settings {
  /// Nothing for AWS itself.
  std::optional<ServerUrl> endpoint;
  /// Whether the bucket is part of the host's name. A given endpoint then includes it already.
  bool virtual_hosted = false;
  /// A first guess, if the server names another.
  std::string region;
  /// Nothing if they are to be looked for where the AWS SDK looks.
  std::optional<Credentials> credentials;
  bool anonymous = false;
  bool sign_payload = false;
  bool requester_pays = false;
  /// Sent with each request that starts an object.
  Headers encryption;
  /// Whether uploads carry a checksum before the bucket has asked for one.
  bool checksums = false;
  Connection connection;

  static Result<Settings> Read(const StorageOptions& options);

  /// `credentials`, or those in the options that have taken their place.
  Result<std::optional<Credentials>> CredentialsWith(
      const std::optional<StorageOptions>& renewed) const;
};

}  // namespace pennon::io::s3
