#pragma once

#include "job/operation.h"
#include "table/computed/bound_definition.h"
#include "table/computed/recorded.h"

namespace pennon::job {

/// Keeps the table's record of one definition, and its seals, up to date through a refresh's
/// commits. Not thread-safe.
class DefinitionKeeper {
 public:
  /// What a refresh has shown by one of its commits.
  struct Evidence {
    /// Whether the code has given a value, or the user vouches for it.
    bool works = false;
    /// Whether it has done all that it was asked for.
    bool settled = false;
  };

  /// `bound` has the seals that are known so far. `recorded` is what the table has for its columns.
  DefinitionKeeper(table::BoundDefinition bound, std::optional<table::Definition> recorded)
      : bound_(std::move(bound)), recorded_(std::move(recorded)) {}

  const table::BoundDefinition& bound() const { return bound_; }

  /// A conflict if another writer has redefined, renamed or undeclared the columns.
  Status Follow(const table::Snapshot& head) const;

  /// Whether the table's record lacks anything that is known by now.
  bool IsAhead() const;

  /// Adds the definition to `change`, with `fresh` as the seals for these of its fragments. Without
  /// a change, it makes one if the record would learn anything.
  Status Record(const table::Snapshot& head, const std::map<int64_t, table::Seals::Seal>& fresh,
                std::span<const table::Update::Moved> moved, Evidence evidence,
                std::optional<table::Change>& change) const;
  /// Takes over the seals that a commit has recorded.
  Status NoteCommit(const table::Snapshot& head);

 private:
  table::BoundDefinition bound_;
  std::optional<table::Definition> recorded_;
};

}  // namespace pennon::job
