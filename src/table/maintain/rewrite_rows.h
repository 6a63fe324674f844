#pragma once

#include "table/write/data_writer.h"

namespace pennon::table {

/// Writes the live rows of `group` as new fragments. `settings.fields` are all the table's.
Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group, int64_t target_rows,
                                          io::UncommittedFiles& files);

}  // namespace pennon::table
