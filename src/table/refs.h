// Tags and branches, each a JSON file under `_refs/`.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

struct Ref {
  /// The version that a tag names, or that a branch began at.
  int64_t version = 0;
  /// The branch that this version is on; empty for the main one.
  std::string branch;
  int64_t manifest_size = 0;
};

using Refs = std::map<std::string, Ref>;

Result<Refs> ListTags(const Storage& storage);
Result<Refs> ListBranches(const Storage& storage);

/// Refuses a tag that points into a branch.
Result<int64_t> TaggedVersion(const Storage& storage, const std::string& name);

/// With `move` the tag must exist, and otherwise it must not.
Status SetTag(const Snapshot& snapshot, const std::string& name, bool move);
Status DeleteTag(const Storage& storage, const std::string& name);

}  // namespace pennon::table
