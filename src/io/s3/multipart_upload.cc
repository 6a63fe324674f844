#include "io/s3/multipart_upload.h"

#include "io/object/wire.h"
#include "io/object/xml.h"
#include "io/s3/listing.h"

namespace pennon::io::s3 {
namespace {

Request AbortOf(const std::string& path, const std::string& id) {
  return {"DELETE", path, {{"uploadId", id}}};
}

class MultipartUpload final : public Upload {
 public:
  MultipartUpload(std::shared_ptr<const Client> client, std::string path, Ownership ownership,
                  CopyHeader copy_header)
      : Upload(std::move(client), std::move(path), ownership),
        copy_header_(std::move(copy_header)) {}

  ~MultipartUpload() override {
    if (!id_.empty()) Discard([this] { return AbortOf(path(), id_); });
  }

  Status CopyWhole(const std::string& from, int64_t size) override {
    const CopySource source{&client(), from};
    Request request{.method = "PUT", .path = path(), .headers = ObjectHeaders(), .slow = true};
    request.headers.merge(copy_header_(source));
    return Conclude(Copied(Publish(request), source, size).status());
  }

  Status Begin() override {
    const Reply reply = client().Send({"POST", path(), {{"uploads", ""}}, ObjectHeaders()});
    if (reply.ok()) id_ = TextOf(reply.body, "UploadId");
    if (reply.doubtful && exclusive()) AbortStrays();
    if (!reply.ok()) return client().Failure("write", path(), reply);
    if (!id_.empty()) return Status::OK();
    return Status::IOError("cannot write ", client().Name(path()), ": the reply has no upload id");
  }

  Result<std::string> PutPart(int64_t part, Bytes bytes) const override {
    Request request = PartRequest(part);
    request.body = bytes;
    ARROW_ASSIGN_OR_RAISE(const Reply reply, client().Call("write", request));
    return std::string(reply.header("etag"));
  }

  Result<std::string> CopyPart(int64_t part, const CopySource& source, Range bytes) const override {
    Request request = PartRequest(part);
    request.headers = copy_header_(source);
    request.headers["x-amz-copy-source-range"] = RangeHeader(bytes);
    return Copied(client().Send(request), source, bytes.size());
  }

  Status Finish(std::span<const std::string> tags, int64_t size) override {
    std::string body = "<CompleteMultipartUpload>";
    for (size_t i = 0; i < tags.size(); ++i) {
      body += "<Part><PartNumber>" + std::to_string(i + 1) + "</PartNumber><ETag>" + tags[i] +
              "</ETag></Part>";
    }
    body += "</CompleteMultipartUpload>";
    const Reply reply = Publish({.method = "POST",
                                 .path = path(),
                                 .query = {{"uploadId", id_}},
                                 .headers = {{"content-type", "application/xml"}},
                                 .body = AsBytes(body),
                                 .slow = true});
    Status status = CheckCompleted(reply, size);
    if (status.ok()) id_.clear();
    return Conclude(std::move(status));
  }

 private:
  Headers ObjectHeaders() const { return client().dialect().features().object_headers; }

  Request PartRequest(int64_t part) const {
    return {"PUT", path(), {{"partNumber", std::to_string(part + 1)}, {"uploadId", id_}}};
  }

  /// The tag of a copy that succeeded.
  Result<std::string> Copied(const Reply& reply, const CopySource& source, int64_t size) const {
    if (reply.meaning == Meaning::kMissing) return NotFound(source.name());
    if (!reply.ok()) return client().Failure("copy " + source.name() + " to", path(), reply);
    std::string tag = TextOf(reply.body, "ETag");
    if (tag.empty()) {
      return Status::IOError("the server did not confirm the copy of ", source.name());
    }
    CountCopy(size);
    return tag;
  }

  Status CheckCompleted(const Reply& reply, int64_t size) {
    if (reply.ok() && !Elements(reply.body, "CompleteMultipartUploadResult").empty()) {
      return Status::OK();
    }
    if (!reply.ok() && reply.code != "NoSuchUpload") {
      return client().Failure("write", path(), reply);
    }
    // An earlier send may have finished it: ours, whose reply was lost, or a load balancer's.
    NoteMayHaveLanded();
    // Under a shared name, an object of this size may be an older one.
    if (exclusive()) {
      const Result<FileStatus> status = client().Stat(path());
      if (status.ok() && status->size == size) return Status::OK();
    }
    return Status::IOError("the server did not confirm ", client().Name(path()),
                           reply.ok() ? "" : ": " + reply.failure);
  }

  /// A send whose reply was lost may have opened an upload whose id we never saw.
  void AbortStrays() const {
    const std::string key = path().substr(1);
    const Reply reply = client().Send({"GET", "", {{"prefix", key}, {"uploads", ""}}});
    if (!reply.ok()) return;
    for (const std::string_view upload : Elements(reply.body, "Upload")) {
      const std::string id = TextOf(upload, "UploadId");
      if (TextOf(upload, "Key") != key || id == id_ || id.empty()) continue;
      client().Send(AbortOf(path(), id));
    }
  }

  const CopyHeader copy_header_;
  /// Set while the upload is open.
  std::string id_;
};

}  // namespace

std::unique_ptr<Upload> NewMultipartUpload(std::shared_ptr<const Client> client, std::string path,
                                           Ownership ownership, CopyHeader copy_header) {
  return std::make_unique<MultipartUpload>(std::move(client), std::move(path), ownership,
                                           std::move(copy_header));
}

Status AbortMultipartUploads(const Client& client, const std::string& start, bool may_be_minio) {
  ARROW_ASSIGN_OR_RAISE(const auto uploads, ListUploads(client, start, may_be_minio));
  Status status;
  for (const auto& [path, id] : uploads) {
    const Reply reply = client.Send(AbortOf(path, id));
    if (reply.ok() || reply.code == "NoSuchUpload") continue;
    status &= client.Failure("abort the upload of", path, reply);
  }
  return status;
}

}  // namespace pennon::io::s3
