#pragma once

#include <unistd.h>

#include "io/s3/client.h"

namespace pennon::io::s3 {

/// Whether others may write to a name as well. If not, whatever is under it is ours to remove.
enum class Ownership : uint8_t { kExclusive, kShared };

/// An object that the server is to copy from.
struct CopySource {
  std::string bucket;
  std::string path;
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
  ~Upload();

  const Client& client() const { return *client_; }

  /// Each of these two is all that is needed, and finishes the object.
  Status PutWhole(Bytes bytes);
  Status CopyWhole(const CopySource& source, int64_t size);

  Status Begin();
  /// These two are thread-safe, and give the part's tag. Parts count from 0.
  Result<std::string> PutPart(int64_t part, Bytes bytes) const;
  Result<std::string> CopyPart(int64_t part, const CopySource& source, Range bytes) const;
  Status Finish(std::span<const std::string> tags, int64_t size);

 private:
  Request PartRequest(int64_t part) const;
  /// The tag of a copy that succeeded.
  Result<std::string> Copied(const Reply& reply, const CopySource& source, int64_t size) const;
  /// Sends the request that makes the object appear.
  Reply Publish(const Request& request);
  Status Conclude(Status status);
  void Abort(const std::string& id) const;
  void AbortStrays() const;

  const std::shared_ptr<const Client> client_;
  const std::string path_;
  const Ownership ownership_;
  /// A forked child's copy leaves the upload to its parent.
  const pid_t process_ = getpid();
  /// Of a multipart upload that is open.
  std::string id_;
  bool may_have_landed_ = false;
};

}  // namespace pennon::io::s3
