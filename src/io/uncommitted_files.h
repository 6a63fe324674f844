#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "io/location.h"

namespace pennon::io {

/// Owns the files of an attempt, and removes them unless they pass to another owner. It would
/// rather leave an orphan than lose a file that a version names. Thread-safe.
class UncommittedFiles {
 public:
  UncommittedFiles() = default;
  UncommittedFiles(const UncommittedFiles&) = delete;
  UncommittedFiles& operator=(const UncommittedFiles&) = delete;
  ~UncommittedFiles();

  /// Call before creating the file.
  void Track(Location file);
  /// A directory that this attempt may bring into being, to be removed if it ends up empty.
  /// Parents come before their children.
  void TrackDirectory(Location directory);

  /// The tracked files that are gone, as after another tool's cleanup.
  Result<std::vector<Location>> FindMissing();

  /// Removes tracked files now; or a tracked directory, with the tracked files in it.
  void Discard(const Location& file) { Discard(std::span(&file, 1)); }
  void Discard(std::span<const Location> files);
  void DiscardDirectory(const Location& directory);
  /// Removes all that is tracked now, as the destructor would.
  void DiscardAll();

  /// Call before anything that may make a version or a checkpoint name the files.
  void Release() { owned_ = false; }
  /// Call only when that has definitely not happened; never after a timeout.
  void Reclaim() { owned_ = true; }

 private:
  std::mutex mutex_;
  std::map<std::string, Location> files_;
  std::vector<Location> directories_;
  std::atomic<bool> owned_ = true;
};

}  // namespace pennon::io
