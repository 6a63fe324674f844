#include "io/s3/settings.h"

namespace pennon::io::s3 {
namespace {

/// The parts come from one source: a token of the environment does not fit keys that were passed.
std::optional<Credentials> ReadCredentials(OptionReader& reader) {
  const OptionReader::Names token = {"session_token", "token"};
  const bool given =
      reader.Given({"access_key_id"}) || reader.Given({"secret_access_key"}) || reader.Given(token);
  const auto read = [&](OptionReader::Names names) {
    return given && !reader.Given(names) ? "" : reader.Text(names).value_or("");
  };
  Credentials credentials{read({"access_key_id"}), read({"secret_access_key"}), read(token)};
  if (!credentials.key.empty() && !credentials.secret.empty()) return credentials;
  if (given) {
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

Transport ReadTransport(OptionReader& reader) {
  Transport transport{
      .connect_timeout = reader.Duration({"connect_timeout"}).value_or(std::chrono::seconds(5)),
      .timeout = reader.Duration({"timeout", "request_timeout"}),
      .verify = !reader.Boolean({"allow_invalid_certificates"}, false),
      .ca_file = reader.Text({"ca_bundle"}),
      .proxy = reader.Text({"proxy_url"}),
      .proxy_excludes = reader.Text({"proxy_excludes"}),
      .user_agent = reader.Text({"user_agent"}).value_or("pennon/" PENNON_VERSION)};
  if (!transport.ca_file) transport.ca_file = Environment("SSL_CERT_FILE");
  return transport;
}

}  // namespace

bool IsPlainName(std::string_view name) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return name.find_first_not_of('.') != std::string_view::npos &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

Result<Settings> Settings::Read(const StorageOptions& options) {
  OptionReader reader(options, {"aws_"});
  Settings settings;
  settings.endpoint = reader.Endpoint({"endpoint_url_s3", "endpoint_url", "endpoint"});
  settings.virtual_hosted = reader.Boolean({"virtual_hosted_style_request"}, false);
  const auto given_default = reader.Given({"default_region"});
  settings.region =
      given_default && !reader.Given({"region"})
          ? *given_default
          : reader.Text({"region"}).value_or(reader.Text({"default_region"}).value_or("us-east-1"));
  if (!IsPlainName(settings.region)) reader.Refuse("aws_region", "is not the name of a region");

  settings.credentials = ReadCredentials(reader);
  settings.anonymous = reader.Boolean({"skip_signature"}, false);
  settings.sign_payload = !reader.Boolean({"unsigned_payload"}, true);
  const auto payer = reader.Text({"request_payer"});
  settings.requester_pays = payer == "requester" || reader.Boolean({"request_payer"}, false);
  settings.encryption = ReadEncryption(reader);
  settings.transport = ReadTransport(reader);

  settings.max_retries = reader.Count({"client_max_retries"}).value_or(10);
  settings.max_download_retries =
      reader.Count({"download_retry_count"}).value_or(settings.max_retries);
  settings.retry_timeout =
      std::chrono::seconds(reader.Count({"client_retry_timeout"}).value_or(180));

  if (reader.Text({"conditional_put"}).value_or("etag") != "etag") {
    reader.Refuse("aws_conditional_put", "can only be etag");
  }
  if (reader.Boolean({"s3_express"}, false)) reader.Refuse("s3_express", "is not supported");
  ARROW_RETURN_NOT_OK(reader.Finish("s3"));
  return settings;
}

Result<std::optional<Credentials>> Settings::CurrentCredentials() const {
  if (!renewed) return credentials;
  ARROW_ASSIGN_OR_RAISE(const StorageOptions options, renewed());
  OptionReader reader(options, {"aws_"});
  std::optional<Credentials> current = ReadCredentials(reader);
  // Other keys must never stand in for a catalog's.
  if (credentials && !current) return Status::IOError("the renewed credentials are incomplete");
  return current;
}

}  // namespace pennon::io::s3
