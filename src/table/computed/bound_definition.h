#pragma once

#include "table/computed/definition.h"
#include "table/read/filter.h"
#include "table/snapshot.h"

namespace pennon::table {

/// A definition, resolved against one schema. Thread-safe.
struct BoundDefinition {
  /// The inputs must exist. The outputs and the stamp need not.
  static Result<BoundDefinition> Make(Definition definition, const file::Schema& schema);

  bool is_stored() const { return !outputs.empty(); }
  /// The outputs, and then any stamp.
  std::vector<file::Field> targets() const { return stored.fields(); }

  /// Whether the fragment stores any output or stamp.
  Result<bool> HasValuesIn(const FragmentEntry& entry) const;
  /// Equal for two fragments if the same files hold all that decides whether their rows are stale.
  Result<uint64_t> DigestOf(const FragmentEntry& entry) const;
  /// The definition's seal for this state of a fragment, if it has one.
  Result<std::optional<Seals::Seal>> SealOf(const FragmentEntry& entry) const;
  /// Seals a fragment whose rows came unchanged from `sources`, if all of those are sealed.
  Status InheritSeal(std::span<const FragmentEntry> sources, const FragmentEntry& made);
  /// Adds seals for the fragments that compactions have made of sealed ones, as far as the log
  /// still tells.
  Status CarrySeals(const Snapshot& head);

  Definition definition;
  /// The columns whose hash a stamp holds, or those that the SQL reads.
  CheckedColumns checked;
  /// The same for earlier rules that hashed other columns, by `IdInStamps`; nothing where those are
  /// gone.
  std::map<uint32_t, std::optional<CheckedColumns>> checked_earlier;
  std::optional<Computation> computation;
  std::optional<Filter> filter;
  /// Empty unless the table has all of them, and any stamp.
  std::vector<file::Field> outputs;
  /// Reads `targets()`, in the form that writers take.
  Projection stored;
  /// The ids of all the above, in an order that tells them apart.
  std::vector<int32_t> field_ids;
};

}  // namespace pennon::table
