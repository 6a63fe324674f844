#pragma once

#include "pennon/table_options.h"
#include "table/commit/history.h"
#include "table/commit/row_changes.h"
#include "table/write/data_writer.h"

namespace pennon::table {

/// How rows are cut into fragments, and the bases that take those in turn, if any.
struct FragmentPlacement {
  int64_t most_rows = 0;
  int64_t most_bytes = 0;
  std::vector<uint32_t> bases;
};

/// Writes `data` as new fragments, which have no ids yet.
Result<std::vector<Fragment>> WriteFragments(DataSettings settings, arrow::RecordBatchReader& data,
                                             const FragmentPlacement& placement,
                                             io::UncommittedFiles& files);

/// A checked request to create, append to or overwrite a table.
struct TableWrite {
  /// `files` gets the folders that the write may bring into being.
  static Result<TableWrite> Plan(const Storage& storage, const arrow::Schema& schema,
                                 const WriteOptions& options, io::UncommittedFiles& files);

  /// For an append, `history` must reach from `start` to `head`.
  Result<Change> ChangeOn(const Snapshot& head, const History& history,
                          std::span<const Fragment> fragments) const;

  /// Version 0 if there is no table yet.
  Snapshot start;
  DataSettings settings;
  FragmentPlacement placement;
  NewTable table;
  bool append = false;
  /// Whether it is a conflict if another writer creates the table first.
  bool must_create = false;
};

/// Writes `data` on this thread, with one commit or none.
Result<Snapshot> WriteTable(const Storage& storage, arrow::RecordBatchReader& data,
                            const WriteOptions& options);

}  // namespace pennon::table
