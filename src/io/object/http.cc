#include "io/object/http.h"

#include <unistd.h>

namespace pennon::io {

// A library that came in a wheel does not know where this system keeps its certificates.
const char* Transport::certificates() const {
  static const char* const of_system = []() -> const char* {
    for (const char* path :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (access(path, R_OK) == 0) return path;
    }
    return nullptr;
  }();
  return ca_file ? ca_file->c_str() : of_system;
}

}  // namespace pennon::io

#ifdef PENNON_CURL

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>

#include <arrow/util/string.h>

#include "base/process.h"
#include "io/remote/per_process.h"

namespace pennon::io {
namespace {

constexpr int kSlowStalls = 15;
/// Far above the longest listing, manifest tail or error.
constexpr size_t kMostBodyBytes = 64 << 20;

/// A handle holds a descriptor for each of its connections, and two of its own.
constexpr int kConnectionsOfAHandle = 2;
constexpr int kDescriptorsOfAHandle = kConnectionsOfAHandle + 2;
constexpr size_t kMostIdleHandles = 64;

/// So many take at most half of the descriptors that the process may have.
int64_t MostHandles() { return std::max<int64_t>(1, OpenFileLimit() / 2 / kDescriptorsOfAHandle); }

/// Handles that are not in use, each with its open connections.
class Handles {
 public:
  /// Waits while too many are in use. Null if the process is ending.
  CURL* Take() {
    const int64_t most = MostHandles();
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return closing_ || busy_ < most; });
    if (closing_) return nullptr;
    CURL* handle = idle_.empty() ? curl_easy_init() : idle_.back();
    if (!idle_.empty()) idle_.pop_back();
    busy_ += handle != nullptr ? 1 : 0;
    return handle;
  }

  void Return(CURL* handle) {
    curl_easy_reset(handle);
    const std::lock_guard lock(mutex_);
    if (idle_.size() < kMostIdleHandles) {
      idle_.push_back(handle);
    } else {
      curl_easy_cleanup(handle);
    }
    --busy_;
    room_.notify_one();
    returned_.notify_all();
  }

  /// Ends other threads' exchanges, since the TLS library is about to free what they use.
  void Close() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    room_.notify_all();
    returned_.wait_for(lock, std::chrono::seconds(3), [&] { return busy_ == 0; });
  }

  bool closing() const { return closing_; }

 private:
  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable returned_;
  std::vector<CURL*> idle_;
  int busy_ = 0;
  std::atomic<bool> closing_ = false;
};

Handles& AllHandles() {
  [[maybe_unused]] static const bool started = [] {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return std::atexit([] { PerProcess<Handles>().Close(); }) == 0;
  }();
  return PerProcess<Handles>();
}

/// The callbacks of one exchange. They return 0 to end it, and let no exception into libcurl.
struct Transfer {
  const HttpRequest& request;
  const Handles& handles;
  HttpReply reply;
  size_t sent = 0;
  std::span<const Target> targets = request.into;
  int64_t filled = 0;  // Of the first target.

  size_t Header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      reply.headers.clear();
      const std::string_view code = line.substr(line.find(' ') + 1);
      std::from_chars(code.begin(), code.end(), reply.status);
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string_view value = line.substr(colon + 1);
      value = value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
      value.remove_prefix(std::min(value.find_first_not_of(" \t"), value.size()));
      reply.headers[arrow::internal::AsciiToLower(line.substr(0, colon))] = value;
    }
    return line.size();
  }

  size_t Body(std::string_view bytes) {
    const size_t size = bytes.size();
    reply.received += std::ssize(bytes);
    if (request.into.empty() || reply.status >= 300) {
      reply.body += bytes;
      return reply.body.size() <= kMostBodyBytes ? size : 0;
    }
    while (!bytes.empty() && !targets.empty()) {
      const int64_t step = std::min<int64_t>(std::ssize(bytes), targets[0].size - filled);
      if (targets[0].data != nullptr) std::memcpy(targets[0].data + filled, bytes.data(), step);
      bytes.remove_prefix(step);
      filled += step;
      if (filled < targets[0].size) break;
      targets = targets.subspan(1);
      filled = 0;
    }
    return bytes.empty() ? size : 0;
  }

  template <size_t (Transfer::*kTake)(std::string_view)>
  static size_t Receive(char* data, size_t /*one*/, size_t size, void* self) {
    try {
      return (static_cast<Transfer*>(self)->*kTake)({data, size});
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static size_t Send(char* to, size_t /*one*/, size_t room, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    const Bytes left = transfer.request.body.subspan(transfer.sent);
    const size_t size = std::min(room, left.size());
    std::copy_n(left.data(), size, reinterpret_cast<uint8_t*>(to));
    transfer.sent += size;
    return size;
  }

  static int Rewind(void* self, curl_off_t offset, int /*origin*/) {
    static_cast<Transfer*>(self)->sent = offset;
    return CURL_SEEKFUNC_OK;
  }

  static int Progress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Transfer*>(self)->handles.closing() ? 1 : 0;
  }
};

