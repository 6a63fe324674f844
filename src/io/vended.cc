#include "io/vended.h"

#include <algorithm>
#include <set>

#include <arrow/util/string.h>

#include "pennon/catalog.h"

namespace pennon::io {
namespace {

/// The same for all the keys that set one thing.
std::string SettingOf(const std::string& key) {
  std::string name = arrow::internal::AsciiToLower(key);
  for (const std::string_view prefix : {"aws_", "azure_storage_", "azure_", "google_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const std::string_view part :
       {"access_key_id", "secret_access_key", "session_token", "token", "sas_key", "sas_token",
        "tenant_id", "client_id", "client_secret", "skip_signature"}) {
    if (name == part) return "credentials";
  }
  if (name.starts_with("endpoint")) return "endpoint";
  if (name == "default_region") return "region";
  return name == "request_timeout" ? "timeout" : name;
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
                            std::shared_ptr<Traffic> traffic) {
  if (!access.catalog) return Locate(uri, access.storage_options, std::move(traffic));
  const auto current = [own = access.storage_options,
                        catalog = access.catalog]() -> Result<StorageOptions> {
    ARROW_ASSIGN_OR_RAISE(const StorageOptions vended, catalog->VendedOptions());
    return Overlay(own, vended);
  };
  ARROW_ASSIGN_OR_RAISE(const StorageOptions options, current());
  ARROW_ASSIGN_OR_RAISE(Location place, Locate(uri, options, std::move(traffic)));
  place.store->RenewFrom(current);
  return place;
}

}  // namespace pennon::io
