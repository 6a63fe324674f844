#pragma once

#include <deque>
#include <mutex>

#include "io/object/client.h"

namespace pennon::io {

/// Reads an object with ranged requests. It keeps the object's end once that was read, since a
/// file's footer, its metadata and its smallest columns lie there.
class ObjectReader final : public ReadableFile {
 public:
  /// Without a size, it fetches the object's end, which tells the size and is read next anyway.
  /// Where that cannot be asked for, it fetches the start, which is all of a small object.
  static Result<std::shared_ptr<ReadableFile>> Open(std::shared_ptr<const Client> client,
                                                    std::string path, std::optional<int64_t> size);

  const std::shared_ptr<const Client>& client() const { return client_; }
  const std::string& path() const { return path_; }

  const std::string& name() const override { return name_; }
  int64_t size() const override { return size_; }
  Traits traits() const override;
  Status Read(int64_t offset, std::span<const Target> targets) override;
  bool ReadIfCached(int64_t offset, std::span<const Target> targets) override;
  void ExpectReadsIn(Range bytes) override;
  Status FetchWhole() override;

 private:
  /// A stretch that its first read fetches whole, while other reads in it wait.
  struct Window {
    Range range;
    /// A forked child passes the window by, since it may have been locked at the fork.
    int process;
    std::mutex mutex;
    std::string bytes;
  };

  std::shared_ptr<Window> WindowAround(Range wanted);
  Result<std::string> FetchAll(Range range);
  Status FetchTail();
  Status Fetch(Range wanted, std::span<const Target> targets);

  std::shared_ptr<const Client> client_;
  std::string path_;
  std::string name_;
  int64_t size_ = 0;
  /// Guards `tail_` and `windows_` once the reader is open.
  std::mutex mutex_;
  std::string tail_;
  /// The newest comes first.
  std::deque<std::shared_ptr<Window>> windows_;
};

}  // namespace pennon::io
