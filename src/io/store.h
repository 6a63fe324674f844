// The few things that Pennon asks of a file system or an object store.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/row_set.h"
#include "pennon/storage.h"

namespace pennon::io {

class SyncGroup;

/// Whether the failure says that a file is not there.
bool IsNotFound(const Status& status);
Status NotFound(std::string_view name);

/// What suits a store's latency.
struct Traits {
  /// Reading this many unwanted bytes is cheaper than another request.
  int64_t max_gap = 0;
  /// Longer reads are cut, so that their parts can run in parallel.
  int64_t max_request = 0;
  /// Whether a request takes so long that far more should be under way than there are cores.
  bool remote = false;
};

/// Running totals, shared by the stores of one table.
struct Traffic {
  std::atomic<int64_t> reads = 0;
  std::atomic<int64_t> bytes_read = 0;
  std::atomic<int64_t> bytes_written = 0;
};

/// A stretch of a read: where its bytes go, or null if they are not wanted.
struct Target {
  uint8_t* data = nullptr;
  int64_t size = 0;
};

/// A file that does not change. Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  /// Its path or URI, for messages and cache keys.
  virtual const std::string& name() const = 0;
  virtual int64_t size() const = 0;
  virtual Traits traits() const = 0;

  /// Fills the targets from consecutive bytes, with one request. A short file is corrupt data.
  virtual Status Read(int64_t offset, std::span<const Target> targets) = 0;

  /// The same if it needs no waiting. After false, the targets hold anything.
  virtual bool ReadIfCached(int64_t /*offset*/, std::span<const Target> /*targets*/) {
    return false;
  }

  /// A hint that several small reads will fall into these bytes, one after another. Where requests
  /// are slow, the first of them may then fetch all.
  virtual void ExpectReadsIn(Range /*bytes*/) {}
  /// Where requests are slow, takes the whole file into memory, so that no later read makes one.
  virtual Status FetchWhole() { return Status::OK(); }
};

/// A new file. Not thread-safe. Destroying it before `Close` has succeeded removes it, and after
/// any failure that is all that is left to do.
class WritableFile {
 public:
  virtual ~WritableFile() = default;

  /// Asks the file to hold at most `bytes` that are not sent yet, and returns how much it may hold:
  /// less if it needs less, and more if the store takes no smaller parts.
  virtual int64_t LimitBuffers(int64_t /*bytes*/) { return 0; }

  virtual Status Append(Bytes bytes) = 0;
  /// Appends bytes of another file, which may be in another store.
  virtual Status AppendFrom(ReadableFile& source, Range bytes);
  /// Makes the file and its name durable.
  virtual Status Close() = 0;
  /// The same, but it may leave that to the group.
  virtual Status CloseInto(SyncGroup& /*group*/) { return Close(); }
};

struct Entry {
  std::string name;
  bool directory = false;
};

struct FileStatus {
  int64_t size = 0;
  std::chrono::system_clock::time_point modified;
};

struct TreeEntry {
  /// Relative to the directory that was listed, with `/` between its parts.
  std::string path;
  FileStatus status;
};

/// Thread-safe. Directories come into being as files need them.
class Store {
 public:
  virtual ~Store() = default;

  /// The URI or plain path by which users know `path`.
  virtual std::string Name(const std::string& path) const = 0;
  virtual Traits traits() const = 0;
  /// Says why, if nothing can be committed to this store.
  virtual Status CheckWritable() const { return Status::OK(); }
  /// Takes its credentials from what `current` gives at each request, which must be quick. Call it
  /// before any request.
  virtual void RenewFrom(const std::function<Result<StorageOptions>()>& /*current*/) {}

  /// Knowing the size saves a request; a missing file may then show only when it is read.
  virtual Result<std::shared_ptr<ReadableFile>> Open(const std::string& path,
                                                     std::optional<int64_t> size) = 0;
  virtual Result<FileStatus> Stat(const std::string& path) = 0;
  /// What lies directly in a directory, in any order. Nothing, if there is no such directory.
  virtual Result<std::vector<Entry>> List(const std::string& directory) = 0;
  /// The same, but it may stop after the first few hundred in the order of their names.
  virtual Result<std::vector<Entry>> ListFirst(const std::string& directory) {
    return List(directory);
  }
  /// Every file below a directory, at any depth and in any order. A symbolic link counts as a file.
  Result<std::vector<TreeEntry>> ListTree(const std::string& directory) {
    return ListStartingWith(directory, "");
  }
  /// The same for the files and folders in the directory whose names begin with `start`.
  virtual Result<std::vector<TreeEntry>> ListStartingWith(const std::string& directory,
                                                          const std::string& start);

  /// `path` must be a name that nobody else uses.
  virtual Result<std::unique_ptr<WritableFile>> Create(const std::string& path) = 0;
  /// The same for any name. A file that has it stays until `Close` takes its place.
  virtual Result<std::unique_ptr<WritableFile>> CreateOver(const std::string& path) {
    return Create(path);
  }
  /// Creates or replaces a file in one step, durably if that is asked for.
  virtual Status Replace(const std::string& path, Bytes bytes, bool durable) = 0;
  /// Creates a file in one step, unless the name is taken, which gives false. Either way the file
  /// of that name is then durable. A failure has created nothing, unless it is `kCommitUnknown`.
  virtual Result<bool> CreateIfAbsent(const std::string& path, Bytes bytes) = 0;
  /// Refuses a store on which `CreateIfAbsent` cannot work, or could overwrite a file. It may write
  /// and delete a file in `directory`, once in a process.
  virtual Status CheckCreateIfAbsent(const std::string& /*directory*/) { return Status::OK(); }
  /// Makes that check, and creates an empty file under a name that nobody else uses. A server is
  /// tested on that very file, which saves two requests. After a failure the file may exist.
  virtual Status CheckAndTouch(const std::string& directory, const std::string& path) {
    ARROW_RETURN_NOT_OK(CheckCreateIfAbsent(directory));
    return Replace(path, {}, false);
  }
  /// How long to wait before a retry, counted from 0, of a request that the store does not repeat
  /// by itself. Nothing once the store's options allow no more.
  virtual std::optional<std::chrono::milliseconds> PauseBefore(
      int /*retry*/, std::chrono::milliseconds /*waited*/) const {
    return std::nullopt;
  }
  /// Gives the content of `from` a second, durable name that nobody else uses, as cheaply as the
  /// store can. The new file counts as modified now.
  virtual Status Link(const std::string& from, const std::string& to);

  /// A missing file is no failure.
  virtual Status Delete(const std::string& path) = 0;
  /// Tries them all, in parallel, and returns the first failure.
  virtual Status DeleteMany(std::span<const std::string> paths);
  /// Discards what dead writers began and never closed, which no listing shows, for all the paths
  /// that begin with `start`. Nobody may write to those any more.
  virtual Status AbortUploads(const std::string& /*start*/) { return Status::OK(); }
  /// Removes a directory if there is one and it is empty.
  virtual void Prune(const std::string& /*directory*/) {}
};

/// Does parts that do not depend on each other: at once if the store is remote, and else in their
/// order. Returns the first failure in that order, after which later parts may not have been done.
Status Overlap(const Store& store, std::initializer_list<std::function<Status()>> parts);

}  // namespace pennon::io
