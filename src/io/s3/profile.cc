#include "io/s3/profile.h"

#include <array>
#include <cstdio>
#include <fstream>

#include <arrow/util/string.h>

#include "base/json.h"

namespace pennon::io::s3 {
namespace {

using arrow::internal::TrimString;
using Section = std::map<std::string, std::string>;

/// A setting that is indented below one without a value gets a name like `s3.endpoint_url`.
std::map<std::string, Section> ReadSections(const char* variable, const char* usual_name) {
  std::ifstream file(
      Environment(variable).value_or(Environment("HOME").value_or("") + "/.aws/" + usual_name));
  std::map<std::string, Section> sections;
  std::string section;
  std::string group;
  for (std::string line; std::getline(file, line);) {
    const bool indented = line.starts_with(' ') || line.starts_with('\t');
    for (const char* comment : {"\r", " #", " ;"}) line = line.substr(0, line.find(comment));
    line = TrimString(line);
    const size_t equals = line.find('=');
    if (line.starts_with('[')) {
      section = TrimString(line.substr(1, line.find(']') - 1));
      group.clear();
    } else if (equals != std::string::npos && line[0] != '#' && line[0] != ';') {
      const std::string name = TrimString(line.substr(0, equals));
      const std::string value = TrimString(line.substr(equals + 1));
      if (!indented) group = value.empty() ? name + "." : "";
      if (!value.empty()) sections[section][group + name] = value;
    }
  }
  return sections;
}

}  // namespace

std::map<std::string, std::string> ReadProfile() {
  const std::string name =
      Environment("AWS_PROFILE").value_or(Environment("AWS_DEFAULT_PROFILE").value_or("default"));
  auto config = ReadSections("AWS_CONFIG_FILE", "config");
  Section profile = ReadSections("AWS_SHARED_CREDENTIALS_FILE", "credentials")[name];
  profile.merge(config["profile " + name]);
  if (name == "default") profile.merge(config[name]);
  if (profile.contains("services")) {
    Section& services = config["services " + profile["services"]];
    if (services.contains("s3.endpoint_url")) profile["endpoint_url"] = services["s3.endpoint_url"];
  }
  return profile;
}

Result<Credentials> RunCredentialProcess(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the profile gives a command line for a shell.
  std::FILE* pipe = popen(command.c_str(), "re");
  if (pipe == nullptr) return Status::IOError("the profile's credential_process did not start");
  std::array<char, 64 << 10> output{};
  const size_t size = std::fread(output.data(), 1, output.size(), pipe);
  const bool succeeded = pclose(pipe) == 0;
  // A parser's message could quote the keys.
  JsonMembers keys =
      ParseJsonObject({output.data(), size},
                      {.strings = {"AccessKeyId", "SecretAccessKey", "SessionToken"}})
          .ValueOr(JsonMembers());
  Credentials credentials{keys.strings["AccessKeyId"], keys.strings["SecretAccessKey"],
                          keys.strings["SessionToken"]};
  if (succeeded && !credentials.key.empty() && !credentials.secret.empty()) return credentials;
  return Status::IOError("the profile's credential_process gave no keys");
}

}  // namespace pennon::io::s3
