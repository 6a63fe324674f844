#include "io/s3/signature.h"

#include <array>
#include <ctime>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "io/s3/sha256.h"

namespace pennon::io::s3 {
namespace {

std::string Hex(std::string_view bytes) {
  return arrow::internal::AsciiToLower(arrow::HexEncode(bytes));
}

std::string Now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts))};
}

}  // namespace

std::string EscapePath(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : arrow::internal::SplitString(path, '/')) {
    parts.push_back(arrow::util::UriEscape(part));
  }
  return arrow::internal::JoinStrings(parts, "/");
}

void Sign(HttpRequest& request, const std::string& path, const std::string& query,
          const Credentials& credentials, const std::string& region, bool sign_payload) {
  const std::string now = Now();
  const std::string payload =
      sign_payload || request.body.empty() ? Hex(Sha256(AsText(request.body))) : "UNSIGNED-PAYLOAD";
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
    key = HmacSha256(key, part);
  }
  const std::string algorithm = "AWS4-HMAC-SHA256";
  const std::string signature =
      HmacSha256(key, algorithm + "\n" + now + "\n" + scope + "\n" + Hex(Sha256(canonical)));
  request.headers["authorization"] = algorithm + " Credential=" + credentials.key + "/" + scope +
                                     ", SignedHeaders=" + names + ", Signature=" + Hex(signature);
}

}  // namespace pennon::io::s3
