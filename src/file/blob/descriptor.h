// What pages hold in place of a blob's bytes.
#pragma once

#include <optional>

#include "file/blob/form.h"
#include "file/file_reader.h"

namespace pennon::file {

struct BlobDescriptor {
  /// The numbers are the stored ones.
  enum class Kind : uint8_t {
    kInline = 0,
    kPacked = 1,
    kDedicated = 2,
    kExternal = 3,
    /// In an object below the root of the table that holds the data file.
    kManaged = 4,
    /// In an object below a base path.
    kManagedInBase = 5,
  };

  Kind kind = Kind::kInline;
  int64_t position = 0;
  /// For an external blob, 0 means the whole object.
  int64_t size = 0;
  /// The sidecar's number, or the id of a base path.
  uint32_t id = 0;
  std::string uri;

  bool in_sidecar() const { return kind == Kind::kPacked || kind == Kind::kDedicated; }
  /// Whether it belongs to a table but to no data file, and lasts while a descriptor names it.
  bool is_managed() const { return kind == Kind::kManaged || kind == Kind::kManagedInBase; }
};

/// Nothing stands for null.
using BlobDescriptors = std::vector<std::optional<BlobDescriptor>>;

/// One for each slot of an array of descriptors, of either form. The slots that are neither null
/// nor among `slots` become empty blobs.
Result<BlobDescriptors> ParseDescriptors(const arrow::ArrayData& array, const RowSet& slots);

/// The reverse, as a reader gives them. The legacy form refuses a blob outside its data file.
Result<std::shared_ptr<arrow::ArrayData>> DescriptorArray(
    const BlobDescriptors& descriptors, const std::shared_ptr<arrow::DataType>& type);

/// The same, as a file of `version` stores them.
Result<std::shared_ptr<arrow::ArrayData>> SerializeDescriptors(
    BlobDescriptors descriptors, const std::shared_ptr<arrow::DataType>& type, Version version);

/// The field with each blob as the descriptors that its own column holds. Those need not be the
/// ones that go with the table's schema, since a table can have files of several formats.
Field WithStoredDescriptors(const Field& field, const ColumnMap& columns);

/// Calls `visit` for every blob in `rows` of `field` that is not null. `columns` are loaded, and
/// have `total` rows.
Status VisitBlobs(const Field& field, const ColumnMap& columns, int64_t total, const RowSet& rows,
                  const std::function<void(const ColumnSource&, const BlobDescriptor&)>& visit);

}  // namespace pennon::file
