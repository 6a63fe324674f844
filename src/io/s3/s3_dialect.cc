#include "io/s3/s3_dialect.h"

#include <arrow/util/base64.h>

#include "base/crypto.h"
#include "io/object/object_store.h"
#include "io/object/wire.h"
#include "io/object/xml.h"
#include "io/remote/object_uri.h"
#include "io/s3/aws_sdk.h"
#include "io/s3/listing.h"
#include "io/s3/multipart_upload.h"
#include "io/s3/signature.h"

namespace pennon::io::s3 {
namespace {

constexpr std::string_view kDynamoRefusal =
    "Pennon reads s3+ddb:// but does not write to it: its writers agree through DynamoDB, and a "
    "commit that went past them could be overwritten";

Result<std::string> ContentMd5(Bytes body) {
  ARROW_ASSIGN_OR_RAISE(Digester digester, Digester::Make("md5"));
  ARROW_ASSIGN_OR_RAISE(const std::string_view digest, digester.Digest(AsText(body)));
  return arrow::util::base64_encode(digest);
}

bool SaysExpired(const Request& request, const Reply& reply) {
  // The reply to a HEAD has no body to name its error in.
  return reply.code == "ExpiredToken" || reply.code == "TokenRefreshRequired" ||
         (request.method == "HEAD" && reply.status == 400);
}

/// The bucket's region, if the request may have failed for naming another. Else empty.
std::string RegionIn(const Reply& reply) {
  if (reply.status != 301 && reply.status != 307 && reply.status != 400) return "";
  std::string region(reply.header("x-amz-bucket-region"));
  if (region.empty()) region = TextOf(reply.body, "Region");
  return IsPlainName(region) ? region : "";
}

/// So answers a bucket whose Object Lock has a default retention.
bool DemandsChecksums(const Reply& reply) {
  return reply.status == 400 &&
         (reply.code == "MissingContentMD5" ||
          TextOf(reply.body, "Message").find("Content-MD5") != std::string::npos);
}

class S3Dialect final : public Dialect {
 public:
  S3Dialect(std::string bucket, Settings settings)
      : bucket_(std::move(bucket)), settings_(std::move(settings)) {}

  Features features() const override {
    const bool is_r2 = settings_.endpoint && settings_.endpoint->host.find(
                                                 "r2.cloudflarestorage.com") != std::string::npos;
    return {.object_headers = settings_.encryption, .equal_parts = is_r2};
  }

  ServerUrl Address(const Demands& demands) const override {
    const std::string& region = RegionFor(demands);
    const std::string domain = region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com";
    ServerUrl address = settings_.endpoint.value_or(ServerUrl{"https", "s3." + region + domain});
    if (!settings_.virtual_hosted) {
      address.path += "/" + bucket_;
    } else if (!settings_.endpoint) {
      address.host = bucket_ + "." + address.host;
    }
    return address;
  }

  Result<Grant> Authorize(Outgoing& out) const override {
    Headers& headers = out.http.headers;
    if (settings_.requester_pays) headers["x-amz-request-payer"] = "requester";
    const bool uploads = out.http.method == "PUT" && !headers.contains("x-amz-copy-source");
    if (uploads && (settings_.checksums || out.demands.checksums)) {
      ARROW_ASSIGN_OR_RAISE(headers["content-md5"], ContentMd5(out.http.body));
    }
    if (settings_.anonymous) return Grant();
    ARROW_ASSIGN_OR_RAISE(const auto given, settings_.CredentialsWith(out.renewed));
    ARROW_ASSIGN_OR_RAISE(const Credentials keys, given ? *given : AmbientCredentials());
    ARROW_RETURN_NOT_OK(
        Sign(out.http, out.path, out.query, keys, RegionFor(out.demands), settings_.sign_payload));
    const std::string& signed_by = headers["authorization"];
    Grant grant{.secrets = {keys.token, keys.secret, signed_by.substr(signed_by.rfind('=') + 1)}};
    // A shorter key is a placeholder, and masking it would garble the message.
    constexpr size_t kShortestKey = 8;
    if (keys.key.size() >= kShortestKey) grant.secrets.push_back(keys.key);
    if (settings_.credentials || keys.token.empty()) return grant;
    grant.renew = [keys] {
      ReportExpired(keys);
      return true;
    };
    return grant;
  }

