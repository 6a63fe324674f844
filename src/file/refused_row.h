// The row in an error about a value. Whoever refuses the value knows only its place in a batch, and
// a caller that knows where the batch came from renumbers it.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/row_set.h"

namespace pennon::file {

/// Ends the message of a failure with "(row 3 of its batch)".
Status InRowOfBatch(const Status& status, int64_t row);

/// Whether `InRowOfBatch` made it.
bool NamesRow(const Status& status);

/// Counts that row in `whole`, such as "fragment 2", of which the batch holds `rows`. Any other
/// status is returned as it is.
Status InRowsOf(const Status& status, std::string_view whole, const RowSet& rows);

}  // namespace pennon::file
