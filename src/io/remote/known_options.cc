#include "io/remote/known_options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <span>

#include <arrow/util/string.h>

#include "base/edit_distance.h"

namespace pennon::io {
namespace {

/// The parts of credentials, in every store.
constexpr auto kCredentialNames = std::to_array<std::string_view>({"access_key",
                                                                   "access_key_id",
                                                                   "account_key",
                                                                   "application_credentials",
                                                                   "bearer_token",
                                                                   "client_id",
                                                                   "client_secret",
                                                                   "federated_token_file",
                                                                   "master_key",
                                                                   "provider_scheme",
                                                                   "sas_key",
                                                                   "sas_token",
                                                                   "secret_access_key",
                                                                   "service_account",
                                                                   "service_account_key",
                                                                   "service_account_path",
                                                                   "session_token",
                                                                   "skip_signature",
                                                                   "storage_token",
                                                                   "tenant_id",
                                                                   "token"});

constexpr auto kOtherNames = std::to_array<std::string_view>({
    // For every store.
    "allow_http",
    "allow_invalid_certificates",
    "ca_bundle",
    "client_max_retries",
    "client_retry_timeout",
    "connect_timeout",
    "download_retry_count",
    "fsync",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
    "request_timeout",
    "timeout",
    "user_agent",
    // S3.
    "checksum_algorithm",
    "conditional_put",
    "default_region",
    "endpoint",
    "endpoint_url",
    "endpoint_url_s3",
    "region",
    "request_payer",
    "s3_express",
    "server_side_encryption",
    "sse_bucket_key_enabled",
    "sse_customer_key_base64",
    "sse_kms_key_id",
    "unsigned_payload",
    "virtual_hosted_style_request",
    // Google.
    "base_url",
    // Azure.
    "account_name",
    "authority_host",
    "authority_id",
    "msi_resource_id",
    "object_id",
    "object_store_use_emulator",
    "use_azure_cli",
    "use_emulator",
    "use_fabric_endpoint",
    // Hints for Lance's own engine that look like more.
    "expires_at_millis",
    "local_fsync",
    "pool_max_idle_per_host",
    "refresh_offset_millis",
});

/// An option with such a word says where requests go, whose they are, or how data is protected.
constexpr auto kWeightyWords = std::to_array<std::string_view>(
    {"anon",       "anonymous", "kwargs", "string", "verify", "credential", "credentials",
     "encryption", "endpoint",  "host",   "key",    "kms",    "password",   "profile",
     "role",       "secret",    "sse",    "token",  "uri",    "url"});

/// Options of stores that Pennon does not have, and of LanceDB.
constexpr auto kForeignPrefixes =
    std::to_array<std::string_view>({"cos_", "goosefs_", "hf_", "new_table_", "oss_", "tos_"});

}  // namespace

std::string BareOptionName(std::string_view key) {
  std::string name = arrow::internal::AsciiToLower(key);
  for (const std::string_view prefix : {"aws_", "azure_storage_", "azure_", "google_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

bool IsCredential(std::string_view key) {
  return std::ranges::count(kCredentialNames, BareOptionName(key)) > 0;
}

bool IsKnownOption(std::string_view key) {
  key = SplitBaseOption(key).key;
  return IsCredential(key) || std::ranges::count(kOtherNames, BareOptionName(key)) > 0;
}

BaseOption SplitBaseOption(std::string_view key) {
  constexpr std::string_view kStart = "base_";
  uint32_t id = 0;
  if (!key.starts_with(kStart)) return {.key = key};
  const auto [end, error] = std::from_chars(key.begin() + kStart.size(), key.end(), id);
  if (error != std::errc() || end == key.end() || *end != '.') return {.key = key};
  return {id, {end + 1, key.end()}};
}

std::optional<std::string> ObjectionTo(std::string_view key, std::string_view value) {
  std::string name = BareOptionName(SplitBaseOption(key).key);
  const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (IsKnownOption(key) || std::ranges::any_of(kForeignPrefixes, begins)) return std::nullopt;
  if (value.empty() || IsKnownOption(value)) return "is its value in the place of its name?";
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
  const std::array<std::span<const std::string_view>, 2> lists = {kOtherNames, kCredentialNames};
  for (const std::string_view known : std::views::join(lists)) {
    constexpr size_t kLongName = 8;
    const size_t slips = known.size() < kLongName ? 1 : 2;
    if (name.size() > known.size() + slips + 1) continue;
    if (EditDistance(name, known) <= slips) return "did you mean '" + std::string(known) + "'?";
  }
  const auto words = arrow::internal::SplitString(name, '_');
  if (std::ranges::find_first_of(words, kWeightyWords) == words.end()) return std::nullopt;
  return "see docs/storage.md";
}

}  // namespace pennon::io
