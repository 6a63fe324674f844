#include "io/azure/block_upload.h"

#include <thread>

#include <arrow/util/base64.h>

#include "base/random.h"
#include "io/object/wire.h"

namespace pennon::io::azure {
namespace {

class BlockUpload final : public Upload {
 public:
  using Upload::Upload;

  /// The server may finish a copy long after it has accepted it.
  Status CopyWhole(const std::string& from, int64_t size) override {
    using std::chrono::milliseconds;
    constexpr auto kLongestCopy = std::chrono::hours(1);
    const CopySource source{&client(), from};
    const std::string action = "copy " + source.name() + " to";
    Reply reply =
        Publish({"PUT", path(), {}, {{"x-ms-copy-source", client().url() + EscapePath(from)}}});
    if (reply.status == 404 && reply.code != "ContainerNotFound") return NotFound(source.name());
    // An earlier send, whose reply was lost, has begun it.
    bool pending = reply.code == "PendingCopyOperation";
    if (pending) NoteMayHaveLanded();
    for (milliseconds waited{}; waited < kLongestCopy;) {
      if (!std::exchange(pending, false) && reply.header("x-ms-copy-status") != "pending") break;
      const milliseconds pause = std::clamp(waited, milliseconds(20), milliseconds(5000));
      std::this_thread::sleep_for(pause);
      waited += pause;
      reply = client().Send({"HEAD", path()});
    }
    if (!reply.ok()) return client().Failure(action, path(), reply);
    if (reply.header("x-ms-copy-status") != "success") {
      return Status::IOError("the server did not finish the copy of ", source.name());
    }
    CountCopy(size);
    return Conclude(Status::OK());
  }

  Status Begin() override { return Status::OK(); }

  Result<std::string> PutPart(int64_t part, Bytes bytes) const override {
    // All ids of a blob must have one length, and another writer's must differ from ours.
    constexpr int64_t kSixDigits = 100'000;
    std::string id = arrow::util::base64_encode(uuid_ + std::to_string(kSixDigits + part));
    const Request request{"PUT", path(), {{"blockid", id}, {"comp", "block"}}, {}, bytes};
    ARROW_RETURN_NOT_OK(client().Call("write", request));
    return id;
  }

  /// `Latest` also finds a block that an earlier send has committed, so this can be repeated.
  Status Finish(std::span<const std::string> tags, int64_t /*size*/) override {
    std::string body = R"(<?xml version="1.0" encoding="utf-8"?><BlockList>)";
    for (const std::string& id : tags) body += "<Latest>" + id + "</Latest>";
    body += "</BlockList>";
    const Reply reply = Publish({.method = "PUT",
                                 .path = path(),
                                 .query = {{"comp", "blocklist"}},
                                 .body = AsBytes(body),
                                 .slow = true});
    return Conclude(reply.ok() ? Status::OK() : client().Failure("write", path(), reply));
  }

 private:
  const std::string uuid_ = RandomUuid();
};

}  // namespace

std::unique_ptr<Upload> NewBlockUpload(std::shared_ptr<const Client> client, std::string path,
                                       Ownership ownership) {
  return std::make_unique<BlockUpload>(std::move(client), std::move(path), ownership);
}

}  // namespace pennon::io::azure
