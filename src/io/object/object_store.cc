#include "io/object/object_store.h"

#include <arrow/util/string.h>

#include "io/local_store.h"
#include "io/object/object_reader.h"
#include "io/object/object_writer.h"
#include "io/remote/per_process.h"
#include "io/remote/traits.h"

namespace pennon::io {
namespace {

constexpr int64_t kFirstNames = 256;
constexpr int kNotImplemented = 501;
constexpr size_t kFewestDeletesAtOnce = 3;
constexpr size_t kMostDeletesAtOnce = 1000;

/// The URLs of the buckets that were seen to honour the condition of a PUT.
struct ConditionalBuckets : SharedSet<std::string> {};

Result<std::vector<Entry>> EntriesOf(Result<Listing> listing) {
  ARROW_RETURN_NOT_OK(listing);
  std::vector<Entry> entries;
  for (TreeEntry& file : listing->files) entries.push_back({std::move(file.path), false});
  for (std::string& name : listing->directories) entries.push_back({std::move(name), true});
  return entries;
}

class ObjectStore final : public Store {
 public:
  ObjectStore(std::shared_ptr<const Client> client, std::string refusal)
      : client_(std::move(client)), refusal_(std::move(refusal)) {}

  std::string Name(const std::string& path) const override { return client_->Name(path); }
  Traits traits() const override { return kRemoteTraits; }
  Status CheckWritable() const override {
    return refusal_.empty() ? Status::OK() : Status::NotImplemented(refusal_);
  }
  void RenewFrom(const std::function<Result<StorageOptions>()>& current) override {
    client_ = std::make_shared<Client>(client_->Renewing(current));
  }

  Result<std::shared_ptr<ReadableFile>> Open(const std::string& path,
                                             std::optional<int64_t> size) override {
    return ObjectReader::Open(client_, path, size);
  }

  Result<FileStatus> Stat(const std::string& path) override { return client_->Stat(path); }

  Result<std::vector<Entry>> List(const std::string& directory) override {
    return EntriesOf(dialect().List(*client_, {directory}));
  }

  Result<std::vector<Entry>> ListFirst(const std::string& directory) override {
    return EntriesOf(dialect().List(*client_, {.directory = directory, .enough = kFirstNames}));
  }

  Result<std::vector<TreeEntry>> ListStartingWith(const std::string& directory,
                                                  const std::string& start) override {
    ARROW_ASSIGN_OR_RAISE(
        Listing listing,
        dialect().List(*client_, {.directory = directory, .recursive = true, .start = start}));
    return std::move(listing.files);
  }

  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    return WriteObject(client_, path, Ownership::kExclusive);
  }

  Result<std::unique_ptr<WritableFile>> CreateOver(const std::string& path) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    return WriteObject(client_, path, Ownership::kShared);
  }

  Status Replace(const std::string& path, Bytes bytes, bool /*durable*/) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    return dialect().NewUpload(client_, path, Ownership::kShared)->PutWhole(bytes);
  }

  Result<bool> CreateIfAbsent(const std::string& path, Bytes bytes) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    Request request = PutIfAbsent(path, bytes);
    request.once = true;
    const Reply reply = client_->Send(request);
    if (reply.ok()) return true;
    if (reply.meaning == Meaning::kTaken && !reply.doubtful) return false;
    const Status failure = client_->Failure("create", path, reply);
    return reply.doubtful ? WithKind(ErrorKind::kCommitUnknown, failure) : failure;
  }

  Status Link(const std::string& from, const std::string& to) override {
    ARROW_RETURN_NOT_OK(CheckTarget(to));
    return CopyObject(client_, from, to);
  }

  Status Delete(const std::string& path) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    const Status status = client_->Call("delete", {"DELETE", path}).status();
    return IsNotFound(status) ? Status::OK() : status;
  }

  Status DeleteMany(std::span<const std::string> paths) override {
    Status status;
    while (!paths.empty()) {
      const auto some = paths.first(std::min(paths.size(), kMostDeletesAtOnce));
      paths = paths.subspan(some.size());
      for (const std::string& path : some) ARROW_RETURN_NOT_OK(CheckTarget(path));
      if (some.size() >= kFewestDeletesAtOnce && dialect().DeleteAtOnce(*client_, some)) continue;
      status &= Store::DeleteMany(some);
    }
    return status;
  }

  Status AbortUploads(const std::string& start) override {
    ARROW_RETURN_NOT_OK(CheckWritable());
    return dialect().AbortUploads(*client_, start);
  }

  std::optional<std::chrono::milliseconds> PauseBefore(
      int retry, std::chrono::milliseconds waited) const override {
    return client_->PauseBefore(retry, waited);
  }

  Status CheckCreateIfAbsent(const std::string& directory) override {
    ARROW_RETURN_NOT_OK(CheckWritable());
    if (IsKnownToRefuse()) return Status::OK();
    const std::string path =
        TemporaryName(directory + (directory.ends_with('/') ? "" : "/") + std::string(kProbe));
    bool written = false;
    Status status = CheckRefusesSecondPut(path, written);
    // Without the right to delete, the file stays for a cleanup.
    if (written) client_->Send({"DELETE", path});
    return status;
  }

  Status CheckAndTouch(const std::string& /*directory*/, const std::string& path) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    bool written = false;
    return IsKnownToRefuse() ? Replace(path, {}, false) : CheckRefusesSecondPut(path, written);
  }

 private:
  bool IsKnownToRefuse() const { return PerProcess<ConditionalBuckets>().Contains(client_->url()); }

  /// Sets `written` if an empty object may lie at `path` afterwards.
  Status CheckRefusesSecondPut(const std::string& path, bool& written) const {
    // The third is for a cleanup that came between the first two.
    constexpr int kPuts = 3;
    Reply reply;
    for (int put = 0; put < kPuts && (put == 0 || reply.ok()); ++put) {
      reply = client_->Send(PutIfAbsent(path, {}));
      written = written || reply.ok() || reply.doubtful || reply.meaning == Meaning::kTaken;
    }
    if (reply.ok() || reply.status == kNotImplemented) {
      return Status::NotImplemented(
          "the server of ", client_->url(), reply.ok() ? " ignores" : " does not implement", " ",
          dialect().features().if_absent_header,
          ", so writers could overwrite each other's commits. Pennon writes tables "
          "only to a server that has conditional writes, through no proxy that drops the header");
    }
    if (reply.meaning != Meaning::kTaken) return client_->Failure("write", path, reply);
    PerProcess<ConditionalBuckets>().Add(client_->url());
    return Status::OK();
  }

  Request PutIfAbsent(const std::string& path, Bytes bytes) const {
    const Dialect::Features features = dialect().features();
    Headers headers = features.object_headers;
    headers[arrow::internal::AsciiToLower(features.if_absent_header)] = features.if_absent_value;
    return {.method = "PUT", .path = path, .headers = std::move(headers), .body = bytes};
  }

  const Dialect& dialect() const { return client_->dialect(); }

  /// Without a key, a request would create or delete the bucket.
  Status CheckTarget(const std::string& path) const {
    if (path.size() < 2) return Status::Invalid(Name(path), " is a bucket, not a file");
    return CheckWritable();
  }

  std::shared_ptr<const Client> client_;
  const std::string refusal_;
};

}  // namespace

std::shared_ptr<Store> MakeObjectStore(std::shared_ptr<const Client> client, std::string refusal) {
  return std::make_shared<ObjectStore>(std::move(client), std::move(refusal));
}

}  // namespace pennon::io