void Configure(CURL* curl, const Transport& transport, bool slow) {
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, long{kConnectionsOfAHandle});
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L << 10);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, transport.user_agent.c_str());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, long{transport.connect_timeout.count()});
  if (transport.timeout) {
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, long{transport.timeout->count()});
  } else {
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     long{transport.stall.count() * (slow ? kSlowStalls : 1)});
  }
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, transport.verify ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, transport.verify ? 2L : 0L);
  const char* file = transport.certificates();
  if (file != nullptr) curl_easy_setopt(curl, CURLOPT_CAINFO, file);
  if (transport.ca_folder) curl_easy_setopt(curl, CURLOPT_CAPATH, transport.ca_folder->c_str());
#if CURL_AT_LEAST_VERSION(7, 77, 0)
  if (transport.further_ca) {
    std::ostringstream all;
    all << *transport.further_ca << '\n' << std::ifstream(file != nullptr ? file : "").rdbuf();
    std::string text = all.str();
    curl_blob blob{text.data(), text.size(), CURL_BLOB_COPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO_BLOB, &blob);
  }
#endif
  if (transport.proxy) curl_easy_setopt(curl, CURLOPT_PROXY, transport.proxy->c_str());
  if (transport.proxy_excludes) {
    curl_easy_setopt(curl, CURLOPT_NOPROXY, transport.proxy_excludes->c_str());
  } else if (transport.proxy) {
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  }
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

void Configure(CURL* curl, Transfer& transfer) {
  const HttpRequest& request = transfer.request;
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request.once ? 1L : 0L);
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method == "PUT" || request.method == "POST") {
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, curl_off_t{std::ssize(request.body)});
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, Transfer::Send);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, Transfer::Rewind);
  }
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, Transfer::Receive<&Transfer::Header>);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::Receive<&Transfer::Body>);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Transfer::Progress);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  for (const CURLoption data : {CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_HEADERDATA,
                                CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA}) {
    curl_easy_setopt(curl, data, &transfer);
  }
}

Delivery DeliveryOf(CURL* curl, CURLcode code, const Transfer& transfer) {
  switch (code) {
    case CURLE_OK:
      return Delivery::kAnswered;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return Delivery::kNotSent;
    case CURLE_URL_MALFORMAT:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return Delivery::kRefused;
    case CURLE_OPERATION_TIMEDOUT: {
      double ready_after = 1;
      curl_easy_getinfo(curl, CURLINFO_PRETRANSFER_TIME, &ready_after);
      return ready_after == 0 && transfer.sent == 0 ? Delivery::kNotSent : Delivery::kBroken;
    }
    default:
      return Delivery::kBroken;
  }
}

}  // namespace

bool HasHttp() { return true; }

HttpReply Exchange(const Transport& transport, const HttpRequest& request) {
  Handles& handles = AllHandles();
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : request.headers) {
    // Going on without a header could turn a conditional write into a plain one.
    if (!headers || !curl_slist_append(headers.get(), (name + ": " + value).c_str())) {
      throw std::bad_alloc();
    }
  }
  const auto give_back = [&](CURL* handle) { handles.Return(handle); };
  const std::unique_ptr<CURL, decltype(give_back)> curl(handles.Take(), give_back);
  if (!curl) return {Delivery::kRefused, "the process is ending, or libcurl did not start"};

  Transfer transfer{request, handles};
  Configure(curl.get(), transport, request.slow);
  Configure(curl.get(), transfer);
  // libcurl reads every other variable for proxies in capitals too.
  const char* plain_proxy = std::getenv("HTTP_PROXY");
  if (plain_proxy != nullptr && !transport.proxy && request.url.starts_with("http:") &&
      std::getenv("http_proxy") == nullptr) {
    curl_easy_setopt(curl.get(), CURLOPT_PROXY, plain_proxy);
  }
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
  const CURLcode code = curl_easy_perform(curl.get());
  transfer.reply.delivery = DeliveryOf(curl.get(), code, transfer);
  // libcurl's longer messages can quote a proxy's password.
  if (code != CURLE_OK) {
    transfer.reply.failure =
        code == CURLE_WRITE_ERROR ? "the reply is longer than was asked" : curl_easy_strerror(code);
  }
  return std::move(transfer.reply);
}

}  // namespace pennon::io

#else

namespace pennon::io {

bool HasHttp() { return false; }

HttpReply Exchange(const Transport& /*transport*/, const HttpRequest& /*request*/) {
  return {Delivery::kRefused, "this build has no libcurl"};
}

}  // namespace pennon::io

#endif
