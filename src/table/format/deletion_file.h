// The two forms of a deletion file, which holds all the deleted rows of one fragment.
#pragma once

#include <string>

#include "base/error.h"
#include "base/row_set.h"

namespace pennon::table {

/// From a Roaring bitmap, or else from an Arrow file with one column of row numbers.
Result<RowSet> ParseDeletions(bool bitmap, std::string content, int64_t physical_rows);

}  // namespace pennon::table
