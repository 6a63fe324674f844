// Signed requests to one bucket, with retries.
#pragma once

#include "io/s3/settings.h"

namespace pennon::io::s3 {

struct Request {
  std::string method;
  /// `/key`, or empty for the bucket itself.
  std::string path;
  std::map<std::string, std::string> query;
  Headers headers;
  Bytes body;
  std::span<const Target> into;
  /// Never send it again if the server may have acted on it.
  bool once = false;
  /// As `HttpRequest::slow`.
  bool slow = false;
};

/// The outcome of a request's last send.
struct Reply : HttpReply {
  /// S3's name for the error, such as `NoSuchKey`.
  std::string code;
  /// Whether the server may have acted on a send without saying so.
  bool doubtful = false;
  /// Whether its credentials had expired, and a later send may get new ones.
  bool renewable = false;
};

/// Thread-safe, and cheap to make: connections and what is known of a server belong to the process.
class Client {
 public:
  Client(std::string scheme, std::string bucket, Settings settings,
         std::shared_ptr<Traffic> traffic);

  /// The same, with the credentials that `current` gives at each request.
  Client Renewing(std::function<Result<StorageOptions>()> current) const;

  const std::string& bucket() const { return bucket_; }
  const Settings& settings() const { return settings_; }
  Traffic& traffic() const { return *traffic_; }
  std::string Name(const std::string& path) const;
  /// The bucket's URL, if it is in that region.
  ServerUrl Address(const std::string& region) const;

  /// Whether the server would let us copy what `source` can read.
  bool CanCopyFrom(const Client& source) const;

  Reply Send(const Request& request) const;
  /// Words a reply that is not `ok`. `action` is a verb, such as "read".
  Status Failure(std::string_view action, const std::string& path, const Reply& reply) const;
  /// Fails unless the reply is `ok`.
  Result<Reply> Call(std::string_view action, const Request& request) const;

 private:
  Reply SendOnce(const Request& request, const std::string& region) const;

  const std::string scheme_;
  const std::string bucket_;
  const Settings settings_;
  const std::shared_ptr<Traffic> traffic_;
};

/// A whole decimal number that is not negative, or nothing.
std::optional<int64_t> ParseCount(std::string_view text);

}  // namespace pennon::io::s3
