// Digests and random bytes, from OpenSSL's libcrypto. A digest is raw bytes.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.h"

struct evp_md_ctx_st;

namespace pennon {

/// Computes the digests of many messages, and sets the algorithm up only once. Not thread-safe.
class Digester {
 public:
  /// `algorithm` is OpenSSL's name for it, such as "sha256". Fails if the library does not offer
  /// it.
  static Result<Digester> Make(const char* algorithm);

  /// The result is valid until the next call.
  Result<std::string_view> Digest(std::string_view message);

 private:
  Digester();

  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
  std::array<uint8_t, 64> digest_{};
};

Result<std::string> Sha256(std::string_view message);
Result<std::string> HmacSha256(std::string_view key, std::string_view message);

/// Fills `bytes` with values that cannot be predicted, and that a forked process does not share.
Status FillRandom(MutableBytes bytes);

}  // namespace pennon
