// The two messages in a job's record: what the job was asked to do, and what it committed.
#pragma once

#include "job/spec.h"
#include "pennon/job_options.h"

namespace pennon::job {

/// The arguments that make a call what it is, by their names. A default is the empty string.
using Arguments = file::Metadata;

/// The arguments that every job has, and the spellings for the others.
Arguments CommonArguments(const VersionRef& read_version, const BlobOptions& blobs);
std::string Spell(std::span<const std::string> names);
std::string Spell(const arrow::Schema& schema);

struct JobDefinition {
  /// Such as `update_columns`.
  std::string operation;
  Arguments arguments;
  Spec spec;

  static Result<JobDefinition> Parse(std::string_view message);
  std::string Serialize() const;

  /// Refuses, saying what differs, unless `asked` is the same call.
  Status CheckSame(const JobDefinition& asked, const std::string& job_id) const;
};

struct CommitRecord {
  JobResult result;
  /// The names of the columns that the job wrote, and the paths of single fields.
  std::vector<std::string> columns;
  /// The physical rows that the table had.
  int64_t table_rows = 0;
  /// See `Operation::source_hash`.
  uint64_t source_hash = 0;

  static Result<CommitRecord> Parse(std::string_view message);
  std::string Serialize() const;
};

}  // namespace pennon::job
