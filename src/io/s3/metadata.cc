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

/// False if the page makes no sense.
bool AddPage(std::string_view page, const std::string& prefix, Listing& listing) {
  const bool encoded = TextOf(page, "EncodingType") == "url";
  const auto relative = [&](std::string key) -> std::optional<std::string> {
    if (encoded) {
      std::ranges::replace(key, '+', ' ');
      key = arrow::util::UriUnescape(key);
    }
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

Result<Listing> ListObjects(const Client& client, const std::string& directory, bool recursive) {
  const std::string prefix = (directory.ends_with('/') ? directory : directory + "/").substr(1);
  Request request{"GET", "", {{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", prefix}}};
  if (!recursive) request.query.emplace("delimiter", "/");
  Listing listing;
  while (true) {
    const Reply reply = client.Send(request);
    if (!reply.ok()) return client.Failure("list", directory, reply);
    const auto page = Elements(reply.body, "ListBucketResult");
    if (page.size() != 1 || !AddPage(page[0], prefix, listing)) break;
    if (TextOf(page[0], "IsTruncated") == "false") return listing;
    const std::string next = TextOf(page[0], "NextContinuationToken");
    if (next.empty() || std::exchange(request.query["continuation-token"], next) == next) break;
  }
  return Status::IOError("cannot list ", client.Name(directory),
                         ": the reply is not an S3 listing. Is the endpoint right?");
}

}  // namespace pennon::io::s3
