// A job as data: what every task shares, a task, and the receipt that it yields. Their serialized
// forms hold no credentials, and do not grow with the number of fragments.
#pragma once

#include "base/row_set.h"
#include "pennon/table_options.h"
#include "table/format/manifest.h"

namespace pennon::job {

enum class Kind : uint8_t {
  kAdd = 1,
  kUpdate = 2,
  /// Adds columns that take the place of those with their names.
  kCast = 3,
};

struct Spec {
  Kind kind = Kind::kAdd;
  std::string uri;
  std::vector<table::BasePath> bases;
  file::Version file_version = file::kDefaultVersion;
  bool stable_row_ids = false;

  /// The top-level columns that the job reads, filters on or overwrites, as they were planned.
  file::Schema schema;
  /// What a function is given; or else what SQL computes.
  std::vector<std::string> read_columns;
  SqlColumns expressions;
  std::string filter;
  /// New columns are numbered from 0. They are unknown while this is empty.
  std::vector<file::Field> targets;

  /// By default, whatever suits the reading.
  std::optional<int64_t> batch_size;
  int64_t memory_limit = 0;
  BlobOptions blobs;

  static Result<Spec> Parse(std::string_view message);
  std::string Serialize() const;

  /// Whether even a fragment without a matching row needs a file.
  bool needs_every_fragment() const;
};

/// One fragment's share of a job. Running it twice is safe, since each attempt has its own file.
struct FragmentTask {
  table::FragmentEntry fragment;

  static Result<FragmentTask> Parse(std::string_view message);
  std::string Serialize() const { return std::string(fragment.bytes()); }
};

struct Receipt {
  int64_t fragment_id = 0;
  /// The files of the input, filter and target columns that the task saw; see
  /// `Fragment::Signature`.
  std::string signature;
  int64_t deleted_rows = 0;
  /// None if no row matched.
  std::optional<table::DataFile> file;
  int64_t rows_updated = 0;
  /// Which they are. It may be left out to save space, but not with stable row ids.
  std::optional<RowSet> changed;

  static Result<Receipt> Parse(std::string_view message);
  std::string Serialize() const;
};

}  // namespace pennon::job
