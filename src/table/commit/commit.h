// The one way in which a new version comes into being.
#pragma once

#include <functional>

#include "io/uncommitted_files.h"
#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// The version that would follow some head, and what to tell other writers about it.
struct Change {
  /// `Commit` sets its version, time and transaction.
  Manifest manifest;
  Operation operation = Operation::kUnknown;
  /// The operation's message, which must name every fragment and field that it touches.
  std::string body;
  file::Metadata properties;
  /// Told the name of the transaction's file before anything is written. A failure ends the commit.
  std::function<Status(const std::string&)> announce;
  /// Asked after that, perhaps on another thread, whether the version may still be published.
  std::function<Status()> confirm;
};

/// Works out the change on top of `head`, says why there can be none, or gives nothing if no commit
/// is wanted now. It is called again whenever another writer gets in first, and must be quick.
using Derive = std::function<Result<std::optional<Change>>(const Snapshot& head)>;

/// Commits atomically and durably on top of the latest version, and returns the new one; or the
/// head, if `derive` gave nothing. `files` pass to the version if it lands, and are kept if that
/// cannot be told, which is a `kCommitUnknown`. After any other failure nothing was committed.
Result<Snapshot> Commit(Snapshot known, const Derive& derive, io::UncommittedFiles& files,
                        const StopCheck& stop = {});

/// Commits the first version of a branch into `folder`. It has the number of `parent`.
Result<Snapshot> CommitClone(const Snapshot& parent, const Storage& folder, Change change);

}  // namespace pennon::table
