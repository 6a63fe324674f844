#pragma once

#include <mutex>
#include <variant>

#include "base/memory.h"
#include "base/task.h"
#include "file/blob/externals.h"
#include "file/container.h"
#include "io/uncommitted_files.h"
#include "pennon/blob_options.h"
#include "pennon/stop.h"

namespace pennon::file {

/// Less than this is not worth a page of its own, which every reader would pay for.
inline constexpr int64_t kWorthAPage = 1 << 20;

struct WriterOptions {
  Version version = kDefaultVersion;
  /// The most that is held for all columns together: rows that await a page, pages on their
  /// way to the file, and parts on their way to an object store. One row or part may exceed it.
  int64_t cache_bytes = int64_t{256} << 20;
  /// The size of a page's rows in memory, unless the cache is too small for that.
  int64_t page_bytes = 4 << 20;
  /// Whether a file of the same name gives way once this one is whole.
  bool replace = false;
  /// Promises that the arrays to write stay in memory, unchanged, until the file is finished. The
  /// writer may then read them after the call that gives them.
  bool values_stay = false;
  /// With one, the file is sure to be durable only once that group has been synced.
  io::SyncGroup* sync_group = nullptr;
  StopCheck stop;

  BlobOptions blobs;
  /// Without it, no blob can be given by its URI.
  std::shared_ptr<const ExternalBlobs> externals;
  /// Without one, all blobs go into the file itself.
  io::UncommittedFiles* sidecar_owner = nullptr;
};

/// Bytes of another file, to be copied without being looked at.
struct StoredBytes {
  io::ReadableFile* file;
  Range bytes;

  Status AppendTo(io::WritableFile& target, const StopCheck& stop) const;
};

/// A page that has no place in a file yet.
struct NewPage {
  int64_t rows = 0;
  std::string encoding;
  std::vector<std::variant<std::shared_ptr<arrow::Buffer>, StoredBytes>> buffers;
};

using EmitPage = std::function<Status(const NewPage&)>;

/// Makes pages in parallel, appends each to the file as soon as it is ready, and ends the file with
/// the metadata that puts them in order. Not thread-safe.
class PageSink {
 public:
  /// `columns` is the number that will be added, which share the cache.
  PageSink(std::unique_ptr<io::WritableFile> file, const WriterOptions& options, int64_t columns);

  const WriterOptions& options() const { return options_; }
  Version version() const { return options_.version; }
  /// How much one column may collect before it must submit.
  int64_t page_bytes() const { return page_bytes_; }
  /// Set once the caller has asked to stop.
  Status Poll() const { return options_.stop.Poll(); }

  /// Returns its index.
  int32_t AddColumn(Column column = {});

  /// Queues `make`, which emits the column's next pages and works in about `bytes` of memory. Waits
  /// while too much is queued. A failure may be that of an earlier call.
  Status Submit(int32_t column, int64_t bytes, std::function<Status(const EmitPage&)> make);

  /// Writes the column's next page before it returns.
  Status Write(int32_t column, const NewPage& page);

  /// Writes bytes that no page lists, and returns where they lie. Thread-safe.
  Result<Range> WriteBuffer(Bytes bytes);
  Result<Range> WriteBuffer(StoredBytes stored);
  /// Returns its index; the schema has index 0.
  Result<int64_t> AddGlobalBuffer(Bytes bytes);

  /// The bytes written so far. Thread-safe.
  int64_t size() const { return size_; }

  /// Makes the file durable, and returns its size.
  Result<int64_t> Finish(const Descriptor& descriptor);

  /// Waits for the running calls of `make`, and drops the others.
  void Abandon() { queue_.reset(); }

 private:
  struct Written {
    int32_t column = 0;
    std::vector<Page> pages;
  };

  Status MakeRoom(int64_t bytes);
  Status CollectOldest();
  Result<Page> WritePage(const NewPage& page);
  /// These need the lock.
  Status Align();
  Result<Range> Append(Bytes bytes);
  Result<Range> Append(StoredBytes stored);
  Status Flush();

  const WriterOptions options_;
  const int64_t page_bytes_;
  std::vector<Column> columns_;
  std::vector<Range> global_buffers_;

  std::mutex mutex_;
  std::unique_ptr<io::WritableFile> file_;
  ByteVector small_writes_;
  std::atomic<int64_t> size_ = 0;

  std::optional<TaskQueue<Written>> queue_;  // Last, so that its tasks end first.
};

}  // namespace pennon::file
