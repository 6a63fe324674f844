#include "io/remote/arrow_schemes.h"

#include <arrow/filesystem/filesystem.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "io/remote/arrow_store.h"
#include "io/remote/object_uri.h"
#include "io/remote/options.h"

namespace pennon::io {
namespace {

using arrow::util::UriEscape;

/// The top of a store, as Arrow wants it named.
struct ArrowUri {
  std::string text;
  std::vector<std::string> secrets;

  void AddQuery(const std::string& query) {
    text += (text.find('?') == std::string::npos ? "?" : "&") + query;
  }
  void Add(const std::string& key, const std::optional<std::string>& value) {
    if (value) AddQuery(key + "=" + UriEscape(*value));
  }
};

Result<Location> Mount(ObjectUri uri, ArrowUri top, OptionReader& reader,
                       std::shared_ptr<Traffic> traffic) {
  ARROW_RETURN_NOT_OK(reader.Finish(uri.scheme));
  const auto connect = [text = top.text](std::string* prefix) {
    auto files = arrow::fs::FileSystemFromUri(text, prefix);
    if (prefix->ends_with('/')) prefix->pop_back();
    return files;
  };
  ArrowMount mount{
      .name = uri.scheme + "://" + uri.authority,
      .identity = top.text,
      .connect = connect,
      .refusal = "Pennon reads " + uri.scheme + ":// but writes only to local disk and s3://",
      .secrets = std::move(top.secrets)};
  return Location{MakeArrowStore(std::move(mount), std::move(traffic)), std::move(uri.path)};
}

}  // namespace

Result<Location> LocateGcs(const std::string& uri, const StorageOptions& options,
                           std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed, ParseObjectUri(uri));
  if (parsed.authority.empty()) return Status::Invalid(uri, " names no bucket");
  OptionReader reader(options, {"google_"});
  ArrowUri top{(reader.Boolean({"skip_signature"}, false) ? "gs://anonymous@" : "gs://") +
               parsed.authority};
  if (const auto endpoint = reader.Endpoint({"base_url"})) {
    top.Add("scheme", endpoint->scheme);
    top.Add("endpoint_override", endpoint->host + endpoint->path);
  }
  // Arrow's own limit is a quarter of an hour.
  const int retry_seconds = reader.Count({"client_retry_timeout"}).value_or(30);
  top.Add("retry_limit_seconds", std::to_string(std::max(retry_seconds, 1)));
  return Mount(std::move(parsed), std::move(top), reader, std::move(traffic));
}

Result<Location> LocateAzure(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed, ParseObjectUri(uri));
  OptionReader reader(options, {"azure_storage_", "azure_"});
  const size_t at = parsed.authority.find('@');
  const std::string container = parsed.authority.substr(0, at);
  if (container.empty()) return Status::Invalid(uri, " names no container");
  std::string account = reader.Text({"account_name"}).value_or("");
  if (at != std::string::npos) {
    const std::string host = parsed.authority.substr(at + 1);
    account = host.substr(0, host.find('.'));
    if (reader.Given({"account_name"}).value_or(account) != account) {
      reader.Refuse("account_name", "contradicts the URI");
    }
  }
  if (account.empty()) reader.Refuse("account_name", "is needed for " + uri);

  ArrowUri top{"abfs://" + (at == std::string::npos ? account + "@" : "") + parsed.authority};
  if (const auto endpoint = reader.Endpoint({"endpoint"})) {
    if (endpoint->path != "/" + account) reader.Refuse("endpoint", "must end in /" + account);
    top.text = "abfs://" + account + "@" + endpoint->host + "/" + container;
    if (endpoint->scheme == "http") top.AddQuery("enable_tls=false");
  }
  if (reader.Boolean({"skip_signature"}, false)) top.AddQuery("credential_kind=anonymous");
  top.Add("tenant_id", reader.Given({"tenant_id"}));
  top.Add("client_id", reader.Given({"client_id"}));
  if (const auto secret = reader.Given({"client_secret"})) {
    top.Add("client_secret", secret);
    top.secrets.push_back(*secret);
  }
  if (auto token = reader.Text({"sas_key", "sas_token"})) {
    if (token->starts_with('?')) token->erase(0, 1);
    top.AddQuery(*token);
    top.secrets.push_back(*token);
    // Arrow and servers also quote its parts, such as the signature, or a key given by mistake.
    constexpr size_t kShortestSecret = 12;
    for (const std::string_view parameter : arrow::internal::SplitString(*token, '&')) {
      for (const std::string_view part : arrow::internal::SplitString(parameter, '=')) {
        if (part.size() < kShortestSecret) continue;
        top.secrets.emplace_back(part);
        top.secrets.push_back(arrow::util::UriUnescape(part));
      }
    }
  }
  return Mount(std::move(parsed), std::move(top), reader, std::move(traffic));
}

Result<Location> LocateHdfs(const std::string& uri, const StorageOptions& options,
                            std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed, ParseObjectUri(uri));
  OptionReader reader(options, {"hdfs_"});
  ArrowUri top{parsed.scheme + "://" + parsed.authority + "/"};
  return Mount(std::move(parsed), std::move(top), reader, std::move(traffic));
}

}  // namespace pennon::io
