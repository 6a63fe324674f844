#pragma once

#include "table/storage.h"

namespace pennon::table {

/// The share of a fragment's bytes that lies in columns or blobs which are no longer its own.
/// `live` are the ids of all the table's fields, and `blobs` those of its columns that hold blobs.
Result<double> DeadShare(const Storage& storage, const Fragment& fragment, const FieldIds& live,
                         const FieldIds& blobs);

}  // namespace pennon::table
