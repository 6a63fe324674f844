// Between Arrow's types and the strings by which Lance names them.
#pragma once

#include "file/schema.h"

namespace pennon::file {

/// The widest fixed-width value, such as a vector.
inline constexpr int64_t kMaxValueBytes = 128 << 20;

/// The extension names of JSON: as text in memory, and in its stored binary form.
inline constexpr std::string_view kArrowJson = "arrow.json";
inline constexpr std::string_view kLanceJson = "lance.json";

/// The type that a stored field reads as.
Result<std::shared_ptr<arrow::DataType>> ParseLogicalType(std::string_view logical_type,
                                                          arrow::FieldVector children);

/// Fields without ids. Their types are the stored ones: views become plain strings, for example.
Result<std::vector<Field>> FieldsFromArrow(const arrow::FieldVector& fields);

/// `metadata` may be null.
Metadata MetadataFromArrow(const arrow::KeyValueMetadata* metadata);

}  // namespace pennon::file
