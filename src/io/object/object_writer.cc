#include "io/object/object_writer.h"

#include "base/memory.h"
#include "base/task.h"
#include "io/object/object_reader.h"

namespace pennon::io {
namespace {

constexpr int64_t kPartBytes = 8 << 20;
constexpr int64_t kCopyPartBytes = 64 << 20;
/// The most that a writer holds: the part that it fills, and those that are on their way.
constexpr int64_t kMostHeldBytes = 5 * kPartBytes;
constexpr int kParallelParts = 16;

class ObjectWriter final : public WritableFile {
 public:
  ObjectWriter(const std::shared_ptr<const Client>& client, std::string path, Ownership ownership)
      : upload_(client->dialect().NewUpload(client, std::move(path), ownership)),
        equal_parts_(client->dialect().features().equal_parts) {}

  int64_t LimitBuffers(int64_t bytes) override {
    held_bytes_ = std::clamp(bytes - bytes % part_bytes(), part_bytes(), kMostHeldBytes);
    return held_bytes_;
  }

  Status Append(Bytes bytes) override {
    while (!bytes.empty()) {
      const int64_t size = std::min<int64_t>(std::ssize(bytes), room());
      std::memcpy(Extend(size), bytes.data(), size);
      bytes = bytes.subspan(size);
      if (room() == 0) ARROW_RETURN_NOT_OK(SendBuffer());
    }
    return Status::OK();
  }

  /// The server copies the parts that lie wholly in the range.
  Status AppendFrom(ReadableFile& source, Range bytes) override {
    const auto* object = dynamic_cast<const ObjectReader*>(&source);
    const bool near = object != nullptr &&
                      upload_->client().dialect().CopiesRangesFrom(object->client()->dialect());
    while (bytes.size() > 0) {
      const Range step{bytes.begin, bytes.begin + std::min(bytes.size(), room())};
      bytes.begin = step.end;
      if (near && step.size() == part_bytes()) {
        size_ += step.size();
        ARROW_RETURN_NOT_OK(Begin());
        ARROW_RETURN_NOT_OK(MakeRoom(0));
        sending_.Push(Threads::kWaiting, 0,
                      [this, part = parts_++, from = object->client(), path = object->path(),
                       step] { return upload_->CopyPart(part, {from.get(), path}, step); });
        continue;
      }
      const Target target{Extend(step.size()), step.size()};
      ARROW_RETURN_NOT_OK(source.Read(step.begin, {&target, 1}));
      if (room() == 0) ARROW_RETURN_NOT_OK(SendBuffer());
    }
    return Status::OK();
  }

  Status Close() override {
    if (parts_ == 0) return upload_->PutWhole(buffer_);
    if (!buffer_.empty()) ARROW_RETURN_NOT_OK(SendBuffer());
    while (!sending_.empty()) ARROW_RETURN_NOT_OK(sending_.Pop().Value(&tags_.emplace_back()));
    return upload_->Finish(tags_, size_);
  }

 private:
  /// Parts grow as far as the limit on their number demands: twofold after each thousand. Equal
  /// parts are larger from the start, and suffice for 156 GiB.
  int64_t part_bytes() const {
    return kPartBytes << (equal_parts_ ? 1 : parts_ / (Upload::kMostParts / 10));
  }
  int64_t room() const { return part_bytes() - buffer_.size(); }

  uint8_t* Extend(int64_t size) {
    if (buffer_.size() + size > part_bytes() / 8 || parts_ > 0) buffer_.Reserve(part_bytes());
    size_ += size;
    return buffer_.Grow(size);
  }

  Status Begin() { return parts_ == 0 ? upload_->Begin() : Status::OK(); }

  /// Waits until one more part may start, for which the writer is to hold `bytes`.
  Status MakeRoom(int64_t bytes) {
    while (!sending_.empty() &&
           (sending_.ready() || !sending_.HasRoom(0) || sending_.bytes() + bytes > held_bytes_)) {
      ARROW_RETURN_NOT_OK(sending_.Pop().Value(&tags_.emplace_back()));
    }
    return Status::OK();
  }

  Status SendBuffer() {
    ARROW_RETURN_NOT_OK(Begin());
    const int64_t size = buffer_.size();
    sending_.Push(Threads::kWaiting, size,
                  [this, part = parts_++,
                   bytes = std::make_shared<const ByteVector>(std::exchange(buffer_, {}))] {
                    return upload_->PutPart(part, *bytes);
                  });
    return MakeRoom(part_bytes());
  }

  const std::unique_ptr<Upload> upload_;
  const bool equal_parts_;
  int64_t held_bytes_ = kMostHeldBytes;
  ByteVector buffer_;
  int64_t size_ = 0;
  int64_t parts_ = 0;
  std::vector<std::string> tags_;
  /// Declared last, so that no part arrives after the upload has been aborted.
  TaskQueue<std::string> sending_{kParallelParts, INT64_MAX};
};

}  // namespace

std::unique_ptr<WritableFile> WriteObject(const std::shared_ptr<const Client>& client,
                                          std::string path, Ownership ownership) {
  return std::make_unique<ObjectWriter>(client, std::move(path), ownership);
}

Status CopyObject(const std::shared_ptr<const Client>& client, const std::string& from,
                  const std::string& to) {
  ARROW_ASSIGN_OR_RAISE(const FileStatus status, client->Stat(from));
  const Dialect& dialect = client->dialect();
  const auto upload = dialect.NewUpload(client, to, Ownership::kExclusive);
  if (status.size <= kCopyPartBytes || !dialect.CopiesRangesFrom(dialect)) {
    return upload->CopyWhole(from, status.size);
  }

  const int64_t step = std::max(kCopyPartBytes, status.size / Upload::kMostParts + 1);
  std::vector<std::string> tags((status.size - 1) / step + 1);
  ARROW_RETURN_NOT_OK(upload->Begin());
  ARROW_RETURN_NOT_OK(
      ParallelFor(Threads::kWaiting, std::ssize(tags), kParallelParts, [&](int64_t part) {
        const Range bytes{part * step, std::min((part + 1) * step, status.size)};
        return upload->CopyPart(part, {client.get(), from}, bytes).Value(&tags[part]);
      }));
  return upload->Finish(tags, status.size);
}

}  // namespace pennon::io
