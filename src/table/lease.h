// Tells Pennon's cleanup that an operation is running. A lease is an empty file,
//
//     _pennon/leases/v1-{version}-{start in Unix seconds}-{process}-{job id}
//
// which counts until its process is known to have ended, or it has not been touched for an hour.
#pragma once

#include <thread>

#include "table/snapshot.h"

namespace pennon::table {

class Lease {
 public:
  /// Protects this version, all later ones, and the files written from now on.
  static Result<std::unique_ptr<Lease>> Take(const Snapshot& snapshot, const std::string& job_id);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

 private:
  Lease(io::Location root, io::Location file);

  const io::Location root_;
  const io::Location file_;
  const std::string process_;
  std::unique_ptr<std::jthread> renewer_;
};

/// What the running operations need, all together.
struct Leases {
  /// The version that each protects, by its job's id.
  std::map<std::string, int64_t> versions;
  std::chrono::system_clock::time_point earliest_start =
      std::chrono::system_clock::time_point::max();
  /// The files of those that no longer count.
  std::vector<io::Location> expired;
};

Result<Leases> ReadLeases(const Storage& storage);

}  // namespace pennon::table
