// One HTTP exchange, through libcurl. Connections are kept for reuse within a process.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "io/store.h"

namespace pennon::io {

/// By name, in lower case.
using Headers = std::map<std::string, std::string, std::less<>>;

struct Transport {
  std::chrono::milliseconds connect_timeout{};
  /// For a whole exchange. Without it, one ends only when it stalls.
  std::optional<std::chrono::milliseconds> timeout;
  std::chrono::seconds stall{60};
  bool verify = true;
  std::optional<std::string> ca_file;
  std::optional<std::string> ca_folder;
  /// A certificate in PEM that is trusted beside those of `ca_file`.
  std::optional<std::string> further_ca;
  std::optional<std::string> proxy;
  std::optional<std::string> proxy_excludes;
  std::string user_agent;

  /// The path of `ca_file`, or else of the system's certificates. Null if there are none.
  const char* certificates() const;
};

struct HttpRequest {
  std::string method;
  std::string url;
  Headers headers;
  Bytes body;
  /// Where the body of a successful reply goes, if not into `HttpReply::body`.
  std::span<const Target> into;
  /// Rules out a second send, which libcurl makes by itself when a reused connection breaks.
  bool once = false;
  /// The server may work for minutes before it replies, so it may stall that much longer.
  bool slow = false;
};

enum class Delivery : uint8_t {
  kAnswered,
  /// No connection was made, so the server did nothing.
  kNotSent,
  /// The server may have acted, and its reply is missing or incomplete.
  kBroken,
  /// Nothing was sent, and trying again is pointless.
  kRefused,
};

struct HttpReply {
  Delivery delivery = Delivery::kAnswered;
  /// Why it was not answered.
  std::string failure;
  /// 0 if no reply began.
  int status = 0;
  Headers headers;
  std::string body;
  /// The size of the body, wherever it went.
  int64_t received = 0;

  bool ok() const { return delivery == Delivery::kAnswered && status >= 200 && status < 300; }
  /// Empty if there is none.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

/// False in a build without libcurl, where every exchange is refused.
bool HasHttp();

HttpReply Exchange(const Transport& transport, const HttpRequest& request);

}  // namespace pennon::io
