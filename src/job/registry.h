// Finding jobs again, by their ids.
#pragma once

#include "job/checkpoint.h"
#include "job/publisher.h"

namespace pennon::job {

/// The parts of an identity that every job has, and the spellings for the others.
Identity IdentityOf(const VersionRef& read_version, const BlobOptions& blobs);
std::string Spell(std::span<const std::string> names);
std::string Spell(const arrow::Schema& schema);

/// Nothing unless the job has committed. With `conclude`, it does what its driver left undone.
Result<std::optional<Outcome>> FindOutcome(const table::JobFolder& folder,
                                           const table::Snapshot& any, bool conclude);

/// The version that the job began on; or the oldest after it that is left, if that still has the
/// columns of `spec`.
Result<table::Snapshot> StartOf(const table::JobFolder& folder, const Spec& spec,
                                const table::Snapshot& any);

/// A failure never removes the record of a job with an id, since another driver may be committing
/// it. It only says that this one has given up.
void NoteFailure(const table::JobFolder& folder);

/// The job that has this id, if any. It refuses one that another call began; unless that failed and
/// left nothing, and then it removes it.
Result<std::optional<table::JobFolder>> FindSame(const table::Storage& storage,
                                                 const std::string& id, const Charter& asked,
                                                 bool dry_run);

Result<std::vector<JobInfo>> ListJobs(const table::Snapshot& head);

/// Refuses an id that no job has.
Result<table::JobFolder> FindJob(const table::Storage& storage, const std::string& id);

}  // namespace pennon::job
