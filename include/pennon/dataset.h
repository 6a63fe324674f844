#pragma once

#include <span>

#include "pennon/blob_file.h"
#include "pennon/export.h"
#include "pennon/job_options.h"
#include "pennon/maintenance_options.h"
#include "pennon/merge_options.h"
#include "pennon/refresh_options.h"

namespace pennon {

namespace table {
class Snapshot;
}

/// A table's new version, and what the operation that made it reports.
template <typename Report>
struct Changed;

/// One version of a Lance table. Immutable, cheap to copy and thread-safe: a method that commits
/// returns the new version. Whatever fails leaves the table as it was; see `KindOf`.
class PENNON_EXPORT Dataset {
 public:
  /// `uri` is a local path, or a URI such as `s3://bucket/table.lance`.
  static arrow::Result<Dataset> Open(const std::string& uri, const VersionRef& version = {},
                                     const Access& access = {});

  /// The URI of a branch that exists. Every function that takes a table's URI takes this one too,
  /// and then works on the branch alone.
  static arrow::Result<std::string> UriOfBranch(const std::string& uri, const std::string& branch,
                                                const Access& access = {});
  /// The name of the branch that a serialized Manifest message is on, such as another library's.
  static arrow::Result<std::string> BranchOfManifest(std::string_view message);

  /// Reads `data` on the calling thread. Without `data_in_memory`, it is done with each batch
  /// before it takes the next.
  static arrow::Result<Dataset> Write(const std::string& uri, arrow::RecordBatchReader& data,
                                      const WriteOptions& options = {});

  /// The same for data of that `schema` which other processes write. `write_parts` has `WritePart`
  /// called with `job`, and returns the parts in the order of their rows.
  static arrow::Result<Dataset> Write(
      const std::string& uri, const arrow::Schema& schema,
      const std::function<arrow::Result<std::vector<std::string>>(const std::string& job)>&
          write_parts,
      const WriteOptions& options = {});
  static arrow::Result<std::string> WritePart(std::string_view job, arrow::RecordBatchReader& data,
                                              const Access& access = {},
                                              const StopCheck& stop = {});

  /// That of its branch.
  std::string uri() const;
  std::string branch() const;
  int64_t version() const;
  /// Without the stamps of computed columns, which a scan gives only if they are named.
  std::shared_ptr<arrow::Schema> schema() const;
  /// The format of its data files, such as `2.2`.
  std::string data_storage_version() const;

  arrow::Result<int64_t> LatestVersion() const;
  /// Those that cleanup has left, oldest first.
  arrow::Result<std::vector<VersionInfo>> Versions() const;
  arrow::Result<Dataset> Checkout(const VersionRef& version) const;
  arrow::Result<std::vector<FragmentInfo>> Fragments() const;
  /// Reads the metadata of every file, and earlier manifests.
  arrow::Result<TableLayout> Layout(const StopCheck& stop = {}) const;

  /// The live rows that match, in order. The reader works ahead on other threads, within a budget.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Scan(
      const ScanOptions& options = {}) const;
  /// How many rows `Scan` would give.
  arrow::Result<int64_t> CountRows(const ScanOptions& options = {}) const;
  /// Rows by their positions among the live rows, in any order and perhaps repeatedly.
  arrow::Result<std::shared_ptr<arrow::Table>> Take(std::span<const int64_t> positions,
                                                    const Columns& columns = {}) const;

  /// `column` is a blob field, at the top or inside structs. A null blob gives nothing.
  arrow::Result<std::vector<std::optional<BlobFile>>> TakeBlobs(const std::string& column,
                                                                const RowSelection& rows) const;
  /// Gives two columns: the rows' addresses, and their bytes.
  arrow::Result<std::shared_ptr<arrow::Table>> ReadBlobs(const std::string& column,
                                                         const RowSelection& rows) const;
  /// Lets external blobs be stored relative to these paths.
  arrow::Result<Dataset> AddBases(std::span<const DatasetBasePath> bases) const;

