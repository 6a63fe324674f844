#pragma once

#include "pennon/table_options.h"
#include "table/snapshot.h"
#include "table/write/data_writer.h"

namespace pennon::table {

/// Writes `data` as new fragments, which have no ids yet. Of `options`, only the sizes count.
Result<std::vector<Fragment>> WriteFragments(const DataSettings& settings,
                                             arrow::RecordBatchReader& data,
                                             const WriteOptions& options,
                                             io::UncommittedFiles& files);

/// Gives new fragments for `start`, whose files belong to `files`.
using MakeFragments = std::function<Result<std::vector<Fragment>>(
    const Snapshot& start, const DataSettings& settings, io::UncommittedFiles& files)>;

/// Creates, appends to or overwrites a table, with one commit or none.
Result<Snapshot> WriteTable(const Storage& storage, const arrow::Schema& schema,
                            const MakeFragments& make, const WriteOptions& options);
Result<Snapshot> WriteTable(const Storage& storage, arrow::RecordBatchReader& data,
                            const WriteOptions& options);

}  // namespace pennon::table
