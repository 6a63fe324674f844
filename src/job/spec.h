// A job as data: what all its tasks share. The serialized form holds no credentials, and does not
// grow with the number of fragments.
#pragma once

#include "job/calls/call_limits.h"
#include "job/memory_budget.h"
#include "pennon/job_options.h"
#include "table/format/manifest.h"

namespace pennon::job {

/// What a job does to its target columns. The numbers of this enum and the next are stored.
enum class Kind : uint8_t {
  kAdd = 1,
  kUpdate = 2,
  /// Adds columns that take the place of those with their names.
  kCast = 3,
};

/// How a merge's values find their rows.
enum class Join : uint8_t {
  /// The job is no merge.
  kNone = 0,
  kOffset = 1,
  /// Also `_rowid`, where it is not stable.
  kAddress = 2,
  /// Also a stable `_rowid`.
  kKey = 3,
};

struct Spec {
  Kind kind = Kind::kAdd;
  file::Version file_version = file::kDefaultVersion;
  bool stable_row_ids = false;

  /// The top-level columns that the job reads, filters on or overwrites, as they were planned.
  file::Schema schema;
  /// What a function is given, or a merge's keys; or else what SQL computes.
  std::vector<std::string> read_columns;
  SqlColumns expressions;
  std::string filter;
  /// The columns that the job writes. New ones are numbered from 0, and unknown while this is
  /// empty.
  std::vector<file::Field> targets;
  /// Set if the job gives values to fields inside its targets: the names under which it does, such
  /// as `point.x`. It is then an update, in which the fields that it adds have provisional ids.
  std::vector<std::string> given_columns;
  /// Whether the first results give them, or have given them.
  bool infers_targets = false;
  /// The table's first unused field id when the job was planned, if it adds or casts columns.
  int32_t next_field_id = 0;
  BlobOptions blobs;

  /// For a refresh: the definition, as JSON. A function's last target is then its stamp.
  std::string definition;

  Join join = Join::kNone;
  /// What a merge's source calls each of `read_columns`.
  std::vector<std::string> source_keys;

  /// The size of the fragments that a write or a compaction makes.
  int64_t fragment_rows = 0;
  int64_t fragment_bytes = 0;
  /// For a compaction: the most that a row lineage may take in the manifest.
  std::optional<int64_t> inline_lineage_bytes;
  /// For a write: the bases that take its files in turn.
  std::vector<uint32_t> target_bases;

  // The rest may differ from one run of a job to the next.
  /// By default, whatever suits the reading.
  std::optional<int64_t> batch_size;
  int64_t memory_limit = int64_t{1} << 30;
  int64_t checkpoint_milliseconds = 0;
  /// Set if failing rows are skipped.
  std::optional<int64_t> max_errors;
  CallLimits limits;
  bool deduplicate = false;
  UpdateMode update_mode = UpdateMode::kColumns;
  /// The columns that move along with the targets, unless rows stay where they are.
  std::vector<file::Field> other_columns;
  /// Not stored, since a dry run stays in one process.
  bool dry_run = false;

  static Result<Spec> Parse(std::string_view message);
  std::string Serialize() const;

  MemoryBudget memory() const { return MemoryBudget(memory_limit); }
  /// Whether every live row needs a value.
  bool needs_every_row() const;
  /// Whether it is an update that adds fields to its targets.
  bool adds_fields() const;
  /// The table's fields whose values the job replaces.
  table::FieldIds overwritten_ids() const;
};

}  // namespace pennon::job
