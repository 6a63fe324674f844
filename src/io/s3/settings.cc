#include "io/s3/settings.h"

#include "io/object/wire.h"
#include "io/s3/profile.h"

namespace pennon::io::s3 {
namespace {

/// The parts come from one source: a token of the environment does not fit keys that were passed.
std::optional<Credentials> ReadCredentials(OptionReader& reader) {
  StorageOptions parts =
      reader.FromOneSource({{"access_key_id"}, {"secret_access_key"}, {"session_token", "token"}});
  Credentials credentials{parts["access_key_id"], parts["secret_access_key"],
                          parts["session_token"]};
  if (!credentials.key.empty() && !credentials.secret.empty()) return credentials;
  if (reader.Given({"access_key_id"}) || reader.Given({"secret_access_key"}) ||
      reader.Given({"session_token", "token"})) {
    reader.Refuse(credentials.key.empty() ? "aws_access_key_id" : "aws_secret_access_key",
                  "is missing; credentials are a key and a secret, and perhaps a token");
  }
  return std::nullopt;
}

Headers ReadEncryption(OptionReader& reader) {
  const std::string header = "x-amz-server-side-encryption";
  Headers headers;
  const std::string kind = reader.Text({"server_side_encryption"}).value_or("");
  const bool kms = kind == "aws:kms" || kind == "aws:kms:dsse";
  if (kms || kind == "AES256") {
    headers[header] = kind;
  } else if (!kind.empty()) {
    reader.Refuse("aws_server_side_encryption", "must be AES256, aws:kms or aws:kms:dsse");
  }
  if (const auto key = reader.Text({"sse_kms_key_id"})) {
    if (!kms) reader.Refuse("aws_sse_kms_key_id", "needs aws_server_side_encryption=aws:kms");
    headers[header + "-aws-kms-key-id"] = *key;
  }
  if (reader.Text({"sse_bucket_key_enabled"})) {
    headers[header + "-bucket-key-enabled"] =
        reader.Boolean({"sse_bucket_key_enabled"}, false) ? "true" : "false";
  }
  // Asked for by name, so that the environment's key does not go unnoticed.
  if (reader.Text({"sse_customer_key_base64"})) {
    reader.Refuse("aws_sse_customer_key_base64", "is not supported");
  }
  return headers;
}

/// The AWS SDK goes through its providers in a fixed order, so a choice of one can only be checked.
void CheckProviderScheme(OptionReader& reader, bool has_keys) {
  const auto scheme = reader.Text({"provider_scheme"});
  const bool has_web_identity = Environment("AWS_WEB_IDENTITY_TOKEN_FILE").has_value();
  const char* found = has_keys ? "token" : has_web_identity ? "irsa" : "ecs";
  if (!scheme || *scheme == found) return;
  reader.Refuse("aws_provider_scheme",
                std::string("must name the credentials that would be used, which is ") + found);
}

}  // namespace

Result<Settings> Settings::Read(const StorageOptions& options) {
  OptionReader reader(options, {"aws_"});
  Settings settings;
  std::optional<std::map<std::string, std::string>> profile;
  const auto in_profile = [&](const char* name) {
    if (!profile) profile = ReadProfile();
    return profile->contains(name) ? std::optional(profile->at(name)) : std::nullopt;
  };
  const OptionReader::Names endpoint = {"endpoint_url_s3", "endpoint_url", "endpoint"};
  settings.endpoint =
      reader.Endpoint(endpoint, reader.Text(endpoint) ? std::nullopt : in_profile("endpoint_url"));
  settings.virtual_hosted = reader.Boolean({"virtual_hosted_style_request"}, false);
  StorageOptions regions = reader.FromOneSource({{"region"}, {"default_region"}});
  settings.region = regions.empty()
                        ? in_profile("region").value_or("us-east-1")
                        : regions[regions.contains("region") ? "region" : "default_region"];
  if (!IsPlainName(settings.region)) reader.Refuse("aws_region", "is not the name of a region");

  settings.credentials = ReadCredentials(reader);
  CheckProviderScheme(reader, settings.credentials.has_value());
  // Azure reads this name, but here it is other libraries' word for the key's id.
  if (options.contains("access_key") && !settings.credentials) {
    reader.Refuse("access_key", "is not supported for s3:// (did you mean 'access_key_id'?)");
  }
  settings.anonymous = reader.Boolean({"skip_signature"}, false);
  settings.sign_payload = !reader.Boolean({"unsigned_payload"}, true);
  const auto payer = reader.Text({"request_payer"});
  settings.requester_pays = payer == "requester" || reader.Boolean({"request_payer"}, false);
  settings.encryption = ReadEncryption(reader);
  settings.checksums = reader.Text({"checksum_algorithm"}).has_value();
  settings.connection = Connection::Read(reader);

  if (reader.Text({"conditional_put"}).value_or("etag") != "etag") {
    reader.Refuse("aws_conditional_put", "can only be etag");
  }
  if (reader.Boolean({"s3_express"}, false)) reader.Refuse("s3_express", "is not supported");
  ARROW_RETURN_NOT_OK(reader.Finish("s3"));
  return settings;
}

Result<std::optional<Credentials>> Settings::CredentialsWith(
    const std::optional<StorageOptions>& renewed) const {
  if (!renewed) return credentials;
  OptionReader reader(*renewed, {"aws_"});
  std::optional<Credentials> current = ReadCredentials(reader);
  // Other keys must never stand in for a catalog's.
  if (credentials && !current) return Status::IOError("the renewed credentials are incomplete");
  return current;
}

}  // namespace pennon::io::s3
