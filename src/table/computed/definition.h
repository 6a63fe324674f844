// What a table knows of some columns that are computed together. It is data only: a function is
// known by its version, and nothing is ever loaded from a table.
#pragma once

#include "table/computed/checked_columns.h"
#include "table/computed/seals.h"

namespace pennon::table {

struct Definition {
  /// A top-level column that it reads or writes, as that was when it was recorded.
  struct Column {
    std::string name;
    int64_t id = 0;
    /// By `SpellValueType`.
    std::string type;
  };

  /// A function's rule that has given values, which some rows may still have.
  struct Proven {
    uint64_t id = 0;
    std::string code;
    std::vector<std::string> checked_columns;

    bool operator==(const Proven&) const = default;
  };

  std::vector<std::string> columns;

  // The rule. When any of these changes, every row is stale.
  /// One expression for each column, or none for a function.
  std::vector<std::string> sql;
  std::vector<std::string> read_columns;
  /// The columns whose hash a stamp holds: `read_columns`, with stand-ins for large ones.
  std::vector<std::string> checked_columns;
  std::string version;
  std::string arguments;
  std::string filter;

  /// Identifies the rule in stamps and seals. It is its hash, and stays through a rename.
  uint64_t id = 0;
  bool keeps_edits = true;
  /// As in `ComputedColumns`. The code is stored only in `proven`.
  std::string transform;
  std::string code;
  /// The name of the stamp column; empty for SQL.
  std::string stamp;
  std::vector<Column> recorded_columns;
  std::vector<Proven> proven;
  /// Why the table cannot say which values are right, if so. Only the user can then decide whether
  /// they are kept or overwritten.
  std::string doubt;
  /// Stored beside the JSON.
  Seals seals;

  static Result<Definition> Parse(std::string json);
  std::string Serialize() const;

  const std::string& name() const { return columns[0]; }
  bool is_sql() const { return !sql.empty(); }
  bool Writes(std::string_view column) const;
  bool HasSameRule(const Definition& other) const;
  uint64_t HashOfRule() const;
  /// Null unless this rule has given values.
  const Proven* proof() const;
  /// Whether it gave them with other code, as far as the two hashes can be compared.
  bool CodeHasChanged() const;

  /// The top-level columns that it reads or filters on, each once. A name takes the spelling of the
  /// one of `known` that it means, if there is one.
  Result<std::vector<std::string>> Inputs(std::span<const std::string> known) const;
  /// Follows renames of top-level columns, given by their old names. `known` are all old names.
  Status Rename(const file::Metadata& new_names, std::span<const std::string> known);
};

/// The doubt about a table's values once `given` has taken the place of `recorded`; empty if none.
std::string DoubtAfter(const Definition& recorded, const Definition& given);

/// The part of a definition's id that a stamp holds.
inline uint32_t IdInStamps(uint64_t id) { return id >> 32; }

std::vector<std::string> NamesOf(const file::Schema& schema);

}  // namespace pennon::table
