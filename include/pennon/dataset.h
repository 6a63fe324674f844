#pragma once

#include <span>

#include "pennon/export.h"
#include "pennon/job_options.h"

namespace pennon {

namespace table {
class Snapshot;
}

/// One version of a Lance table. Immutable, cheap to copy and thread-safe: a method that commits
/// returns the new version. Whatever fails leaves the table as it was; see `KindOf`.
class PENNON_EXPORT Dataset {
 public:
  static arrow::Result<Dataset> Open(const std::string& uri, const VersionRef& version = {},
                                     const Access& access = {});

  /// Reads `data` on the calling thread, and is done with each batch before it takes the next.
  static arrow::Result<Dataset> Write(const std::string& uri, arrow::RecordBatchReader& data,
                                      const WriteOptions& options = {});

  std::string uri() const;
  int64_t version() const;
  std::shared_ptr<arrow::Schema> schema() const;
  /// The format of its data files, such as `2.2`.
  std::string data_storage_version() const;

  arrow::Result<int64_t> LatestVersion() const;
  /// Those that cleanup has left, oldest first.
  arrow::Result<std::vector<VersionInfo>> Versions() const;
  arrow::Result<Dataset> Checkout(const VersionRef& version) const;
  arrow::Result<std::vector<FragmentInfo>> Fragments() const;

  /// The live rows that match, in order. The reader works ahead on other threads, within a budget.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Scan(
      const ScanOptions& options = {}) const;
  /// How many rows `Scan` would give.
  arrow::Result<int64_t> CountRows(const ScanOptions& options = {}) const;
  /// Rows by their positions among the live rows, in any order and perhaps repeatedly.
  arrow::Result<std::shared_ptr<arrow::Table>> Take(std::span<const int64_t> positions,
                                                    const Columns& columns = {}) const;

  /// As `pennon::AddColumns`, planned on this version. The options that say which table and
  /// version to open must be left unset.
  arrow::Result<Dataset> AddColumns(
      const Transform& transform, const JobOptions& options = {},
      const std::shared_ptr<arrow::Schema>& output_schema = nullptr) const;
  /// `values` has one row for each live row, in order.
  arrow::Result<Dataset> AddColumns(arrow::RecordBatchReader& values,
                                    const StopCheck& stop = {}) const;
  /// Writes no data.
  arrow::Result<Dataset> AddNullColumns(const arrow::Schema& columns) const;

 private:
  static arrow::Result<Dataset> Of(arrow::Result<table::Snapshot> snapshot);

  std::shared_ptr<const table::Snapshot> snapshot_;
};

}  // namespace pennon
