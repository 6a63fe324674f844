#include "io/object/upload.h"

#include "base/task.h"

namespace pennon::io {

Upload::~Upload() {
  if (may_have_landed_ && exclusive()) Discard([this] { return Request{"DELETE", path_}; });
}

void Upload::Discard(const std::function<Request()>& request) const {
  if (getpid() != process_) return;
  ARROW_UNUSED(CatchOutOfMemory([&] {
    client_->Send(request());
    return Status::OK();
  }));
}

Reply Upload::Publish(const Request& request) {
  Reply reply = client_->Send(request);
  may_have_landed_ = reply.ok() || reply.doubtful;
  return reply;
}

Status Upload::Conclude(Status status) {
  if (status.ok()) may_have_landed_ = false;
  return status;
}

void Upload::CountCopy(int64_t bytes) const {
  client_->traffic().bytes_read += bytes;
  client_->traffic().bytes_written += bytes;
}

Status Upload::PutWhole(Bytes bytes) {
  const Reply reply =
      Publish({"PUT", path_, {}, client_->dialect().features().object_headers, bytes});
  return Conclude(reply.ok() ? Status::OK() : client_->Failure("write", path_, reply));
}

Result<std::string> Upload::CopyPart(int64_t /*part*/, const CopySource& source,
                                     Range /*bytes*/) const {
  return Status::NotImplemented("the server cannot copy a part of ", source.name());
}

}  // namespace pennon::io
