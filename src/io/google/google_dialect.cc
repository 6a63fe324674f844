#include "io/google/google_dialect.h"

#include "io/object/object_store.h"
#include "io/object/tokens.h"
#include "io/object/wire.h"
#include "io/remote/object_uri.h"
#include "io/s3/listing.h"
#include "io/s3/multipart_upload.h"

namespace pennon::io::google {
namespace {

constexpr std::string_view kPrefix = "google_";
constexpr auto kToken = "storage_token";

/// A token, or else what tells Google's library whose token to fetch.
StorageOptions ReadCredentials(OptionReader& reader) {
  return reader.FromOneSource({{kToken, "bearer_token"},
                               {"service_account", "service_account_path"},
                               {"service_account_key"},
                               {"application_credentials"}},
                              "service_account_key");
}

class GoogleDialect final : public Dialect {
 public:
  /// Without `credentials`, its requests are anonymous.
  GoogleDialect(ServerUrl server, std::string bucket, std::optional<StorageOptions> credentials)
      : server_(std::move(server)),
        bucket_(std::move(bucket)),
        credentials_(std::move(credentials)) {}

  // Here, If-None-Match is a condition only for reads.
  Features features() const override {
    return {.if_absent_header = "x-goog-if-generation-match", .if_absent_value = "0"};
  }

  ServerUrl Address(const Demands& /*demands*/) const override {
    return {server_.scheme, server_.host, server_.path + "/" + bucket_};
  }

  Result<Grant> Authorize(Outgoing& out) const override {
    if (!credentials_) return Grant();
    StorageOptions credentials = *credentials_;
    if (out.renewed) {
      OptionReader reader(*out.renewed, {kPrefix});
      credentials = ReadCredentials(reader);
      ARROW_RETURN_NOT_OK(reader.CheckRenewed(*credentials_, credentials));
    }
    if (credentials.contains(kToken)) return Bear(credentials[kToken], out);
    return BearFetched({"google", std::move(credentials)}, out);
  }

  void Interpret(const Request& /*request*/, Reply& reply, Demands& /*demands*/) const override {
    if (reply.code == "NoSuchKey") reply.meaning = Meaning::kMissing;
    if (reply.status == 401) reply.meaning = Meaning::kExpired;
    if (reply.status == 409) reply.meaning = Meaning::kRaced;
    if (reply.status == 412) reply.meaning = Meaning::kTaken;
  }

  Result<Listing> List(const Client& client, const ListRequest& request) const override {
    return s3::ListObjects(client, request);
  }

  std::unique_ptr<Upload> NewUpload(std::shared_ptr<const Client> client, std::string path,
                                    Ownership ownership) const override {
    const auto copy_header = [bucket = bucket_](const CopySource& source) {
      return Headers{{"x-goog-copy-source", EscapePath(bucket + source.path)}};
    };
    return s3::NewMultipartUpload(std::move(client), std::move(path), ownership, copy_header);
  }

  Status AbortUploads(const Client& client, const std::string& start) const override {
    return s3::AbortMultipartUploads(client, start, false);
  }

 private:
  const ServerUrl server_;
  const std::string bucket_;
  const std::optional<StorageOptions> credentials_;
};

}  // namespace

Result<Location> LocateGoogle(const std::string& uri, const StorageOptions& options,
                              std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed, ParseObjectUri(uri));
  if (!IsPlainName(parsed.authority)) {
    return Status::Invalid("the ", parsed.scheme,
                           ":// URI does not name a bucket, which takes letters, digits and ._-");
  }
  OptionReader reader(options, {kPrefix});
  ServerUrl server =
      reader.Endpoint({"base_url"}).value_or(ServerUrl{"https", "storage.googleapis.com"});
  // Passing over it would send the data to Google itself.
  if (options.contains("endpoint") && !reader.Given({"base_url"})) {
    reader.Refuse("endpoint", "does not apply to gs://; name the server with google_base_url");
  }
  std::optional credentials = ReadCredentials(reader);
  if (reader.Boolean({"skip_signature"}, false)) credentials.reset();
  const Connection connection = Connection::Read(reader);
  ARROW_RETURN_NOT_OK(reader.Finish(parsed.scheme));
  auto dialect =
      std::make_shared<GoogleDialect>(std::move(server), parsed.authority, std::move(credentials));
  return Location{
      MakeObjectStore(std::make_shared<Client>(parsed.scheme + "://" + parsed.authority,
                                               std::move(dialect), connection, std::move(traffic))),
      std::move(parsed.path)};
}

}  // namespace pennon::io::google
