#include "io/azure/azure_dialect.h"

#include <algorithm>
#include <array>
#include <utility>

#include "io/azure/block_upload.h"
#include "io/azure/credentials.h"
#include "io/object/object_store.h"
#include "io/object/wire.h"
#include "io/object/xml.h"
#include "io/remote/object_uri.h"

namespace pennon::io::azure {
namespace {

constexpr auto kApiVersion = "2023-11-03";
/// A table can name any URI, and a token must not follow one to another host.
constexpr auto kDomains =
    std::to_array<std::string_view>({"core.windows.net", "fabric.microsoft.com",
                                     "core.chinacloudapi.cn", "core.usgovcloudapi.net"});

/// False if the page makes no sense.
bool AddBlobs(std::string_view page, const std::string& prefix, Listing& listing) {
  for (const std::string_view blob : Elements(page, "Blob")) {
    const std::string key = TextOf(blob, "Name");
    const auto size = ParseCount(TextOf(blob, "Content-Length"));
    const auto modified = ParseHttpTime(TextOf(blob, "Last-Modified"));
    if (!key.starts_with(prefix) || !size || !modified) return false;
    // An account with a hierarchical namespace lists its directories among the blobs.
    if (key == prefix || key.ends_with('/') || TextOf(blob, "ResourceType") == "directory")
      continue;
    listing.files.push_back({key.substr(prefix.size()), {*size, *modified}});
  }
  for (const std::string_view group : Elements(page, "BlobPrefix")) {
    const std::string key = TextOf(group, "Name");
    if (!key.starts_with(prefix) || !key.ends_with('/') || key == prefix) return false;
    std::string name = key.substr(prefix.size(), key.size() - prefix.size() - 1);
    if (!name.empty()) listing.directories.push_back(std::move(name));
  }
  return true;
}

class AzureDialect final : public Dialect {
 public:
  /// Without `credentials`, its requests are anonymous.
  AzureDialect(ServerUrl container, std::string account, std::optional<StorageOptions> credentials)
      : container_(std::move(container)),
        account_(std::move(account)),
        credentials_(std::move(credentials)) {}

  Features features() const override {
    return {.object_headers = {{"x-ms-blob-type", "BlockBlob"}}, .suffix_ranges = false};
  }

  ServerUrl Address(const Demands& /*demands*/) const override { return container_; }

  Result<Grant> Authorize(Outgoing& out) const override {
    out.http.headers["x-ms-version"] = kApiVersion;
    out.http.headers["x-ms-date"] = FormatNow("%a, %d %b %Y %T GMT");
    if (!credentials_) return Grant();
    if (!out.renewed) return AuthorizeWith(*credentials_, account_, out);
    OptionReader reader = ReaderOf(*out.renewed);
    StorageOptions credentials = ReadCredentials(reader);
    ARROW_RETURN_NOT_OK(reader.CheckRenewed(*credentials_, credentials));
    return AuthorizeWith(std::move(credentials), account_, out);
  }

  void Interpret(const Request& /*request*/, Reply& reply, Demands& /*demands*/) const override {
    if (reply.code.empty()) reply.code = reply.header("x-ms-error-code");
    if (reply.code == "BlobNotFound") reply.meaning = Meaning::kMissing;
    if (reply.status == 401) reply.meaning = Meaning::kExpired;
    if (reply.code == "BlobAlreadyExists" || reply.code == "ConditionNotMet") {
      reply.meaning = Meaning::kTaken;
    }
  }

  Result<Listing> List(const Client& client, const ListRequest& wanted) const override {
    const std::string prefix = wanted.prefix();
    Request request{"GET", "", {{"comp", "list"}, {"restype", "container"}}};
    if (!(prefix + wanted.start).empty()) request.query["prefix"] = prefix + wanted.start;
    if (!wanted.recursive) request.query["delimiter"] = "/";
    if (wanted.enough) request.query["maxresults"] = std::to_string(*wanted.enough);
    Listing listing;
    while (true) {
      const Reply reply = client.Send(request);
      if (!reply.ok()) return client.Failure("list", wanted.directory, reply);
      const auto page = Elements(reply.body, "EnumerationResults");
      if (page.size() != 1 || !AddBlobs(page[0], prefix, listing)) break;
      const std::string next = TextOf(page[0], "NextMarker");
      if (next.empty() || listing.Satisfies(wanted)) return listing;
      if (std::exchange(request.query["marker"], next) == next) break;
    }
    return Status::IOError("cannot list ", client.Name(wanted.directory),
                           ": the reply is not a listing of Azure's. Is the endpoint right?");
  }

  std::unique_ptr<Upload> NewUpload(std::shared_ptr<const Client> client, std::string path,
                                    Ownership ownership) const override {
    return NewBlockUpload(std::move(client), std::move(path), ownership);
  }

 private:
  const ServerUrl container_;
  const std::string account_;
  const std::optional<StorageOptions> credentials_;
};

struct Account {
  std::string name;
  ServerUrl server;
};

/// `host` is what follows the `@` in the URI, if anything.
Account FindAccount(std::string_view host, OptionReader& reader) {
  std::string name = reader.Text({"account_name"}).value_or("");
  std::string_view domain = kDomains[reader.Boolean({"use_fabric_endpoint"}, false) ? 1 : 0];
  if (!host.empty()) {
    name = host.substr(0, host.find('.'));
    if (reader.Given({"account_name"}).value_or(name) != name) {
      reader.Refuse("account_name", "contradicts the URI");
    }
    if (name != host) domain = host.substr(host.find('.', name.size() + 1) + 1);
  }
  if (!IsPlainName(name)) reader.Refuse("account_name", "is needed, as letters and digits");
  if (reader.Boolean({"use_emulator", "object_store_use_emulator"}, false)) {
    reader.Refuse("use_emulator", "is not supported; give the emulator's endpoint and account_key");
  }
  if (auto endpoint = reader.Endpoint({"endpoint"})) return {name, *std::move(endpoint)};
  if (std::ranges::count(kDomains, domain) == 0) {
    reader.Refuse("endpoint", "is needed, since the URI names no host of Azure's");
  }
  return {name, {"https", name + ".blob." + std::string(domain)}};
}

}  // namespace

Result<Location> LocateAzure(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed, ParseObjectUri(uri));
  const size_t at = parsed.authority.find('@');
  const std::string container = parsed.authority.substr(0, at);
  if (!IsPlainName(container)) {
    return Status::Invalid("the ", parsed.scheme, ":// URI does not name a container");
  }
  OptionReader reader = ReaderOf(options);
  auto [account, server] =
      FindAccount(at == std::string::npos ? "" : parsed.authority.substr(at + 1), reader);
  server.path += "/" + container;
  std::optional credentials = ReadCredentials(reader);
  if (reader.Boolean({"skip_signature"}, false)) credentials.reset();
  const Connection connection = Connection::Read(reader);
  ARROW_RETURN_NOT_OK(reader.Finish(parsed.scheme));
  auto dialect =
      std::make_shared<AzureDialect>(std::move(server), std::move(account), std::move(credentials));
  return Location{
      MakeObjectStore(std::make_shared<Client>(parsed.scheme + "://" + parsed.authority,
                                               std::move(dialect), connection, std::move(traffic))),
      std::move(parsed.path)};
}

}  // namespace pennon::io::azure
