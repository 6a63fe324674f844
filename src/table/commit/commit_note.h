#pragma once

#include "file/schema.h"

namespace pennon::table {

/// What a commit says about itself, in its transaction's properties.
struct CommitNote {
  /// Such as `refresh`. Empty for other tools' commits.
  std::string operation;
  std::vector<std::string> columns;
  std::string transform;
  std::string transform_version;
  /// Under the key that pylance uses for its own.
  std::string message;
  /// For `restore_columns`: the version that the values are from. Otherwise 0.
  int64_t restored_version = 0;

  /// What it cannot read is left empty.
  static CommitNote Parse(const file::Metadata& properties);
  file::Metadata ToProperties() const;
};

/// `a = x + 1, b = y`, or only the expression if there is one.
std::string SpellSql(std::span<const std::string> columns, std::span<const std::string> sql);

}  // namespace pennon::table
