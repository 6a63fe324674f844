#include "file/version.h"

namespace pennon::file {

Result<Version> VersionOf(uint64_t major, uint64_t minor) {
  if (major == 0 && minor == 3) return Version::k2_0;
  if (major == 2 && minor <= 2) return static_cast<Version>(minor);
  if (major == 0 && minor < 3) {
    return Status::NotImplemented(
        "Lance's legacy file format 0.1 is not supported. Migrate the table with pylance: "
        "lance.write_dataset(lance.dataset(old).scanner().to_reader(), new, "
        "data_storage_version=\"2.2\")");
  }
  return Status::NotImplemented("file format ", major, ".", minor,
                                " is not a stable format that Pennon knows. Use 2.0, 2.1 or 2.2; "
                                "pylance rewrites a table with write_dataset(..., "
                                "data_storage_version=\"2.2\")");
}

Result<Version> ParseVersion(std::string_view name) {
  if (name == "stable") return kDefaultVersion;
  if (name == "legacy") return VersionOf(0, 1);
  if (name == "next") return VersionOf(2, 3);
  const auto digit = [](char c) { return c >= '0' && c <= '9'; };
  if (name.size() == 3 && digit(name[0]) && name[1] == '.' && digit(name[2])) {
    return VersionOf(name[0] - '0', name[2] - '0');
  }
  return Status::Invalid("'", name, "' is not a file format; use 2.0, 2.1, 2.2 or stable");
}

std::string ToString(Version version) { return "2." + std::to_string(int(version)); }

}  // namespace pennon::file
