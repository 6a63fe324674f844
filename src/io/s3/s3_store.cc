#include "io/s3/s3_store.h"

#include <mutex>
#include <set>

#include "io/local_store.h"
#include "io/remote/object_uri.h"
#include "io/remote/per_process.h"
#include "io/remote/traits.h"
#include "io/s3/aws_sdk.h"
#include "io/s3/metadata.h"
#include "io/s3/object_reader.h"
#include "io/s3/object_writer.h"

namespace pennon::io::s3 {
namespace {

constexpr std::string_view kDynamoRefusal =
    "Pennon reads s3+ddb:// but does not write to it: its writers agree through DynamoDB, and a "
    "commit that went past them could be overwritten";

constexpr int64_t kFirstNames = 256;
constexpr int kPreconditionFailed = 412;
constexpr int kNotImplemented = 501;

/// The URLs of the buckets that were seen to honour `If-None-Match`.
class ConditionalBuckets {
 public:
  bool Contains(const std::string& url) {
    const std::lock_guard lock(mutex_);
    return urls_.contains(url);
  }
  void Add(const std::string& url) {
    const std::lock_guard lock(mutex_);
    urls_.insert(url);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> urls_;
};

Result<std::vector<Entry>> EntriesOf(Result<Listing> listing) {
  ARROW_RETURN_NOT_OK(listing);
  std::vector<Entry> entries;
  for (TreeEntry& file : listing->files) entries.push_back({std::move(file.path), false});
  for (std::string& name : listing->directories) entries.push_back({std::move(name), true});
  return entries;
}

class S3Store final : public Store {
 public:
  S3Store(std::shared_ptr<const Client> client, bool writable)
      : client_(std::move(client)), writable_(writable) {}

  std::string Name(const std::string& path) const override { return client_->Name(path); }
  Traits traits() const override { return kRemoteTraits; }
  Status CheckWritable() const override {
    return writable_ ? Status::OK() : Status::NotImplemented(kDynamoRefusal);
  }
  void RenewFrom(const std::function<Result<StorageOptions>()>& current) override {
    client_ = std::make_shared<Client>(client_->Renewing(current));
  }

  Result<std::shared_ptr<ReadableFile>> Open(const std::string& path,
                                             std::optional<int64_t> size) override {
    return ObjectReader::Open(client_, path, size);
  }

  Result<FileStatus> Stat(const std::string& path) override { return StatObject(*client_, path); }

  Result<std::vector<Entry>> List(const std::string& directory) override {
    return EntriesOf(ListObjects(*client_, directory, false));
  }

  Result<std::vector<Entry>> ListFirst(const std::string& directory) override {
    return EntriesOf(ListObjects(*client_, directory, false, kFirstNames));
  }

  Result<std::vector<TreeEntry>> ListStartingWith(const std::string& directory,
                                                  const std::string& start) override {
    ARROW_ASSIGN_OR_RAISE(Listing listing, ListObjects(*client_, directory, true, {}, start));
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
    return Upload(client_, path, Ownership::kShared).PutWhole(bytes);
  }

  Result<bool> CreateIfAbsent(const std::string& path, Bytes bytes) override {
    ARROW_RETURN_NOT_OK(CheckTarget(path));
    Request request = PutIfAbsent(path, bytes);
    request.once = true;
    const Reply reply = client_->Send(request);
    if (reply.ok()) return true;
    if (reply.status == kPreconditionFailed && !reply.doubtful) return false;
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

  Status AbortUploads(const std::string& start) override {
    ARROW_RETURN_NOT_OK(CheckWritable());
    ARROW_ASSIGN_OR_RAISE(const auto uploads, ListUploads(*client_, start));
    Status status;
    for (const auto& [path, id] : uploads) {
      const Reply reply = client_->Send({"DELETE", path, {{"uploadId", id}}});
      if (reply.ok() || reply.code == "NoSuchUpload") continue;
      status &= client_->Failure("abort the upload of", path, reply);
    }
    return status;
  }

  Status CheckConditionalPut(const Location& directory) const {
    ARROW_RETURN_NOT_OK(CheckWritable());
    const std::string url = client_->Address(client_->settings().region).ToString();
    auto& known = PerProcess<ConditionalBuckets>();
    if (known.Contains(url)) return Status::OK();

    // The second PUT must be refused. The third is for a cleanup that came between the two.
    constexpr int kPuts = 3;
    const std::string path = TemporaryName((directory / "probe").path);
    Reply reply;
    bool written = false;
    for (int put = 0; put < kPuts && (put == 0 || reply.ok()); ++put) {
      reply = client_->Send(PutIfAbsent(path, {}));
      written = written || reply.ok() || reply.doubtful || reply.status == kPreconditionFailed;
    }
    // Without the right to delete, the file stays for a cleanup.
    if (written) client_->Send({"DELETE", path});

    if (reply.ok() || reply.status == kNotImplemented) {
      return Status::NotImplemented(
          "the server of ", url, reply.ok() ? " ignores" : " does not implement",
          " If-None-Match, so writers could overwrite each other's commits. Pennon writes tables "
          "only to a server that has conditional writes, through no proxy that drops the header");
    }
    if (reply.status != kPreconditionFailed) {
      return client_->Failure("write", path, reply);
    }
    known.Add(url);
    return Status::OK();
  }

 private:
  Request PutIfAbsent(const std::string& path, Bytes bytes) const {
    Headers headers = client_->settings().encryption;
    headers.emplace("if-none-match", "*");
    return {.method = "PUT", .path = path, .headers = std::move(headers), .body = bytes};
  }

  /// Without a key, a request would create or delete the bucket.
  Status CheckTarget(const std::string& path) const {
    if (path.size() < 2) return Status::Invalid(Name(path), " is a bucket, not a file");
    return CheckWritable();
  }

  std::shared_ptr<const Client> client_;
  const bool writable_;
};

}  // namespace

Status CheckConditionalPut(const Location& directory) {
  const auto* store = dynamic_cast<const S3Store*>(directory.store.get());
  return store == nullptr ? Status::OK() : store->CheckConditionalPut(directory);
}

Result<Location> LocateS3(const std::string& uri, const StorageOptions& options,
                          std::shared_ptr<Traffic> traffic) {
  const bool dynamo = !uri.substr(2).starts_with("://");
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed,
                        ParseObjectUri(dynamo ? uri.substr(0, uri.find("?ddbTableName=")) : uri));
  const std::string& bucket = parsed.authority;
  // The URI is not quoted: credentials may stand in place of the bucket, or after `ddbTableName`.
  if (!IsPlainName(bucket)) {
    return Status::Invalid("the ", parsed.scheme,
                           ":// URI does not name a bucket, which takes letters, digits and ._-");
  }
  if (bucket.ends_with("--x-s3")) {
    return Status::NotImplemented(bucket, " is an S3 Express bucket, which is not supported");
  }
  if (!HasHttp()) {
    ARROW_ASSIGN_OR_RAISE(ArrowMount mount, MountThroughArrow(parsed.scheme, bucket, options));
    if (dynamo) mount.refusal = kDynamoRefusal;
    return Location{MakeArrowStore(std::move(mount), std::move(traffic)), std::move(parsed.path)};
  }
  ARROW_ASSIGN_OR_RAISE(Settings settings, Settings::Read(options));
  auto client =
      std::make_shared<Client>(parsed.scheme, bucket, std::move(settings), std::move(traffic));
  return Location{std::make_shared<S3Store>(std::move(client), !dynamo), std::move(parsed.path)};
}

}  // namespace pennon::io::s3
