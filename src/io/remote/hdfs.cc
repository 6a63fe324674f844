#include "io/remote/hdfs.h"

#include <arrow/filesystem/filesystem.h>

#include "io/remote/arrow_store.h"
#include "io/remote/object_uri.h"
#include "io/remote/options.h"

namespace pennon::io {

Result<Location> LocateHdfs(const std::string& uri, const StorageOptions& options,
                            std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(ObjectUri parsed, ParseObjectUri(uri));
  ARROW_RETURN_NOT_OK(OptionReader(options, {"hdfs_"}).Finish(parsed.scheme));
  const std::string top = parsed.scheme + "://" + parsed.authority;
  const auto connect = [top](std::string* prefix) {
    auto files = arrow::fs::FileSystemFromUri(top + "/", prefix);
    if (prefix->ends_with('/')) prefix->pop_back();
    return files;
  };
  ArrowMount mount{.name = top,
                   .identity = top,
                   .connect = connect,
                   .refusal = "Pennon reads " + parsed.scheme + ":// but does not write to it"};
  return Location{MakeArrowStore(std::move(mount), std::move(traffic)), std::move(parsed.path)};
}

}  // namespace pennon::io
