// Requests to one bucket, with retries.
#pragma once

#include "io/object/connection.h"
#include "io/object/dialect.h"

namespace pennon::io {

/// Thread-safe, and cheap to make: connections and what is known of a server belong to the process.
class Client {
 public:
  /// `top` is what precedes a path in a name, such as `s3://bucket`.
  Client(std::string top, std::shared_ptr<const Dialect> dialect, Connection connection,
         std::shared_ptr<Traffic> traffic);

  /// The same, with the credentials that `current` gives at each request.
  Client Renewing(std::function<Result<StorageOptions>()> current) const;

  const Dialect& dialect() const { return *dialect_; }
  Traffic& traffic() const { return *traffic_; }
  std::string Name(const std::string& path) const;
  /// The bucket's URL, as the options give it.
  std::string url() const { return dialect_->Address({}).ToString(); }

  Reply Send(const Request& request) const;
  /// Words a reply that is not `ok`. `action` is a verb, such as "read".
  Status Failure(std::string_view action, const std::string& path, const Reply& reply) const;
  /// Fails unless the reply is `ok`.
  Result<Reply> Call(std::string_view action, const Request& request) const;
  Result<FileStatus> Stat(const std::string& path) const;

  /// As `Store::PauseBefore`.
  std::optional<std::chrono::milliseconds> PauseBefore(int retry,
                                                       std::chrono::milliseconds waited) const;

 private:
  Reply SendOnce(const Request& request, Demands& demands) const;

  std::string top_;
  std::shared_ptr<const Dialect> dialect_;
  Connection connection_;
  std::shared_ptr<Traffic> traffic_;
  std::function<Result<StorageOptions>()> renewed_;
};

}  // namespace pennon::io
