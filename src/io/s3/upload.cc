#include "io/s3/upload.h"

#include "base/task.h"
#include "io/s3/metadata.h"
#include "io/s3/object_reader.h"
#include "io/s3/signature.h"
#include "io/s3/xml.h"

namespace pennon::io::s3 {
namespace {

Request CopyFrom(const CopySource& source, Request request) {
  request.headers["x-amz-copy-source"] = EscapePath("/" + source.bucket + source.path);
  return request;
}

}  // namespace

Upload::~Upload() {
  if (getpid() != process_) return;
  // What cannot be removed now is left to a later cleanup, or to the bucket's lifecycle rules.
  ARROW_UNUSED(CatchOutOfMemory([&] {
    if (!id_.empty()) Abort(id_);
    if (may_have_landed_ && ownership_ == Ownership::kExclusive) client_->Send({"DELETE", path_});
    return Status::OK();
  }));
}

Reply Upload::Publish(const Request& request) {
  Reply reply = client_->Send(request);
  may_have_landed_ = reply.ok() || reply.doubtful || reply.code == "NoSuchUpload";
  return reply;
}

Status Upload::Conclude(Status status) {
  if (!status.ok()) return status;
  may_have_landed_ = false;
  id_.clear();
  return status;
}

Status Upload::PutWhole(Bytes bytes) {
  const Reply reply = Publish({"PUT", path_, {}, client_->settings().encryption, bytes});
  return Conclude(reply.ok() ? Status::OK() : client_->Failure("write", path_, reply));
}

Status Upload::CopyWhole(const CopySource& source, int64_t size) {
  const Reply reply = Publish(CopyFrom(source, {"PUT", path_, {}, client_->settings().encryption}));
  return Conclude(Copied(reply, source, size).status());
}

Status Upload::Begin() {
  const Reply reply =
      client_->Send({"POST", path_, {{"uploads", ""}}, client_->settings().encryption});
  if (reply.ok()) id_ = TextOf(reply.body, "UploadId");
  if (reply.doubtful && ownership_ == Ownership::kExclusive) AbortStrays();
  if (!reply.ok()) return client_->Failure("write", path_, reply);
  if (!id_.empty()) return Status::OK();
  return Status::IOError("cannot write ", client_->Name(path_), ": the reply has no upload id");
}

Request Upload::PartRequest(int64_t part) const {
  return {"PUT", path_, {{"partNumber", std::to_string(part + 1)}, {"uploadId", id_}}};
}

Result<std::string> Upload::PutPart(int64_t part, Bytes bytes) const {
  Request request = PartRequest(part);
  request.body = bytes;
  ARROW_ASSIGN_OR_RAISE(const Reply reply, client_->Call("write", request));
  return std::string(reply.header("etag"));
}

Result<std::string> Upload::CopyPart(int64_t part, const CopySource& source, Range bytes) const {
  Request request = PartRequest(part);
  request.headers["x-amz-copy-source-range"] = RangeHeader(bytes);
  return Copied(client_->Send(CopyFrom(source, std::move(request))), source, bytes.size());
}

Result<std::string> Upload::Copied(const Reply& reply, const CopySource& source,
                                   int64_t size) const {
  const std::string from = "s3://" + source.bucket + source.path;
  if (reply.code == "NoSuchKey") return NotFound(from);
  if (!reply.ok()) return client_->Failure("copy " + from + " to", path_, reply);
  std::string tag = TextOf(reply.body, "ETag");
  if (tag.empty()) return Status::IOError("the server did not confirm the copy of ", from);
  client_->traffic().bytes_read += size;
  client_->traffic().bytes_written += size;
  return tag;
}

Status Upload::Finish(std::span<const std::string> tags, int64_t size) {
  std::string body = "<CompleteMultipartUpload>";
  for (size_t i = 0; i < tags.size(); ++i) {
    body += "<Part><PartNumber>" + std::to_string(i + 1) + "</PartNumber><ETag>" + tags[i] +
            "</ETag></Part>";
  }
  body += "</CompleteMultipartUpload>";
  const Reply reply = Publish({.method = "POST",
                               .path = path_,
                               .query = {{"uploadId", id_}},
                               .headers = {{"content-type", "application/xml"}},
                               .body = AsBytes(body),
                               .slow = true});
  if (reply.ok() && !Elements(reply.body, "CompleteMultipartUploadResult").empty()) {
    return Conclude(Status::OK());
  }
  // An earlier send may have finished it: ours, whose reply was lost, or a load balancer's.
  if (reply.ok() || reply.code == "NoSuchUpload") {
    // Under a shared name, an object of this size may be an older one.
    if (ownership_ == Ownership::kExclusive) {
      const Result<FileStatus> status = StatObject(*client_, path_);
      if (status.ok() && status->size == size) return Conclude(Status::OK());
    }
    return Status::IOError("the server did not confirm ", client_->Name(path_),
                           reply.ok() ? "" : ": " + reply.failure);
  }
  return Conclude(client_->Failure("write", path_, reply));
}

void Upload::Abort(const std::string& id) const {
  client_->Send({"DELETE", path_, {{"uploadId", id}}});
}

/// A send whose reply was lost may have opened an upload whose id we never saw.
void Upload::AbortStrays() const {
  const std::string key = path_.substr(1);
  const Reply reply = client_->Send({"GET", "", {{"prefix", key}, {"uploads", ""}}});
  if (!reply.ok()) return;
  for (const std::string_view upload : Elements(reply.body, "Upload")) {
    const std::string id = TextOf(upload, "UploadId");
    if (TextOf(upload, "Key") == key && id != id_ && !id.empty()) Abort(id);
  }
}

}  // namespace pennon::io::s3
