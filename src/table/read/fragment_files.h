// Opening what a fragment's entry names.
#pragma once

#include "file/file_reader.h"
#include "table/format/row_sequences.h"
#include "table/storage.h"

namespace pennon::table {

Result<std::shared_ptr<const file::FileReader>> OpenDataFile(const Storage& storage,
                                                             const DataFile& file);

/// Opens only the files that hold `fields`, and loads only those columns' metadata.
Result<file::ColumnMap> OpenColumns(const Storage& storage, const Fragment& fragment,
                                    std::span<const file::Field> fields);

/// Cached.
Result<std::shared_ptr<const RowSet>> ReadDeletions(const Storage& storage,
                                                    const Fragment& fragment);

Result<int64_t> CountLiveRows(const Storage& storage, const FragmentEntry& entry);

/// Without stable row ids, these are the rows' addresses.
Result<RowSequence> ReadRowIds(const Storage& storage, const Fragment& fragment);

/// For `kCreatedAt` or `kUpdatedAt`. If the fragment lacks it, all rows have version 1.
Result<RowSequence> ReadRowVersions(const Storage& storage, const Fragment& fragment,
                                    Lineage lineage);

/// The column of a data file that holds a spilled lineage.
file::Field ColumnFor(Lineage lineage);

}  // namespace pennon::table
