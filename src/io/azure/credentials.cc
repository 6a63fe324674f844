#include "io/azure/credentials.h"

#include <arrow/util/base64.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "base/crypto.h"
#include "io/object/tokens.h"

namespace pennon::io::azure {
namespace {

constexpr auto kAccountKey = "account_key";
constexpr auto kSas = "sas_key";
constexpr auto kToken = "token";

/// Empty if it is not Base64.
std::string DecodedKey(std::string_view text) {
  std::string bytes = Result<std::string>(arrow::util::base64_decode(text)).ValueOr("");
  return arrow::util::base64_encode(bytes) == text ? bytes : "";
}

Result<Grant> SignWithKey(const std::string& key, const std::string& account, Outgoing& out) {
  Headers signed_headers = out.http.headers;
  if (!out.http.body.empty()) {
    signed_headers["content-length"] = std::to_string(out.http.body.size());
  }
  std::string text = out.http.method + "\n";
  for (const char* name :
       {"content-encoding", "content-language", "content-length", "content-md5", "content-type",
        "date", "if-modified-since", "if-match", "if-none-match", "if-unmodified-since", "range"}) {
    text += signed_headers[name] + "\n";
  }
  for (const auto& [name, value] : signed_headers) {
    if (name.starts_with("x-ms-")) text += name + ":" + value + "\n";
  }
  text += "/" + account + out.path;
  for (const auto& [name, value] : out.request.query) text += "\n" + name + ":" + value;
  ARROW_ASSIGN_OR_RAISE(const std::string code, HmacSha256(DecodedKey(key), text));
  const std::string signature = arrow::util::base64_encode(code);
  out.http.headers["authorization"] = "SharedKey " + account + ":" + signature;
  return Grant{.secrets = {key, signature}};
}

Grant AppendSas(std::string_view sas, Outgoing& out) {
  if (sas.starts_with('?')) sas.remove_prefix(1);
  Grant grant;
  std::vector<std::string> parameters;
  for (const std::string_view parameter : arrow::internal::SplitString(sas, '&')) {
    const size_t equals = std::min(parameter.find('='), parameter.size());
    const std::string name = arrow::util::UriEscape(parameter.substr(0, equals));
    // Tools give a signature escaped or not.
    const std::string value =
        arrow::util::UriUnescape(parameter.substr(std::min(equals + 1, parameter.size())));
    parameters.push_back(name + "=" + arrow::util::UriEscape(value));
    constexpr size_t kShortestSecret = 12;
    if (name == "sig" || value.size() >= kShortestSecret) grant.secrets.push_back(value);
    if (name.size() >= kShortestSecret) grant.secrets.emplace_back(parameter.substr(0, equals));
  }
  const std::string query = arrow::internal::JoinStrings(parameters, "&");
  out.query += (out.query.empty() ? "" : "&") + query;
  // The source of a copy needs the signature too.
  const auto source = out.http.headers.find("x-ms-copy-source");
  if (source != out.http.headers.end()) source->second += "?" + query;
  return grant;
}

}  // namespace

OptionReader ReaderOf(const StorageOptions& options) {
  return {options, {"azure_storage_", "azure_"}};
}

StorageOptions ReadCredentials(OptionReader& reader) {
  StorageOptions credentials = reader.FromOneSource({{kAccountKey, "access_key", "master_key"},
                                                     {kSas, "sas_token"},
                                                     {kToken, "bearer_token"},
                                                     {"client_id"},
                                                     {"client_secret"},
                                                     {"tenant_id", "authority_id"},
                                                     {"authority_host"},
                                                     {"federated_token_file"},
                                                     {"object_id"},
                                                     {"msi_resource_id"},
                                                     {"use_azure_cli"}});
  if (credentials.erase("use_azure_cli") > 0 && reader.Boolean({"use_azure_cli"}, false)) {
    credentials["use_azure_cli"] = "true";
  }
  if (credentials.contains(kAccountKey) && DecodedKey(credentials[kAccountKey]).empty()) {
    reader.Refuse(kAccountKey, "must be Base64, as Azure shows it");
  }
  return credentials;
}

Result<Grant> AuthorizeWith(StorageOptions credentials, const std::string& account, Outgoing& out) {
  if (credentials.contains(kToken)) return Bear(credentials[kToken], out);
  if (credentials.contains(kAccountKey)) return SignWithKey(credentials[kAccountKey], account, out);
  if (credentials.contains(kSas)) return AppendSas(credentials[kSas], out);
  return BearFetched({"azure", std::move(credentials)}, out);
}

}  // namespace pennon::io::azure
