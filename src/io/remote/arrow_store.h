// Reads through one of Arrow's file systems. None of them can create a file only if it is absent,
// which a commit needs, so nothing is written.
#pragma once

#include <functional>

#include <arrow/filesystem/type_fwd.h>

#include "io/store.h"

namespace pennon::io {

struct ArrowMount {
  /// What precedes a path in a name, such as `gs://bucket`. Paths are empty or start with `/`.
  std::string name;
  /// Stores that agree in this share a file system.
  std::string identity;
  /// Called at a process's first request. Also gives what precedes a path in the file system.
  std::function<Result<std::shared_ptr<arrow::fs::FileSystem>>(std::string* prefix)> connect;
  /// Why nothing can be written.
  std::string refusal;
  /// Kept out of messages.
  std::vector<std::string> secrets;
};

std::shared_ptr<Store> MakeArrowStore(ArrowMount mount, std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io
