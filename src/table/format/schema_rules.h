// What Lance demands of a table's schema.
#pragma once

#include "file/schema.h"

namespace pennon::table {

/// Checks names, ids, nesting and the primary key of a schema that is about to be written.
Status CheckSchema(const file::Schema& schema);

/// The same for the schema that a table has. A fault is corrupt data, and the message says how to
/// repair a primary key.
Status CheckStoredSchema(const file::Schema& schema);

}  // namespace pennon::table
