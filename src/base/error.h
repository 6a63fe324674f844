// Makes the statuses that `pennon::KindOf` tells apart. Bad input is `Status::Invalid`, a refusal
// is `Status::NotImplemented`, and a failing store is `Status::IOError`.
#pragma once

#include <string>
#include <utility>

#include <arrow/result.h>
#include <arrow/status.h>

#include "pennon/error.h"

namespace pennon {

using arrow::Result;
using arrow::Status;

/// Returns `status`, marked so that `KindOf` gives `kind`.
Status WithKind(ErrorKind kind, const Status& status);

template <typename... Args>
[[gnu::cold, gnu::noinline]] Status Corrupt(const Args&... args) {
  return WithKind(ErrorKind::kCorruptData, Status::IOError(args...));
}

template <typename... Args>
Status CommitConflict(const Args&... args) {
  return WithKind(ErrorKind::kCommitConflict, Status::IOError(args...));
}

template <typename... Args>
Status CommitUnknown(const Args&... args) {
  return WithKind(ErrorKind::kCommitUnknown, Status::IOError(args...));
}

/// Puts "`where`: " before the message of a failure, and keeps its kind.
template <typename... Args>
Status In(const Status& status, const Args&... where) {
  return status.ok() ? status : status.WithMessage(where..., ": ", status.message());
}

template <typename T, typename... Args>
Result<T> In(Result<T> result, const Args&... where) {
  if (result.ok()) return result;
  return In(result.status(), where...);
}

}  // namespace pennon
