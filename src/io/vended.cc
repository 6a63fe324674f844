#include "io/vended.h"

#include <algorithm>
#include <set>

#include "io/remote/known_options.h"
#include "pennon/catalog.h"

namespace pennon::io {
namespace {

/// The same for all the keys that set one thing.
std::string SettingOf(const std::string& key) {
  if (IsCredential(key)) return "credentials";
  const std::string name = BareOptionName(key);
  if (name.starts_with("endpoint")) return "endpoint";
  if (name == "default_region") return "region";
  return name == "request_timeout" ? "timeout" : name;
}

/// A catalog also serves other engines, and its users cannot mend what it gives. So the options
/// that it names as Iceberg's or Hadoop's clients do get Lance's names, and other unknown ones are
/// dropped.
StorageOptions Understood(const StorageOptions& vended) {
  static const std::map<std::string_view, std::string> kLanceNames = {
      {"client.region", "aws_region"},
      {"fs.s3a.access.key", "aws_access_key_id"},
      {"fs.s3a.endpoint", "aws_endpoint"},
      {"fs.s3a.endpoint.region", "aws_region"},
      {"fs.s3a.secret.key", "aws_secret_access_key"},
      {"fs.s3a.session.token", "aws_session_token"},
      {"gcs.oauth2.token", "google_storage_token"},
      {"gcs.service.host", "google_base_url"},
      {"s3.access-key-id", "aws_access_key_id"},
      {"s3.endpoint", "aws_endpoint"},
      {"s3.region", "aws_region"},
      {"s3.secret-access-key", "aws_secret_access_key"},
      {"s3.session-token", "aws_session_token"}};
  StorageOptions known;
  StorageOptions renamed;
  for (const auto& [key, value] : vended) {
    if (IsKnownOption(key)) known.emplace(key, value);
    if (kLanceNames.contains(key)) renamed.emplace(kLanceNames.at(key), value);
  }
  return Overlay(std::move(renamed), known);
}

StorageOptions ForBase(const StorageOptions& options, std::optional<uint32_t> base_id) {
  StorageOptions own;
  for (const auto& [key, value] : options) {
    const BaseOption option = SplitBaseOption(key);
    if (base_id && option.base_id == base_id) own.emplace(option.key, value);
  }
  return Overlay(options, own);
}

}  // namespace

StorageOptions Overlay(StorageOptions own, const StorageOptions& vended) {
  std::set<std::string> settings;
  for (const auto& [key, value] : vended) settings.insert(SettingOf(key));
  std::erase_if(own,
                [&](const auto& option) { return settings.contains(SettingOf(option.first)); });
  own.insert(vended.begin(), vended.end());
  return own;
}

Result<Location> LocateWith(const std::string& uri, const Access& access,
                            std::shared_ptr<Traffic> traffic, std::optional<uint32_t> base_id) {
  if (!access.catalog)
    return Locate(uri, ForBase(access.storage_options, base_id), std::move(traffic));
  const auto current = [own = access.storage_options, catalog = access.catalog,
                        base_id]() -> Result<StorageOptions> {
    ARROW_ASSIGN_OR_RAISE(const StorageOptions vended, catalog->VendedOptions());
    return ForBase(Overlay(own, Understood(vended)), base_id);
  };
  ARROW_ASSIGN_OR_RAISE(const StorageOptions options, current());
  ARROW_ASSIGN_OR_RAISE(Location place, Locate(uri, options, std::move(traffic)));
  place.store->RenewFrom(current);
  return place;
}

}  // namespace pennon::io
