#include "io/s3/signature.h"

#include <arrow/util/string.h>

#include "base/crypto.h"
#include "io/object/wire.h"

namespace pennon::io::s3 {
namespace {

std::string Hex(std::string_view bytes) {
  return arrow::internal::AsciiToLower(arrow::HexEncode(bytes));
}

}  // namespace

Status Sign(HttpRequest& request, const std::string& path, const std::string& query,
            const Credentials& credentials, const std::string& region, bool sign_payload) {
  const std::string now = FormatNow("%Y%m%dT%H%M%SZ");
  std::string payload = "UNSIGNED-PAYLOAD";
  if (sign_payload || request.body.empty()) {
    ARROW_ASSIGN_OR_RAISE(payload, Sha256(AsText(request.body)).Map(Hex));
  }
  request.headers["x-amz-date"] = now;
  request.headers["x-amz-content-sha256"] = payload;
  if (!credentials.token.empty()) request.headers["x-amz-security-token"] = credentials.token;

  std::string canonical = request.method + "\n" + path + "\n" + query + "\n";
  std::string names;
  for (const auto& [name, value] : request.headers) {
    canonical += name + ":" + value + "\n";
    names += (names.empty() ? "" : ";") + name;
  }
  canonical += "\n" + names + "\n" + payload;

  const std::string scope = now.substr(0, 8) + "/" + region + "/s3/aws4_request";
  std::string key = "AWS4" + credentials.secret;
  for (const std::string_view part : arrow::internal::SplitString(scope, '/')) {
    ARROW_ASSIGN_OR_RAISE(key, HmacSha256(key, part));
  }
  const std::string algorithm = "AWS4-HMAC-SHA256";
  ARROW_ASSIGN_OR_RAISE(const std::string summary, Sha256(canonical).Map(Hex));
  ARROW_ASSIGN_OR_RAISE(const std::string signature,
                        HmacSha256(key, algorithm + "\n" + now + "\n" + scope + "\n" + summary));
  request.headers["authorization"] = algorithm + " Credential=" + credentials.key + "/" + scope +
                                     ", SignedHeaders=" + names + ", Signature=" + Hex(signature);
  return Status::OK();
}

}  // namespace pennon::io::s3
