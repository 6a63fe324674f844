// Tags and branches. Each is a JSON file under `_refs/` in the table's own folder, whichever branch
// it is about. A branch is a table of its own, in `tree/NAME/`.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

/// One branch of a table, which need not exist.
struct Branch {
  /// The folder of the main branch.
  Storage table;
  /// Empty for the main branch.
  std::string name;

  /// Refuses a version of a branch that does not lie in that branch's folder, as a copy does not.
  static Result<Branch> Of(const Snapshot& snapshot);
  /// The one whose folder this is. It reads a manifest only if the path could be a branch's.
  static Result<Branch> InFolder(const Storage& folder);

  /// Another branch of the same table, which must exist. Users call the main one `main`.
  Result<Branch> Sibling(const std::string& other) const;

  Storage folder() const;
  /// The name that users know it by.
  std::string label() const { return name.empty() ? std::string(kMainBranch) : name; }
};

struct Ref {
  /// The version that a tag names, or that a branch began at.
  int64_t version = 0;
  /// The branch that this version is on; empty for the main one.
  std::string branch;
  int64_t manifest_size = 0;
  /// For a branch, in Unix seconds.
  int64_t created_at = 0;
};

using Refs = std::map<std::string, Ref>;

// In these, `table` is the folder of the main branch.
Result<Refs> ListTags(const Storage& table);
Result<Refs> ListBranches(const Storage& table);
Result<Ref> ReadTag(const Storage& table, const std::string& name);
Status DeleteTag(const Storage& table, const std::string& name);

/// With `move` the tag must exist, and otherwise it must not.
Status SetTag(const Snapshot& snapshot, const std::string& name, bool move);

/// Refuses a name that Lance would not give a branch.
Status CheckBranchName(const std::string& name);

/// Refuses the folder of a new table, if it is the place of a branch of another.
Status CheckIsNoBranchFolder(const Storage& folder);

/// Where the branch's ref is, if it has one.
Result<std::optional<io::Location>> FindBranchRef(const Branch& branch);
/// Says that `branch` begins at `parent`. Gives false if it has a ref already.
Result<bool> CreateBranchRef(const Branch& branch, const Snapshot& parent);

}  // namespace pennon::table
