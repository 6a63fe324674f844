#include "io/object/client.h"

#include <mutex>
#include <thread>
#include <utility>

#include <arrow/util/uri.h>

#include "base/random.h"
#include "io/object/wire.h"
#include "io/object/xml.h"
#include "io/remote/object_uri.h"
#include "io/remote/per_process.h"

namespace pennon::io {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

/// For a server that has never been reached, or that others have already waited for in vain.
constexpr int kImpatientRetries = 2;

/// What requests have shown about a bucket.
struct Knowledge {
  Demands demands;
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
    knowledge.demands.checksums |= by_url_[url].demands.checksums;
    by_url_[url] = std::move(knowledge);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Knowledge> by_url_;
};

Meaning MeaningOfStatus(int status) {
  const bool passes =
      (status >= 500 && status != 501 && status != 507) || status == 408 || status == 429;
  return passes ? Meaning::kPassing : Meaning::kOther;
}

bool MayHaveActed(const Request& request, const Reply& reply) {
  if (reply.delivery != Delivery::kAnswered) return reply.delivery == Delivery::kBroken;
  return reply.status >= 500 || (request.once && reply.meaning == Meaning::kRaced);
}

bool MayPass(const Reply& reply) {
  if (reply.delivery != Delivery::kAnswered) return reply.delivery != Delivery::kRefused;
  return reply.meaning == Meaning::kPassing || reply.meaning == Meaning::kRaced;
}

milliseconds BackOff(int retry) {
  const int64_t longest = std::min<int64_t>(int64_t{50} << std::min(retry, 10), 10'000);
  return milliseconds(longest / 2 + RandomNumber() % (longest / 2));
}

Reply Unsent(const Status& why) { return {{Delivery::kRefused, why.message()}}; }

}  // namespace

Client::Client(std::string top, std::shared_ptr<const Dialect> dialect, Connection connection,
               std::shared_ptr<Traffic> traffic)
    : top_(std::move(top)),
      dialect_(std::move(dialect)),
      connection_(std::move(connection)),
      traffic_(std::move(traffic)) {}

Client Client::Renewing(std::function<Result<StorageOptions>()> current) const {
  Client twin = *this;
  twin.renewed_ = std::move(current);
  return twin;
}

std::string Client::Name(const std::string& path) const { return top_ + QuotePath(path); }

Reply Client::SendOnce(const Request& request, Demands& demands) const {
  ServerUrl url = dialect_->Address(demands);
  // Opening and finishing an upload can be repeated, but not without our knowing.
  const bool once = request.once || request.method == "POST";
  Outgoing out{
      .request = request,
      .http = {request.method, "", request.headers, request.body, request.into, once, request.slow},
      .path = url.path + EscapePath(request.path),
      .demands = demands};
  if (out.path.empty()) out.path = "/";
  for (const auto& [key, value] : request.query) {
    out.query += (out.query.empty() ? "" : "&") + key + "=" + arrow::util::UriEscape(value);
  }
  out.http.headers["host"] = url.host;
  if (renewed_) {
    const Status status = renewed_().Value(&out.renewed);
    if (!status.ok()) return Unsent(status);
  }
  const Result<Grant> grant = dialect_->Authorize(out);
  if (!grant.ok()) return Unsent(grant.status());
  url.path = out.path;
  out.http.url = url.ToString() + (out.query.empty() ? "" : "?") + out.query;

  Reply reply{Exchange(connection_.transport, out.http)};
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
  // Only the code and the message are quoted: the rest can repeat the request's headers.
  reply.code = TextOf(reply.body, "Code");
  reply.meaning = MeaningOfStatus(reply.status);
  dialect_->Interpret(request, reply, demands);
  if (reply.meaning == Meaning::kExpired && grant->renew && grant->renew()) {
    reply.meaning = Meaning::kPassing;
  }
  reply.failure = "HTTP " + std::to_string(reply.status);
  for (const std::string& part : {reply.code, TextOf(reply.body, "Message")}) {
    if (!part.empty()) reply.failure += ", " + Redact(part, grant->secrets).substr(0, 500);
  }
  return reply;
}

Reply Client::Send(const Request& request) const {
  const Clock::time_point deadline = Clock::now() + connection_.retry_timeout;
  const std::string identity = url();
  Knowns& knowns = PerProcess<Knowns>();
  Knowledge known = knowns.Find(identity);
  bool doubtful = false;
  int corrections_left = 2;  // One for each kind of demand.
  for (int retry = 0;; ++retry) {
    Demands met = known.demands;
    Reply reply = SendOnce(request, known.demands);
    while (known.demands != met && corrections_left-- > 0) {
      met = known.demands;
      reply = SendOnce(request, known.demands);
    }
    doubtful = doubtful || MayHaveActed(request, reply);
    reply.doubtful = doubtful;
    const bool unreached = reply.delivery == Delivery::kNotSent;
    known.reachable = known.reachable || !unreached;

    int retries = connection_.max_retries;
    if (unreached && !known.reachable) retries = std::min(retries, kImpatientRetries);
    if (reply.delivery == Delivery::kBroken && reply.status != 0 && request.method == "GET") {
      retries = connection_.max_download_retries;
    }
    const milliseconds pause = MayPass(reply) ? BackOff(retry) : milliseconds(0);
    if (!MayPass(reply) || (request.once && doubtful) || retry >= retries ||
        Clock::now() + pause > deadline) {
      if (reply.delivery != Delivery::kRefused) knowns.Set(identity, {known.demands, !unreached});
      if (!reply.ok()) {
        reply.failure += " (" + dialect_->Address(known.demands).ToString() +
                         (retry > 0 ? ", " + std::to_string(retry + 1) + " attempts)" : ")");
      }
      return reply;
    }
    std::this_thread::sleep_for(pause);
  }
}

std::optional<milliseconds> Client::PauseBefore(int retry, milliseconds waited) const {
  const milliseconds pause = BackOff(retry);
  if (retry >= connection_.max_retries || waited + pause > connection_.retry_timeout) return {};
  return pause;
}

Status Client::Failure(std::string_view action, const std::string& path, const Reply& reply) const {
  if (reply.meaning == Meaning::kMissing) return NotFound(Name(path));
  return Status::IOError("cannot ", action, " ", Name(path), ": ", reply.failure);
}

Result<Reply> Client::Call(std::string_view action, const Request& request) const {
  Reply reply = Send(request);
  if (!reply.ok()) return Failure(action, request.path, reply);
  return reply;
}

Result<FileStatus> Client::Stat(const std::string& path) const {
  if (path.empty()) return NotFound(Name(path));
  const Reply reply = Send({"HEAD", path});
  // Without a body, a missing bucket looks like a missing key.
  if (reply.status == 404) return NotFound(Name(path));
  if (!reply.ok()) return Failure("inspect", path, reply);
  const auto size = ParseCount(reply.header("content-length"));
  const auto modified = ParseHttpTime(reply.header("last-modified"));
  if (!size || !modified) {
    return Status::IOError("cannot inspect ", Name(path), ": the reply has no size or time");
  }
  return FileStatus{*size, *modified};
}

}  // namespace pennon::io
