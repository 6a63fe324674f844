#pragma once

#include <unistd.h>

#include "io/object/client.h"

namespace pennon::io {

/// An object that the server is to copy from.
struct CopySource {
  const Client* client;
  std::string path;

  std::string name() const { return client->Name(path); }
};

/// The making of one object, at once or in parts. It holds no connection between calls. Unless it
/// was finished, destroying it removes its parts, and an exclusive object that may have landed.
class Upload {
 public:
  static constexpr int kMostParts = 10'000;

  Upload(std::shared_ptr<const Client> client, std::string path, Ownership ownership)
      : client_(std::move(client)), path_(std::move(path)), ownership_(ownership) {}
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  virtual ~Upload();

  const Client& client() const { return *client_; }

  /// Each of these two is all that is needed, and finishes the object. A copy's source lies in the
  /// same bucket.
  Status PutWhole(Bytes bytes);
  virtual Status CopyWhole(const std::string& from, int64_t size) = 0;

  virtual Status Begin() = 0;
  /// These two are thread-safe, and give the part's tag. Parts count from 0. The second needs
  /// `Dialect::CopiesRangesFrom`.
  virtual Result<std::string> PutPart(int64_t part, Bytes bytes) const = 0;
  virtual Result<std::string> CopyPart(int64_t part, const CopySource& source, Range bytes) const;
  virtual Status Finish(std::span<const std::string> tags, int64_t size) = 0;

 protected:
  const std::string& path() const { return path_; }
  bool exclusive() const { return ownership_ == Ownership::kExclusive; }

  /// Sends the request that makes the object appear.
  Reply Publish(const Request& request);
  void NoteMayHaveLanded() { may_have_landed_ = true; }
  /// The object stays if `status` is OK.
  Status Conclude(Status status);
  void CountCopy(int64_t bytes) const;
  /// Sends a destructor's request. What that cannot remove is left to a later cleanup.
  void Discard(const std::function<Request()>& request) const;

 private:
  const std::shared_ptr<const Client> client_;
  const std::string path_;
  const Ownership ownership_;
  /// A forked child's copy leaves the upload to its parent.
  const pid_t process_ = getpid();
  bool may_have_landed_ = false;
};

}  // namespace pennon::io
