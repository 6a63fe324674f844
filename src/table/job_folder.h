// What a job keeps in the table's own store, out of the way of other tools' cleanup.
//
//     _pennon/jobs/{id}/job          its record
//     _pennon/jobs/{id}/{nonce}/     everything else; the nonce tells it from an earlier job's
//
// The record is a protobuf message: 1 format (1), 2 nonce, 3 version, 4 body, 5 result. It is made
// before anything else and removed first, so whatever lies there without one belongs to nobody.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

inline constexpr std::string_view kJobsDirectory = "_pennon/jobs";

/// Cheap to copy, and thread-safe.
class JobFolder {
 public:
  struct Record {
    std::string nonce;
    /// The version that the job began on.
    int64_t version = 0;
    std::string body;
    /// Once it has committed.
    std::optional<std::string> result;
  };

  /// Makes no request.
  JobFolder(const Storage& table, std::string id, Record record);

  /// Gives the job that has the id already, if there is one. An empty id stands for a fresh one.
  static Result<JobFolder> Create(const Storage& table, int64_t version, const std::string& id,
                                  std::string body);
  static Result<std::optional<JobFolder>> Find(const Storage& table, const std::string& id);
  /// For a job whose record is damaged. What it has in the data directory is left to a cleanup.
  static Status DeleteUnread(const Storage& table, const std::string& id);
  /// The id that a folder's name stands for.
  static std::string IdOf(std::string_view name);

  const std::string& id() const { return id_; }
  /// Whether a caller chose the id, and so may come back for the job.
  bool named() const { return !id_.starts_with('~'); }
  /// As it was when it was read.
  const Record& record() const { return record_; }
  const Storage& table() const { return table_; }
  /// Has the job's own folder as its root, and the table's bases.
  const Storage& home() const { return home_; }

  /// The same job, with its files under another root.
  JobFolder HomedIn(const Storage& root) const;

  /// Reads the record again, and gives the result, if any. It is a conflict if the job is gone.
  Result<std::optional<std::string>> Recheck() const;

  /// After either of these, no driver will commit the job.
  Status RecordResult(std::string result) const;
  Status DeleteRecord() const;
  /// Removes all but the record.
  Status DeleteFiles() const;

 private:
  Storage table_;
  std::string id_;
  Record record_;
  Storage home_;
};

/// Removes the folders that hold jobs and leases, if they are empty.
void PruneJobs(const Storage& table);

}  // namespace pennon::table
