#include "io/s3/client.h"

#include <charconv>
#include <mutex>
#include <thread>

#include <arrow/util/uri.h>

#include "base/random.h"
#include "io/remote/object_uri.h"
#include "io/remote/per_process.h"
#include "io/s3/aws_sdk.h"
#include "io/s3/signature.h"
#include "io/s3/xml.h"

namespace pennon::io::s3 {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

/// For a server that has never been reached, or that others have already waited for in vain.
constexpr int kImpatientRetries = 2;

/// What requests have shown about a bucket.
struct Knowledge {
  std::string region;
  bool reachable = false;
};

class Knowns {
 public:
  Knowledge Find(const std::string& url) {
    const std::lock_guard lock(mutex_);
    return by_url_[url];
  }
  void Set(const std::string& url, Knowledge knowledge) {
    const std::lock_guard lock(mutex_);
    by_url_[url] = std::move(knowledge);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Knowledge> by_url_;
};

bool MayHaveActed(const Request& request, const Reply& reply) {
  if (reply.delivery != Delivery::kAnswered) return reply.delivery == Delivery::kBroken;
  // A conflict is with another write that is under way, which may be a copy of this very request.
  return reply.status >= 500 || (request.once && reply.status == 409);
}

bool MayPass(const Reply& reply) {
  if (reply.delivery != Delivery::kAnswered) return reply.delivery != Delivery::kRefused;
  return (reply.status >= 500 && reply.status != 501 && reply.status != 507) ||
         reply.status == 408 || reply.status == 409 || reply.status == 429 ||
         reply.code == "RequestTimeout" || reply.renewable;
}

bool SaysExpired(const Request& request, const Reply& reply) {
  // The reply to a HEAD has no body to name its error in.
  return reply.code == "ExpiredToken" || reply.code == "TokenRefreshRequired" ||
         (request.method == "HEAD" && reply.status == 400);
}

/// The bucket's region, if the request may have failed for naming another. Else empty.
std::string RegionIn(const Reply& reply) {
  if (reply.delivery != Delivery::kAnswered) return "";
  if (reply.status != 301 && reply.status != 307 && reply.status != 400) return "";
  std::string region(reply.header("x-amz-bucket-region"));
  if (region.empty()) region = TextOf(reply.body, "Region");
  return IsPlainName(region) ? region : "";
}

/// What a server must not be quoted on, if it repeats a part of the request.
std::vector<std::string> SecretsOf(const Credentials& credentials, const HttpRequest& request) {
  std::vector<std::string> secrets = {credentials.token, credentials.secret};
  // A shorter one is a placeholder, and masking it would garble the message.
  constexpr size_t kShortestKey = 8;
  if (credentials.key.size() >= kShortestKey) secrets.push_back(credentials.key);
  if (const auto found = request.headers.find("authorization"); found != request.headers.end()) {
    secrets.push_back(found->second.substr(found->second.rfind('=') + 1));
  }
  return secrets;
}

milliseconds BackOff(int retry) {
  const int64_t longest = std::min<int64_t>(int64_t{50} << std::min(retry, 10), 10'000);
  return milliseconds(longest / 2 + RandomNumber() % (longest / 2));
}

}  // namespace

std::optional<int64_t> ParseCount(std::string_view text) {
  int64_t count = -1;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 0) {
    return std::nullopt;
  }
  return count;
}

Client::Client(std::string scheme, std::string bucket, Settings settings,
               std::shared_ptr<Traffic> traffic)
    : scheme_(std::move(scheme)),
      bucket_(std::move(bucket)),
      settings_(std::move(settings)),
      traffic_(std::move(traffic)) {}

Client Client::Renewing(std::function<Result<StorageOptions>()> current) const {
  Settings settings = settings_;
  settings.renewed = std::move(current);
  return {scheme_, bucket_, std::move(settings), traffic_};
}

std::string Client::Name(const std::string& path) const {
  return scheme_ + "://" + bucket_ + QuotePath(path);
}

bool Client::CanCopyFrom(const Client& source) const {
  const Settings& other = source.settings_;
  return settings_.endpoint == other.endpoint && settings_.credentials == other.credentials &&
         settings_.anonymous == other.anonymous && settings_.requester_pays == other.requester_pays;
}

ServerUrl Client::Address(const std::string& region) const {
  const std::string domain = region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com";
  ServerUrl address = settings_.endpoint.value_or(ServerUrl{"https", "s3." + region + domain});
  if (!settings_.virtual_hosted) {
    address.path += "/" + bucket_;
  } else if (!settings_.endpoint) {
    address.host = bucket_ + "." + address.host;
  }
  return address;
}

Reply Client::SendOnce(const Request& request, const std::string& region) const {
  ServerUrl url = Address(region);
  url.path += EscapePath(request.path);
  if (url.path.empty()) url.path = "/";
  std::string query;
  for (const auto& [key, value] : request.query) {
    query += (query.empty() ? "" : "&") + key + "=" + arrow::util::UriEscape(value);
  }
  HttpRequest http{request.method,  url.ToString() + (query.empty() ? "" : "?") + query,
                   request.headers, request.body,
                   request.into,    request.once,
                   request.slow};
  // Opening and finishing an upload can be repeated, but not without our knowing.
  if (request.method == "POST") http.once = true;
  http.headers["host"] = url.host;
  if (settings_.requester_pays) http.headers["x-amz-request-payer"] = "requester";
  Credentials credentials;
  if (!settings_.anonymous) {
    const auto given = settings_.CurrentCredentials();
    if (!given.ok()) return {{Delivery::kRefused, given.status().message()}};
    const Status found = (*given ? **given : AmbientCredentials()).Value(&credentials);
    if (!found.ok()) return {{Delivery::kRefused, found.message()}};
    const Status signing = Sign(http, url.path, query, credentials, region, settings_.sign_payload);
    if (!signing.ok()) return {{Delivery::kRefused, signing.message()}};
  }

  Reply reply{Exchange(settings_.transport, http)};
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (reads) {
    ++traffic_->reads;
    traffic_->bytes_read += reply.received;
  }
  if (reply.delivery != Delivery::kAnswered) return reply;
  // A copy or a completion can fail after its status has gone out.
  if (!reads && reply.ok() && !Elements(reply.body, "Error").empty()) reply.status = 500;
  if (reply.ok()) {
    if (request.method == "PUT") traffic_->bytes_written += std::ssize(request.body);
    return reply;
  }
  // Only these two parts are quoted: the rest can repeat the request's headers.
  reply.code = TextOf(reply.body, "Code");
  if (!settings_.credentials && !credentials.token.empty() && SaysExpired(request, reply)) {
    ReportExpired(credentials);
    reply.renewable = true;
  }
  reply.failure = "HTTP " + std::to_string(reply.status);
  for (const std::string& part : {reply.code, TextOf(reply.body, "Message")}) {
    if (part.empty()) continue;
    reply.failure += ", " + Redact(part, SecretsOf(credentials, http)).substr(0, 500);
  }
  return reply;
}

Reply Client::Send(const Request& request) const {
  const Clock::time_point deadline = Clock::now() + settings_.retry_timeout;
  const std::string identity = Address(settings_.region).ToString();
  Knowns& knowns = PerProcess<Knowns>();
  Knowledge known = knowns.Find(identity);
  if (known.region.empty()) known.region = settings_.region;
  bool doubtful = false;
  bool redirected = false;
  for (int retry = 0;; ++retry) {
    Reply reply = SendOnce(request, known.region);
    if (const std::string region = RegionIn(reply);
        !region.empty() && region != known.region && !std::exchange(redirected, true)) {
      known.region = region;
      reply = SendOnce(request, known.region);
    }
    doubtful = doubtful || MayHaveActed(request, reply);
    reply.doubtful = doubtful;
    const bool unreached = reply.delivery == Delivery::kNotSent;
    known.reachable = known.reachable || !unreached;

    int retries = settings_.max_retries;
    if (unreached && !known.reachable) retries = std::min(retries, kImpatientRetries);
    if (reply.delivery == Delivery::kBroken && reply.status != 0 && request.method == "GET") {
      retries = settings_.max_download_retries;
    }
    const milliseconds pause = MayPass(reply) ? BackOff(retry) : milliseconds(0);
    if (!MayPass(reply) || (request.once && doubtful) || retry >= retries ||
        Clock::now() + pause > deadline) {
      if (reply.delivery != Delivery::kRefused) knowns.Set(identity, {known.region, !unreached});
      if (!reply.ok()) {
        reply.failure += " (" + Address(known.region).ToString() +
                         (retry > 0 ? ", " + std::to_string(retry + 1) + " attempts)" : ")");
      }
      return reply;
    }
    std::this_thread::sleep_for(pause);
  }
}

Status Client::Failure(std::string_view action, const std::string& path, const Reply& reply) const {
  if (reply.code == "NoSuchKey") return NotFound(Name(path));
  return Status::IOError("cannot ", action, " ", Name(path), ": ", reply.failure);
}

Result<Reply> Client::Call(std::string_view action, const Request& request) const {
  Reply reply = Send(request);
  if (!reply.ok()) return Failure(action, request.path, reply);
  return reply;
}

}  // namespace pennon::io::s3