  void Interpret(const Request& request, Reply& reply, Demands& demands) const override {
    if (reply.code == "NoSuchKey") reply.meaning = Meaning::kMissing;
    if (reply.code == "RequestTimeout") reply.meaning = Meaning::kPassing;
    if (reply.status == 409) reply.meaning = Meaning::kRaced;
    if (reply.status == 412) reply.meaning = Meaning::kTaken;
    const std::string region = RegionIn(reply);
    if (!region.empty() && region != RegionFor(demands)) {
      demands.region = region;
    } else if (SaysExpired(request, reply)) {
      reply.meaning = Meaning::kExpired;
    }
    demands.checksums |= DemandsChecksums(reply);
  }

  Result<Listing> List(const Client& client, const ListRequest& request) const override {
    return ListObjects(client, request);
  }

  std::unique_ptr<Upload> NewUpload(std::shared_ptr<const Client> client, std::string path,
                                    Ownership ownership) const override {
    const auto copy_header = [](const CopySource& source) {
      const std::string& bucket = static_cast<const S3Dialect&>(source.client->dialect()).bucket_;
      return Headers{{"x-amz-copy-source", EscapePath("/" + bucket + source.path)}};
    };
    return NewMultipartUpload(std::move(client), std::move(path), ownership, copy_header);
  }

  bool CopiesRangesFrom(const Dialect& source) const override {
    const auto* twin = dynamic_cast<const S3Dialect*>(&source);
    if (twin == nullptr) return false;
    const Settings& other = twin->settings_;
    return settings_.endpoint == other.endpoint && settings_.credentials == other.credentials &&
           settings_.anonymous == other.anonymous &&
           settings_.requester_pays == other.requester_pays;
  }

  bool DeleteAtOnce(const Client& client, std::span<const std::string> paths) const override {
    std::string body = "<Delete><Quiet>true</Quiet>";
    for (const std::string& path : paths) {
      const std::optional<std::string> key = EscapeXml(std::string_view(path).substr(1));
      if (!key) return false;
      body += "<Object><Key>" + *key + "</Key></Object>";
    }
    body += "</Delete>";
    const Result<std::string> digest = ContentMd5(AsBytes(body));
    if (!digest.ok()) return false;
    // Once is enough: a reply that names an error counts as a failure, and single deletes follow.
    const Reply reply =
        client.Send({.method = "POST",
                     .query = {{"delete", ""}},
                     .headers = {{"content-md5", *digest}, {"content-type", "application/xml"}},
                     .body = AsBytes(body),
                     .once = true});
    return reply.ok() && reply.body.find("<DeleteResult") != std::string::npos;
  }

  Status AbortUploads(const Client& client, const std::string& start) const override {
    return AbortMultipartUploads(client, start, settings_.endpoint.has_value());
  }

 private:
  const std::string& RegionFor(const Demands& demands) const {
    return demands.region.empty() ? settings_.region : demands.region;
  }

  const std::string bucket_;
  const Settings settings_;
};

}  // namespace

std::shared_ptr<Client> Connect(const std::string& scheme, const std::string& bucket,
                                const Settings& settings, std::shared_ptr<Traffic> traffic) {
  return std::make_shared<Client>(scheme + "://" + bucket,
                                  std::make_shared<S3Dialect>(bucket, settings),
                                  settings.connection, std::move(traffic));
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
  ARROW_ASSIGN_OR_RAISE(const Settings settings, Settings::Read(options));
  return Location{MakeObjectStore(Connect(parsed.scheme, bucket, settings, std::move(traffic)),
                                  dynamo ? std::string(kDynamoRefusal) : ""),
                  std::move(parsed.path)};
}

}  // namespace pennon::io::s3
