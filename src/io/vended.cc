#include "io/vended.h"

#include <algorithm>
#include <set>

#include "io/remote/known_options.h"
#include "pennon/catalog.h"

namespace pennon::io {
namespace {

/// The same for all the keys that set one thing.
std::string SettingOf(const std::string& key) {
  std::string name = BareOptionName(key);
  for (const std::string_view part : {"access_key_id",
                                      "secret_access_key",
                                      "session_token",
                                      "token",
                                      "provider_scheme",
                                      "skip_signature",
                                      "storage_token",
                                      "service_account",
                                      "service_account_key",
                                      "service_account_path",
                                      "application_credentials",
                                      "account_key",
                                      "access_key",
                                      "master_key",
                                      "sas_key",
                                      "sas_token",
                                      "bearer_token",
                                      "tenant_id",
                                      "client_id",
                                      "client_secret",
                                      "federated_token_file"}) {
    if (name == part) return "credentials";
  }
  if (name.starts_with("endpoint")) return "endpoint";
  if (name == "default_region") return "region";
  return name == "request_timeout" ? "timeout" : name;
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
    ARROW_ASSIGN_OR_RAISE(StorageOptions vended, catalog->VendedOptions());
    // A catalog also serves other engines, and its users cannot mend what it gives.
    std::erase_if(vended, [](const auto& option) { return !IsKnownOption(option.first); });
    return ForBase(Overlay(own, vended), base_id);
  };
  ARROW_ASSIGN_OR_RAISE(const StorageOptions options, current());
  ARROW_ASSIGN_OR_RAISE(Location place, Locate(uri, options, std::move(traffic)));
  place.store->RenewFrom(current);
  return place;
}

}  // namespace pennon::io