  /// As `pennon::AddColumns`, which starts from the latest version even if this one is older. The
  /// options that say which table and version to open must be left unset.
  arrow::Result<Changed<JobResult>> AddColumns(
      const Transform& transform, const JobOptions& options = {},
      const std::shared_ptr<arrow::Schema>& output_schema = nullptr) const;
  /// As `pennon::UpdateColumns`, in the same way.
  arrow::Result<Changed<JobResult>> UpdateColumns(const Transform& transform,
                                                  const std::vector<std::string>& columns,
                                                  const JobOptions& options = {}) const;
  /// `values` has one row for each live row of this version, in order. Rows that were appended
  /// since stay null, and count in `rows_pending`.
  arrow::Result<Changed<JobResult>> AddColumns(arrow::RecordBatchReader& values,
                                               const BlobOptions& blobs = {},
                                               const StopCheck& stop = {}) const;
  /// Writes no data.
  arrow::Result<Dataset> AddNullColumns(const arrow::Schema& columns) const;

  /// As `pennon::MergeColumns`. Row numbers in the source are those of this version, and keys are
  /// those of the latest. The options that say which table and version to open must be left unset.
  arrow::Result<Changed<JobResult>> Merge(arrow::RecordBatchReader& source,
                                          const MergeOptions& options) const;

  /// How fresh each computed column is in this version, each after those that it needs. It judges
  /// by `computed`, and by the recorded definitions for the other columns. It calls no transform.
  arrow::Result<std::vector<ColumnStatus>> Freshness(std::span<const ComputedColumns> computed = {},
                                                     const StopCheck& stop = {}) const;
  /// These `columns` of the rows in which `column` is stale or has failed, and then `_status`.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> ScanStaleRows(
      const std::string& column, std::span<const ComputedColumns> computed = {},
      const Columns& columns = {}, const StopCheck& stop = {}) const;

  /// The versions up to this one, oldest first; with a `column`, only those that gave it values.
  arrow::Result<std::vector<HistoryEntry>> History(const std::optional<std::string>& column = {},
                                                   const StopCheck& stop = {}) const;
  /// Gives `columns` of the latest version the values, stamps and definitions that they had in
  /// `version`. Rows that have moved since are found by their stable ids, or by the key `on`. Rows
  /// that are newer keep their values. From another branch, values are copied, and columns that are
  /// missing are added.
  arrow::Result<Changed<JobResult>> RestoreColumns(const std::vector<std::string>& columns,
                                                   const VersionRef& version,
                                                   const std::vector<std::string>& on = {},
                                                   const StopCheck& stop = {}) const;

  /// Reports how many rows it deleted, and commits nothing if none. Rows appended meanwhile stay.
  arrow::Result<Changed<int64_t>> Delete(const std::string& predicate,
                                         const StopCheck& stop = {}) const;
  /// Paths are those before any of the alterations.
  arrow::Result<Dataset> AlterColumns(std::span<const Alteration> alterations,
                                      const StopCheck& stop = {}) const;
  /// Also takes nested fields. The space returns after a compaction and a cleanup.
  arrow::Result<Dataset> DropColumns(std::span<const std::string> columns) const;
  /// Commits this version's content again, as the latest.
  arrow::Result<Dataset> Restore() const;

  /// Rewrites small and wasteful fragments. Their rows move to the end of the table.
  arrow::Result<Changed<CompactionMetrics>> CompactFiles(const CompactionOptions& options = {},
                                                         const Executor& executor = {}) const;
  /// Never removes what a kept version, a tag, a branch or a running job needs.
  arrow::Result<CleanupStats> CleanupOldVersions(const CleanupOptions& options = {}) const;
  /// Checks that this version's files are there and agree with it. It decodes only the descriptors
  /// of blobs, and does not look for external ones.
  arrow::Status Validate(const StopCheck& stop = {}) const;

  arrow::Result<std::map<std::string, TagInfo>> Tags() const;
  /// These two point a tag at this version.
  arrow::Status CreateTag(const std::string& name) const;
  arrow::Status UpdateTag(const std::string& name) const;
  arrow::Status DeleteTag(const std::string& name) const;

  /// All but the main one.
  arrow::Result<std::map<std::string, BranchInfo>> Branches() const;
  /// Starts a branch at this version, and gives that. It copies no data.
  arrow::Result<Dataset> CreateBranch(const std::string& name) const;
  /// Removes it with its files, unless a tag, another branch or a running job needs it.
  arrow::Status DeleteBranch(const std::string& name) const;

 private:
  Dataset() = default;
  static arrow::Result<Dataset> Of(arrow::Result<table::Snapshot> snapshot);

  std::shared_ptr<const table::Snapshot> snapshot_;
};

template <typename Report>
struct Changed {
  Dataset dataset;
  Report report;
};

}  // namespace pennon
