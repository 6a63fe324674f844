#include "io/s3/listing.h"

#include <algorithm>
#include <utility>

#include <arrow/util/uri.h>

#include "io/object/wire.h"
#include "io/object/xml.h"

namespace pennon::io::s3 {
namespace {

bool HasEncodedKeys(std::string_view page) { return TextOf(page, "EncodingType") == "url"; }

std::string DecodeKey(std::string key, bool encoded) {
  if (!encoded) return key;
  std::ranges::replace(key, '+', ' ');
  return arrow::util::UriUnescape(key);
}

Status NotAListing(const Client& client, const std::string& directory) {
  return Status::IOError("cannot list ", client.Name(directory),
                         ": the reply is not an S3 listing. Is the endpoint right?");
}

/// False if the page makes no sense.
bool AddPage(std::string_view page, const std::string& prefix, Listing& listing) {
  const bool encoded = HasEncodedKeys(page);
  const auto relative = [&](std::string key) -> std::optional<std::string> {
    key = DecodeKey(std::move(key), encoded);
    if (!key.starts_with(prefix)) return std::nullopt;
    return key.substr(prefix.size());
  };
  for (const std::string_view object : Elements(page, "Contents")) {
    auto name = relative(TextOf(object, "Key"));
    const auto size = ParseCount(TextOf(object, "Size"));
    const auto modified = ParseIsoTime(TextOf(object, "LastModified"));
    if (!name || !size || !modified) return false;
    if (name->empty() || name->ends_with('/')) continue;
    listing.files.push_back({*std::move(name), {*size, *modified}});
  }
  for (const std::string_view group : Elements(page, "CommonPrefixes")) {
    auto name = relative(TextOf(group, "Prefix"));
    if (!name || !name->ends_with('/')) return false;
    name->pop_back();
    if (!name->empty()) listing.directories.push_back(*std::move(name));
  }
  return true;
}

/// Those whose paths begin with `start`, of the uploads that the server gives for `prefix`.
Result<std::vector<OpenUpload>> UploadsAmong(const Client& client, const std::string& prefix,
                                             const std::string& start) {
  Request request{"GET", "", {{"encoding-type", "url"}, {"prefix", prefix}, {"uploads", ""}}};
  const std::string wanted = start.substr(1);
  std::vector<OpenUpload> uploads;
  while (true) {
    const Reply reply = client.Send(request);
    if (!reply.ok()) return client.Failure("list the uploads in", start, reply);
    const auto page = Elements(reply.body, "ListMultipartUploadsResult");
    if (page.size() != 1) break;
    const bool encoded = HasEncodedKeys(page[0]);
    for (const std::string_view upload : Elements(page[0], "Upload")) {
      const std::string key = DecodeKey(TextOf(upload, "Key"), encoded);
      std::string id = TextOf(upload, "UploadId");
      // Without its id, an abort would delete the object.
      if (key.starts_with(wanted) && !id.empty()) uploads.push_back({"/" + key, std::move(id)});
    }
    if (TextOf(page[0], "IsTruncated") != "true") return uploads;
    const auto asked = request.query;
    request.query["key-marker"] = DecodeKey(TextOf(page[0], "NextKeyMarker"), encoded);
    request.query["upload-id-marker"] = TextOf(page[0], "NextUploadIdMarker");
    if (request.query == asked) break;
  }
  return NotAListing(client, start);
}

}  // namespace

Result<Listing> ListObjects(const Client& client, const ListRequest& wanted) {
  const std::string& directory = wanted.directory;
  const std::string prefix = wanted.prefix();
  Request request{
      "GET", "", {{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", prefix + wanted.start}}};
  if (!wanted.recursive) request.query.emplace("delimiter", "/");
  if (wanted.enough) request.query.emplace("max-keys", std::to_string(*wanted.enough));
  Listing listing;
  while (true) {
    const Reply reply = client.Send(request);
    if (!reply.ok()) return client.Failure("list", directory, reply);
    const auto page = Elements(reply.body, "ListBucketResult");
    if (page.size() != 1 || !AddPage(page[0], prefix, listing)) break;
    if (TextOf(page[0], "IsTruncated") == "false" || listing.Satisfies(wanted)) return listing;
    const std::string next = TextOf(page[0], "NextContinuationToken");
    if (next.empty() || std::exchange(request.query["continuation-token"], next) == next) break;
  }
  return NotAListing(client, directory);
}

Result<std::vector<OpenUpload>> ListUploads(const Client& client, const std::string& start,
                                            bool may_be_minio) {
  const std::string prefix = start.substr(1);
  ARROW_ASSIGN_OR_RAISE(auto uploads, UploadsAmong(client, prefix, start));
  if (!uploads.empty() || prefix.empty() || !may_be_minio) return uploads;
  // MinIO takes a prefix for a whole name, unless it is empty. A server that does not may well keep
  // us from looking outside the directory.
  return UploadsAmong(client, "", start).ValueOr(std::move(uploads));
}

}  // namespace pennon::io::s3
