// What a job keeps in the table's own store, out of the way of other tools' cleanup.
//
//     _pennon/jobs/{id}/job          its record
//     _pennon/jobs/{id}/{nonce}/     everything else; the nonce tells it from an earlier job's
//
// The record is made before anything else and removed first, so whatever lies there without one
// belongs to nobody. The job's data files lie elsewhere: see `table/job_files.h`.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

inline constexpr std::string_view kJobsDirectory = "_pennon/jobs";

/// Cheap to copy, and thread-safe.
class JobFolder {
 public:
  struct Record {
    /// The format that this release writes. It reads all up to that one.
    static constexpr int64_t kFormat = 2;

    std::string nonce;
    /// The version that the job began on.
    int64_t version = 0;
    std::string body;
    /// Set once the job has committed.
    std::optional<std::string> result;
    int64_t format = kFormat;

    static Result<Record> Parse(std::string_view message);
    std::string Serialize() const;
  };

  /// Makes no request.
  JobFolder(const Storage& table, std::string id, Record record);

  /// An id for a job that was given none.
  static std::string MakeUpId();
  /// A new job that is not stored yet. An empty id stands for a made-up one.
  static JobFolder Draft(const Storage& table, int64_t version, const std::string& id,
                         std::string body);
  /// Stores the record of a draft. Gives the job that has the id already, if there is one.
  Result<JobFolder> Store() const;

  static Result<std::optional<JobFolder>> Find(const Storage& table, const std::string& id);
  /// Removes a record that cannot be read. Gives what is left of its job, as far as the names in
  /// its folder tell.
  static Result<std::vector<JobFolder>> DeleteDamagedRecord(const Storage& table,
                                                            const std::string& id);
  /// The id that a folder's name stands for.
  static std::string IdOf(std::string_view name);

  const std::string& id() const { return id_; }
  /// Whether a caller chose the id, and so may come back for the job.
  bool named() const { return !id_.starts_with('~'); }
  /// The record as it was when it was read.
  const Record& record() const { return record_; }
  const Storage& table() const { return table_; }
  /// The folder that holds the record and `home()`.
  io::Location location() const;
  /// Has the job's own folder as its root, and the table's bases.
  const Storage& home() const { return home_; }
  /// What the names of all the job's files in the table's data directory begin with.
  std::string file_prefix() const { return record_.nonce + "-"; }

  /// The same job, with its folder under another root.
  JobFolder HomedIn(const Storage& root) const;

  /// Reads the record again, and gives the result, if any. It is a conflict if the job is gone.
  Result<std::optional<std::string>> Recheck() const;

  /// Stores what `edit` makes of the record as it is now. Does nothing if the job is gone.
  Status EditRecord(const std::function<Status(Record&)>& edit) const;
  /// No driver will commit the job afterwards.
  Status DeleteRecord() const;
  /// Removes all of the folder but the record.
  Status DeleteFiles() const;
  /// Removes the folders that are empty.
  void Prune() const;

 private:
  Storage table_;
  std::string id_;
  Record record_;
  Storage home_;
};

/// Removes the folders that hold jobs and leases, if they are empty.
void PruneJobs(const Storage& table);

}  // namespace pennon::table
