#pragma once

#include "io/uncommitted_files.h"

namespace pennon::file {

/// Makes the sidecars of one new data file, for all its columns. Not thread-safe.
class Sidecars {
 public:
  struct New {
    uint32_t id = 0;
    std::unique_ptr<io::WritableFile> file;
  };

  /// `owner` has each one from before it exists. Without an owner there can be none. Each may
  /// hold `buffer_bytes` that it has not sent yet.
  Sidecars(io::Location data_file, io::UncommittedFiles* owner, int64_t buffer_bytes)
      : data_file_(std::move(data_file)), owner_(owner), buffer_bytes_(buffer_bytes) {}

  bool allowed() const { return owner_ != nullptr; }
  /// Their ids count from 1 up to this.
  uint32_t count() const { return last_id_; }
  Result<New> Create();

  /// Only a file under the table's own root, since a link changes its time.
  bool CanLink(const io::Location& sidecar) const {
    return allowed() && sidecar.store == data_file_.store;
  }
  /// Gives the id that the sidecar of another data file has here after `FinishLinks`.
  uint32_t Link(const io::Location& sidecar);
  Status FinishLinks();

 private:
  io::Location Next();

  const io::Location data_file_;
  io::UncommittedFiles* const owner_;
  const int64_t buffer_bytes_;
  uint32_t last_id_ = 0;
  /// From where, and to where.
  std::vector<std::pair<std::string, std::string>> links_;
};

}  // namespace pennon::file
