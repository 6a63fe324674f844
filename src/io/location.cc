#include "io/location.h"

#include <arrow/util/string.h>

#include "io/azure/azure_dialect.h"
#include "io/google/google_dialect.h"
#include "io/local_store.h"
#include "io/remote/hdfs.h"
#include "io/s3/s3_dialect.h"

namespace pennon::io {
namespace {

std::map<std::string, StoreOpener>& Schemes() {
  // Never destroyed, since other threads may still locate files at exit.
  static auto* const schemes = new std::map<std::string, StoreOpener>{
      {"s3", s3::LocateS3},          {"s3+ddb", s3::LocateS3},   {"gs", google::LocateGoogle},
      {"gcs", google::LocateGoogle}, {"az", azure::LocateAzure}, {"abfs", azure::LocateAzure},
      {"abfss", azure::LocateAzure}, {"hdfs", LocateHdfs},       {"viewfs", LocateHdfs}};
  return *schemes;
}

}  // namespace

Result<std::string> Location::ReadAll() const {
  ARROW_ASSIGN_OR_RAISE(const auto file, store->Open(path, std::nullopt));
  std::string content(file->size(), '\0');
  const Target target{reinterpret_cast<uint8_t*>(content.data()), file->size()};
  if (target.size > 0) ARROW_RETURN_NOT_OK(file->Read(0, {&target, 1}));
  return content;
}

Status Location::WriteAll(std::string_view content) const {
  ARROW_ASSIGN_OR_RAISE(const auto file, store->Create(path));
  ARROW_RETURN_NOT_OK(file->Append(AsBytes(content)));
  return file->Close();
}

Status DeleteAll(std::span<const Location> files) {
  std::map<Store*, std::vector<std::string>> paths;
  for (const Location& file : files) paths[file.store.get()].push_back(file.path);
  Status status;
  for (const auto& [store, own] : paths) status &= store->DeleteMany(own);
  return status;
}

Result<Location> Locate(const std::string& uri, const StorageOptions& options,
                        std::shared_ptr<Traffic> traffic) {
  if (uri.empty()) return Status::Invalid("the URI is empty");
  if (uri.find('\0') != std::string::npos) return Status::Invalid("the URI holds a null byte");
  const std::string scheme = SchemeOf(uri);
  if (scheme.empty() || scheme == "file") return LocateLocal(uri, options, std::move(traffic));
  const bool has_authority = uri.substr(scheme.size()).starts_with("://");
  const auto found = Schemes().find(scheme);
  if (found == Schemes().end()) {
    if (!has_authority) return LocateLocal(uri, options, std::move(traffic));
    return Status::NotImplemented("there is no store for URIs that start with ", scheme, "://");
  }
  if (!has_authority) {
    return Status::Invalid("the URI starts with ", scheme, ":/ and not ", scheme,
                           "://, as after its use as a file system path. For a local folder of "
                           "that name, write ./",
                           scheme, ":/");
  }
  return found->second(uri, options, std::move(traffic));
}

void RegisterScheme(const std::string& scheme, StoreOpener opener) {
  Schemes()[scheme] = std::move(opener);
}

Result<bool> BooleanOption(const StorageOptions& options, const std::string& key, bool otherwise) {
  const auto found = options.find(key);
  if (found == options.end()) return otherwise;
  const std::string value = arrow::internal::AsciiToLower(found->second);
  if (value == "true" || value == "1" || value == "on" || value == "yes" || value == "y")
    return true;
  if (value == "false" || value == "0" || value == "off" || value == "no" || value == "n")
    return false;
  // No option's value is quoted, since a slip can put a secret into any.
  return Status::Invalid("storage option '", key, "' must be true or false");
}

}  // namespace pennon::io
