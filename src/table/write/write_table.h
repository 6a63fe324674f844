#pragma once

#include "pennon/table_options.h"
#include "table/commit/history.h"
#include "table/commit/row_changes.h"
#include "table/write/data_writer.h"

namespace pennon::table {

/// Writes `data` as new fragments, which have no ids yet. Of `options`, only the sizes count.
Result<std::vector<Fragment>> WriteFragments(const DataSettings& settings,
                                             arrow::RecordBatchReader& data,
                                             const WriteOptions& options,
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
  NewTable table;
  bool append = false;
  /// Whether it is a conflict if another writer creates the table first.
  bool must_create = false;
};

/// Writes `data` on this thread, with one commit or none.
Result<Snapshot> WriteTable(const Storage& storage, arrow::RecordBatchReader& data,
                            const WriteOptions& options);

}  // namespace pennon::table
