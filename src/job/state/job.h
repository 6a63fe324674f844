// Beginning a job, or finding it again by its id.
#pragma once

#include "job/state/job_record.h"
#include "table/job_folder.h"
#include "table/lease.h"

namespace pennon::job {

/// A job, as a driver holds it.
struct Job {
  table::JobFolder folder;
  Spec spec;
  /// The latest version that the driver has seen.
  table::Snapshot head;
  /// Whether its record is stored. One that has no id, and stays in one process, needs none.
  bool recorded = false;
  /// Whether this driver has begun it, so that no earlier one has left work or a commit.
  bool is_new = false;
  /// A job without an id counts as running for as long as the process that made it holds this.
  std::shared_ptr<table::Lease> lease;

  /// Stores the record if it has none yet. Call it before anything is written into its folder.
  Status EnsureRecorded();
};

struct JobRequest {
  /// Such as `update_columns`.
  std::string operation;
  std::string id;
  Arguments arguments;
  VersionRef read_version;
  /// Whether tasks write into its folder, or run in other processes. Either takes a record, which
  /// a job that only turns out to need it gets from `Job::EnsureRecorded`.
  bool shared = false;
  /// Whether a later driver may commit it although it has no id.
  bool outlives_driver = false;
  /// Nothing is stored or changed for a dry run.
  bool dry_run = false;
};

/// Checks a request against a version, and says what the job's tasks will share.
using PlanSpec = std::function<Result<Spec>(const table::Snapshot& start)>;

/// Gives the job that has the id, which the same call must have begun; or else begins one, on
/// `head` or on the `read_version`. A job that failed before it had any value gives way to another
/// call.
Result<Job> OpenJob(const table::Snapshot& head, const JobRequest& request, const PlanSpec& plan);

/// Refuses an id that no job has.
Result<table::JobFolder> FindJob(const table::Storage& storage, const std::string& id);

}  // namespace pennon::job
