#include "io/object/tokens.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/fork_safe_mutex.h"
#include "io/object/wire.h"
#include "io/remote/per_process.h"

namespace pennon {
namespace {

struct SharedSource {
  ForkSafeMutex mutex;
  TokenSource source;
};

/// Never destroyed, since a thread may send a request while the process exits.
SharedSource& TheSource() {
  static auto* const shared = new SharedSource;
  return *shared;
}

}  // namespace

void SetTokenSource(TokenSource source) {
  const std::lock_guard lock(TheSource().mutex);
  TheSource().source.swap(source);
}

namespace io {
namespace {

constexpr auto kRenewAhead = std::chrono::minutes(5);
/// The least time between two fetches for one identity, unless its token has expired.
constexpr auto kFetchPause = std::chrono::seconds(10);

WallTime WallNow() { return std::chrono::system_clock::now(); }

Result<Token> FetchToken(const TokenRequest& wanted) {
  std::unique_lock lock(TheSource().mutex);
  const TokenSource source = TheSource().source;
  lock.unlock();
  if (!source) {
    return Status::IOError("there is no token for ", wanted.store,
                           ". Give one in storage_options, or call SetTokenSource");
  }
  ARROW_ASSIGN_OR_RAISE(Token token, source(wanted));
  if (token.text.empty() || std::ranges::any_of(token.text, [](char c) { return c <= ' '; })) {
    return Status::IOError("the token for ", wanted.store, " is malformed");
  }
  return token;
}

/// No lock is held while the source runs, since that may wait for a thread that needs a token.
class TokenCache {
 public:
  Result<std::string> Get(const TokenRequest& wanted) {
    std::unique_lock lock(mutex_);
    Held& held = held_[{wanted.store, wanted.identity}];
    if (WallNow() < held.renew_at) return held.token.text;
    held.renew_at = std::min(WallNow() + kFetchPause, held.token.expires);
    lock.unlock();
    Result<Token> fresh = FetchToken(wanted);
    lock.lock();
    if (fresh.ok()) {
      held.token = *std::move(fresh);
      const auto life = held.token.expires - WallNow();
      held.renew_at = held.token.expires - std::min<WallTime::duration>(life / 2, kRenewAhead);
    } else if (WallNow() >= held.token.expires) {
      return fresh.status();
    }
    return held.token.text;
  }

  /// Whether a later `Get` may give another token than this refused one.
  bool Discard(const TokenRequest& wanted, const std::string& refused) {
    const std::lock_guard lock(mutex_);
    Held& held = held_[{wanted.store, wanted.identity}];
    if (held.token.text != refused) return true;
    if (WallNow() < held.discarded + kFetchPause) return false;
    held = {.discarded = WallNow()};
    return true;
  }

 private:
  struct Held {
    Token token;
    WallTime renew_at;
    WallTime discarded;
  };

  std::mutex mutex_;
  std::map<std::pair<std::string, StorageOptions>, Held> held_;
};

}  // namespace

Grant Bear(const std::string& token, Outgoing& outgoing) {
  outgoing.http.headers["authorization"] = "Bearer " + token;
  return {.secrets = {token}};
}

Result<Grant> BearFetched(const TokenRequest& wanted, Outgoing& outgoing) {
  ARROW_ASSIGN_OR_RAISE(const std::string token, PerProcess<TokenCache>().Get(wanted));
  Grant grant = Bear(token, outgoing);
  grant.renew = [wanted, token] { return PerProcess<TokenCache>().Discard(wanted, token); };
  return grant;
}

}  // namespace io
}  // namespace pennon
