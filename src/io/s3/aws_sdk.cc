#include "io/s3/aws_sdk.h"

#include <arrow/util/config.h>

#ifdef ARROW_S3

#include <mutex>
#include <utility>

#include <arrow/filesystem/s3fs.h>

#include "io/remote/per_process.h"
#include "io/s3/profile.h"

namespace pennon::io::s3 {
namespace {

namespace fs = arrow::fs;

using Clock = std::chrono::steady_clock;

/// The SDK renews keys minutes before they expire.
constexpr auto kKeepKeys = std::chrono::seconds(10);
/// Spares the source of the keys a request from each thread that finds them expired.
constexpr auto kKeepExpiredKeys = std::chrono::seconds(1);

struct Provider {
  std::optional<fs::S3Options> chain;
  Credentials latest;
  Clock::time_point asked;
  bool expired = false;
  /// Whether the SDK gets other keys at each call, so that Pennon must run their source itself.
  bool runs_process = false;
};

struct Sdk {
  std::mutex mutex;
  /// By the variables that the SDK reads only once.
  std::map<std::string, Provider> providers;
};

std::string AmbientIdentity() {
  std::string identity;
  for (const char* name : {"AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"}) {
    identity += Environment(name).value_or("") + '\n';
  }
  return identity;
}

/// Each of the SDK's getters asks its source anew, so the keys may be renewed between two of them.
/// That happens every time with a process whose keys live under five minutes.
Result<Credentials> AskForKeys(Provider& provider) {
  constexpr int kTries = 3;
  const fs::S3Options& chain = *provider.chain;
  for (int attempt = 0; attempt < kTries && !provider.runs_process; ++attempt) {
    const std::string key = chain.GetAccessKey();
    if (key.empty()) {
      return Status::IOError(
          "no AWS credentials were found. Pass aws_access_key_id and aws_secret_access_key, set up "
          "a profile or a role, or pass aws_skip_signature=true for a public bucket");
    }
    Credentials credentials{key, chain.GetSecretKey(), chain.GetSessionToken()};
    if (chain.GetAccessKey() == key) return credentials;
  }
  const std::string command = ReadProfile()["credential_process"];
  provider.runs_process = !command.empty();
  if (provider.runs_process) return RunCredentialProcess(command);
  return Status::IOError("the AWS credentials change at each use; let them live longer");
}

Result<std::shared_ptr<fs::FileSystem>> ConnectArrow(const Settings& settings) {
  {
    const std::lock_guard lock(PerProcess<Sdk>().mutex);
    ARROW_RETURN_NOT_OK(fs::EnsureS3Initialized());
  }
  const auto& keys = settings.credentials;
  fs::S3Options options = settings.anonymous ? fs::S3Options::Anonymous()
                          : keys
                              ? fs::S3Options::FromAccessKey(keys->key, keys->secret, keys->token)
                              : fs::S3Options::Defaults();
  const Transport& transport = settings.connection.transport;
  const auto seconds = [](std::chrono::duration<double> time) { return time.count(); };
  options.region = settings.region;
  if (settings.endpoint) {
    options.scheme = settings.endpoint->scheme;
    options.endpoint_override = settings.endpoint->host + settings.endpoint->path;
  }
  options.connect_timeout = seconds(transport.connect_timeout);
  options.request_timeout = seconds(transport.timeout.value_or(std::chrono::minutes(1)));
  options.tls_verify_certificates = transport.verify;
  if (const char* file = transport.certificates()) options.tls_ca_file_path = file;
  options.tls_ca_dir_path = transport.ca_folder.value_or("");
  options.retry_strategy =
      fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(settings.connection.max_retries);
  return fs::S3FileSystem::Make(options);
}

}  // namespace

Result<Credentials> AmbientCredentials() {
  Sdk& sdk = PerProcess<Sdk>();
  const std::lock_guard lock(sdk.mutex);
  Provider& provider = sdk.providers[AmbientIdentity()];
  const auto keep = provider.expired ? kKeepExpiredKeys : kKeepKeys;
  // Uploads still have to be aborted at exit, after the SDK has been stopped.
  if (!provider.latest.key.empty() &&
      (Clock::now() < provider.asked + keep || fs::IsS3Finalized())) {
    return provider.latest;
  }
  ARROW_RETURN_NOT_OK(fs::EnsureS3Initialized());
  // A new chain has nothing cached.
  if (std::exchange(provider.expired, false) || !provider.chain)
    provider.chain = fs::S3Options::Defaults();
  const Result<Credentials> found = AskForKeys(provider);
  provider.asked = Clock::now();
  if (found.ok()) return provider.latest = *found;
  provider.chain.reset();
  provider.runs_process = false;
  return provider.latest.key.empty() ? found : provider.latest;
}

void ReportExpired(const Credentials& credentials) {
  Sdk& sdk = PerProcess<Sdk>();
  const std::lock_guard lock(sdk.mutex);
  Provider& provider = sdk.providers[AmbientIdentity()];
  if (provider.latest == credentials) provider.expired = true;
}

Result<ArrowMount> MountThroughArrow(const std::string& scheme, const std::string& bucket,
                                     const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Settings settings, Settings::Read(options));
  OptionReader reader(options, {"aws_"});
  for (const std::string_view name : {"proxy_url", "proxy_excludes", "user_agent",
                                      "client_retry_timeout", "download_retry_count"}) {
    if (reader.Text({name})) {
      return Status::NotImplemented("storage option '", name, "' needs a build with libcurl");
    }
  }
  if (settings.requester_pays || (settings.virtual_hosted && settings.endpoint)) {
    return Status::NotImplemented(
        "storage option '",
        settings.requester_pays ? "request_payer" : "virtual_hosted_style_request",
        "' needs a build with libcurl");
  }
  const Credentials keys = settings.credentials.value_or(Credentials{});
  std::string identity = "s3\n" + bucket + '\n' + settings.region + '\n' + AmbientIdentity() +
                         keys.key + '\n' + keys.secret + '\n' + keys.token + '\n';
  if (settings.endpoint) identity += settings.endpoint->ToString();
  for (const auto& [key, value] : options) identity += '\n' + key + '=' + value;
  return ArrowMount{
      .name = scheme + "://" + bucket,
      .identity = std::move(identity),
      .connect =
          [settings, bucket](std::string* prefix) {
            *prefix = bucket;
            return ConnectArrow(settings);
          },
      .refusal =
          "this build of Pennon only reads S3, because a commit needs libcurl. Install its "
          "headers (libcurl4-openssl-dev or libcurl-devel), and build Pennon again",
      .secrets = {keys.secret, keys.token}};
}

}  // namespace pennon::io::s3

#else

namespace pennon::io::s3 {

Result<Credentials> AmbientCredentials() {
  return Status::IOError(
      "this build's Arrow has no S3 support, so profiles and roles are not read. ",
      "Pass aws_access_key_id and aws_secret_access_key");
}

void ReportExpired(const Credentials& /*credentials*/) {}

Result<ArrowMount> MountThroughArrow(const std::string& /*scheme*/, const std::string& /*bucket*/,
                                     const StorageOptions& /*options*/) {
  return Status::NotImplemented("S3 needs a build with libcurl, or an Arrow with S3 support");
}

}  // namespace pennon::io::s3

#endif
