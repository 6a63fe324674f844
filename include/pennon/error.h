#pragma once

#include <cstdint>

#include <arrow/status.h>

#include "pennon/export.h"

namespace pennon {

/// What a failed `arrow::Status` from Pennon means to its caller.
enum class ErrorKind : uint8_t {
  /// A wrong name, type, expression, option or value. Nothing was changed.
  kInvalidInput,
  /// A valid request or table that Pennon cannot serve safely.
  kUnsupported,
  /// The store failed, or a file is missing.
  kStorage,
  /// Stored bytes are damaged.
  kCorruptData,
  /// Another writer's commit rules this one out. Nothing was committed.
  kCommitConflict,
  /// The commit may have landed. No file was deleted.
  kCommitUnknown,
  /// The caller asked to stop.
  kCancelled,
  /// A call of a transform passed its timeout on every try.
  kTimeout,
  /// Anything else, such as a lack of memory.
  kOther,
};

/// Classifies a status that is not OK.
PENNON_EXPORT ErrorKind KindOf(const arrow::Status& status);

}  // namespace pennon
