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

/// Whether any computed value is recorded.
Result<bool> HoldsWork(const table::JobFolder& folder);

Result<std::vector<JobInfo>> ListJobs(const table::Snapshot& head);

/// Refuses an id that no job has.
Result<table::JobFolder> FindJob(const table::Storage& storage, const std::string& id);

}  // namespace pennon::job
