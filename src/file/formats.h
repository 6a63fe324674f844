// The one place that knows which code serves which version of the file format.
#pragma once

#include "file/field_reader.h"
#include "file/field_writer.h"

namespace pennon::file {

/// A format sees JSON as the binary values that store it, and blobs as their descriptors.
struct Format {
  /// The ids of the fields at or below `field` that own a column, in the order of the columns.
  std::vector<int32_t> (*column_ids)(const Field& field);

  /// Refuses, by name, a field or a setting that this version cannot store.
  Status (*check)(const Field& field, Version version);

  /// As `FieldReader::Make`.
  Result<std::unique_ptr<FieldReader>> (*make_reader)(const Field& field, const ColumnMap& columns,
                                                      int64_t rows);

  /// The writer adds the field's columns to `sink`, in their order. `field` has passed `check`,
  /// and is not used after the call.
  Result<std::unique_ptr<FieldWriter>> (*make_writer)(const Field& field, const Base& base,
                                                      PageSink& sink);

  /// Says in a few words how a page is encoded.
  Result<std::string> (*describe)(const Page& page);
};

const Format& FormatOf(Version version);

/// `column_ids` of all the fields.
std::vector<int32_t> ColumnIds(std::span<const Field> fields, Version version);

/// `check` of all the fields.
Status CheckStorable(std::span<const Field> fields, Version version);

}  // namespace pennon::file
