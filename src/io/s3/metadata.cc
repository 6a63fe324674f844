#include "io/s3/metadata.h"

#include <algorithm>

#include <arrow/util/uri.h>
#include <arrow/util/value_parsing.h>

#include "io/s3/xml.h"

namespace pennon::io::s3 {
namespace {

using Time = std::chrono::system_clock::time_point;

/// As in `2025-01-20T14:49:07.000Z`.
std::optional<Time> ListedTime(std::string_view text) {
  int64_t nanoseconds = 0;
  if (!arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::NANO,
                                              &nanoseconds)) {
    return std::nullopt;
  }
  return Time(std::chrono::nanoseconds(nanoseconds));
}

/// As in `Mon, 20 Jan 2025 14:49:07 GMT`, whatever the locale.
std::optional<Time> HeaderTime(std::string_view text) {
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != 29) return std::nullopt;
  const size_t month = kMonths.find(text.substr(8, 3));
  if (month == std::string_view::npos) return std::nullopt;
  return ListedTime(std::string(text.substr(12, 4)) + (month / 3 < 9 ? "-0" : "-") +
                    std::to_string(month / 3 + 1) + "-" + std::string(text.substr(5, 2)) + "T" +
                    std::string(text.substr(17, 8)));
}

std::string PrefixOf(const std::string& directory) {
  return (directory.ends_with('/') ? directory : directory + "/").substr(1);
}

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
    const auto modified = ListedTime(TextOf(object, "LastModified"));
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

Result<FileStatus> StatObject(const Client& client, const std::string& path) {
  if (path.empty()) return NotFound(client.Name(path));
  const Reply reply = client.Send({"HEAD", path});
  // Without a body, a missing bucket looks like a missing key.
  if (reply.status == 404) return NotFound(client.Name(path));
  if (!reply.ok()) return client.Failure("inspect", path, reply);
  const auto size = ParseCount(reply.header("content-length"));
  const auto modified = HeaderTime(reply.header("last-modified"));
  if (!size || !modified) {
    return Status::IOError("cannot inspect ", client.Name(path), ": the reply has no size or time");
  }
  return FileStatus{*size, *modified};
}

Result<Listing> ListObjects(const Client& client, const std::string& directory, bool recursive,
                            std::optional<int64_t> enough, const std::string& start) {
  const std::string prefix = PrefixOf(directory);
  Request request{
      "GET", "", {{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", prefix + start}}};
  if (!recursive) request.query.emplace("delimiter", "/");
  if (enough) request.query.emplace("max-keys", std::to_string(*enough));
  Listing listing;
  while (true) {
    const Reply reply = client.Send(request);
    if (!reply.ok()) return client.Failure("list", directory, reply);
    const auto page = Elements(reply.body, "ListBucketResult");
    if (page.size() != 1 || !AddPage(page[0], prefix, listing)) break;
    if (TextOf(page[0], "IsTruncated") == "false") return listing;
    // A page can be short, as after many deletions in a versioned bucket.
    if (enough && std::ssize(listing.files) + std::ssize(listing.directories) >= *enough) {
      return listing;
    }
    const std::string next = TextOf(page[0], "NextContinuationToken");
    if (next.empty() || std::exchange(request.query["continuation-token"], next) == next) break;
  }
  return NotAListing(client, directory);
}

Result<std::vector<OpenUpload>> ListUploads(const Client& client, const std::string& start) {
  const std::string prefix = start.substr(1);
  ARROW_ASSIGN_OR_RAISE(auto uploads, UploadsAmong(client, prefix, start));
  if (!uploads.empty() || prefix.empty() || !client.settings().endpoint) return uploads;
  // MinIO takes a prefix for a whole name, unless it is empty. A server that does not may well keep
  // us from looking outside the directory.
  return UploadsAmong(client, "", start).ValueOr(std::move(uploads));
}

}  // namespace pennon::io::s3
