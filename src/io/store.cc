#include "io/store.h"

#include <cerrno>

#include <arrow/util/io_util.h>

#include "base/memory.h"

namespace pennon::io {

bool IsNotFound(const Status& status) { return arrow::internal::ErrnoFromStatus(status) == ENOENT; }

Status NotFound(std::string_view name) {
  return arrow::internal::IOErrorFromErrno(ENOENT, name, " does not exist");
}

Status WritableFile::AppendFrom(ReadableFile& source, Range bytes) {
  constexpr int64_t kStep = 8 << 20;
  ByteVector buffer(std::min(kStep, bytes.size()));
  for (int64_t offset = bytes.begin; offset < bytes.end; offset += kStep) {
    const Target target{buffer.data(), std::min(kStep, bytes.end - offset)};
    ARROW_RETURN_NOT_OK(source.Read(offset, {&target, 1}));
    ARROW_RETURN_NOT_OK(Append(Bytes(target.data, target.size)));
  }
  return Status::OK();
}

}  // namespace pennon::io
