#pragma once

#include "file/schema.h"

namespace pennon::file {

/// An extension type gives its storage a meaning, as a pandas period does to a count of months.
/// Refuses `given` if it, or a field below it, would mean something else once stored in `target`.
Status CheckKeepsMeaning(const arrow::Field& given, const Field& target);

}  // namespace pennon::file
