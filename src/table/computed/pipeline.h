#pragma once

#include "pennon/refresh_options.h"
#include "table/computed/recorded.h"

namespace pennon::table {

/// One definition among those of a table.
struct Stage {
  /// It has what `recorded` knows of the values; and its seals and id if their rules are the same.
  Definition definition;
  /// What the caller gave for it; null if only the table has it.
  const ComputedColumns* given = nullptr;
  /// The table's definition for any of the same columns.
  std::optional<Definition> recorded;
  /// The top-level columns that it reads or filters on.
  std::vector<std::string> inputs;
  /// The places of the stages that compute those, directly or not.
  std::set<size_t> ancestors;
};

/// The given definitions, and those that the table records for other columns. Each comes after its
/// ancestors. It refuses a cycle, and a definition that is wrong whatever the rows are.
Result<std::vector<Stage>> ArrangeStages(const Manifest& manifest,
                                         std::span<const ComputedColumns> computed);

/// The place of the stage that computes a column.
Result<size_t> FindStage(std::span<const Stage> stages, const std::string& column);

}  // namespace pennon::table
