// The columns that LanceDB derives: computed columns, and the vectors of embedding functions. It
// records them in metadata, by name, and Lance knows nothing of them. These checks refuse what
// LanceDB itself refuses, since their values would go stale or could no longer be computed.
#pragma once

#include "file/schema.h"

namespace pennon::table {

/// `written` are top-level fields of `table`, which may have been renamed since.
Status CheckLanceDbAllowsAppend(const file::Schema& table, std::span<const file::Field> written);
Status CheckLanceDbAllowsUpdate(const file::Schema& table, std::span<const file::Field> written);

/// What an alteration or a drop does to one top-level column.
struct ColumnEdit {
  enum class Kind : uint8_t { kNullability, kRename, kCast, kDrop };

  std::string column;
  Kind kind;
  /// Whether it is done to a field inside the column.
  bool nested = false;
};

/// `edits` are all those of one commit.
Status CheckLanceDbAllowsEdits(const file::Schema& table, std::span<const ColumnEdit> edits);

/// Makes a computed column an ordinary one.
void RemoveComputedMarks(file::Field& field);

}  // namespace pennon::table
