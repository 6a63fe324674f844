#include "base/crypto.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>

namespace pennon {

Digester::Digester() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {}

Result<Digester> Digester::Make(const char* algorithm) {
  static_assert(sizeof digest_ >= EVP_MAX_MD_SIZE);
  Digester digester;
  const EVP_MD* method = EVP_get_digestbyname(algorithm);
  if (method == nullptr || !digester.context_ ||
      EVP_DigestInit_ex(digester.context_.get(), method, nullptr) != 1) {
    return Status::NotImplemented("this system's OpenSSL does not offer ", algorithm);
  }
  return digester;
}

Result<std::string_view> Digester::Digest(std::string_view message) {
  unsigned size = 0;
  // Given no algorithm, the context starts again with the one that it has.
  if (EVP_DigestInit_ex(context_.get(), nullptr, nullptr) != 1 ||
      EVP_DigestUpdate(context_.get(), message.data(), message.size()) != 1 ||
      EVP_DigestFinal_ex(context_.get(), digest_.data(), &size) != 1) {
    return Status::UnknownError("OpenSSL could not compute a digest");
  }
  return AsText({digest_.data(), size});
}

Result<std::string> Sha256(std::string_view message) {
  ARROW_ASSIGN_OR_RAISE(Digester digester, Digester::Make("sha256"));
  ARROW_ASSIGN_OR_RAISE(const std::string_view digest, digester.Digest(message));
  return std::string(digest);
}

Result<std::string> HmacSha256(std::string_view key, std::string_view message) {
  std::array<uint8_t, EVP_MAX_MD_SIZE> code{};
  unsigned size = 0;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), AsBytes(message).data(),
           message.size(), code.data(), &size) == nullptr) {
    return Status::UnknownError("OpenSSL could not compute an HMAC");
  }
  return std::string(AsText({code.data(), size}));
}

Status FillRandom(MutableBytes bytes) {
  while (!bytes.empty()) {
    const size_t count = std::min<size_t>(bytes.size(), INT32_MAX);
    if (RAND_bytes(bytes.data(), static_cast<int>(count)) != 1) {
      return Status::UnknownError("OpenSSL could not give random bytes");
    }
    bytes = bytes.subspan(count);
  }
  return Status::OK();
}

}  // namespace pennon
