// How to reach S3, from `storage_options` and the environment.
#pragma once

#include <functional>

#include "io/remote/options.h"
#include "io/s3/http.h"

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
  /// If set, it gives the options that hold the credentials for each request.
  std::function<Result<StorageOptions>()> renewed;
  bool anonymous = false;
  bool sign_payload = false;
  bool requester_pays = false;
  /// Sent with each request that starts an object.
  Headers encryption;
  Transport transport;

  int max_retries = 0;
  /// The same for a reply that began and broke off.
  int max_download_retries = 0;
  /// No retry starts later than this after the first send.
  std::chrono::seconds retry_timeout{};

  static Result<Settings> Read(const StorageOptions& options);

  /// `credentials`, or what has taken their place.
  Result<std::optional<Credentials>> CurrentCredentials() const;
};

/// Whether `name` can stand for a region or a bucket in a URL as it is.
bool IsPlainName(std::string_view name);

}  // namespace pennon::io::s3
