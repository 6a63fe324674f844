// Lance's schema: a tree of fields with ids, as stored in files and manifests.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/proto.h"

namespace pennon::file {

using Metadata = std::map<std::string, std::string, std::less<>>;

/// Bounds the recursion over stored schemas and encodings. It is above `kMaxNesting`, the limit for
/// users, so that a table with a deeper column still opens and the column can be dropped.
inline constexpr int kMaxSchemaDepth = 128;
inline constexpr std::string_view kExtensionName = "ARROW:extension:name";
inline constexpr std::string_view kExtensionMetadata = "ARROW:extension:metadata";
inline constexpr std::string_view kBlobExtension = "lance.blob.v2";

struct Field {
  int32_t id = -1;
  std::string name;
  std::string logical_type;
  bool nullable = true;
  Metadata metadata;
  /// Of a struct, list, map or fixed-size list of structs. A vector has none.
  std::vector<Field> children;
  /// The stored message's other fields, to be passed through.
  std::string other;
  /// What it reads as. An extension type is its storage type here, and its name is in `metadata`.
  std::shared_ptr<arrow::DataType> type;

  /// Empty if there is none.
  std::string_view Setting(std::string_view key) const;
  bool is_packed() const;
  bool is_blob() const;
  /// Whether it is stored as one whole, with no columns for any children.
  bool is_leaf() const { return children.empty() || is_packed() || is_blob(); }

  std::shared_ptr<arrow::Field> ToArrow() const;
  /// Derives `type` again, after a change to `children`.
  Status UpdateType();

  /// Calls `visit` for this field and all below it, parents first.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    visit(*this);
    for (const Field& child : children) child.ForEach(visit);
  }
};

struct Schema {
  std::vector<Field> fields;
  Metadata metadata;

  /// Numbers the fields from 0. Refuses, by name, a field that Lance cannot store.
  static Result<Schema> FromArrow(const arrow::Schema& schema);
  /// From the repeated messages of fields and of metadata entries. Check their parser afterwards.
  /// Only a data file has ids below 0, for a table's row lineage.
  static Result<Schema> Parse(std::span<const proto::Message> fields,
                              std::span<const proto::Message> metadata, int32_t least_id = 0);

  std::shared_ptr<arrow::Schema> ToArrow() const;
  /// Writes the two repeated fields under the given numbers; 0 leaves the metadata out.
  void Serialize(proto::Writer& out, uint32_t fields_number, uint32_t metadata_number) const;

  /// -1 if there is no field.
  int32_t MaxId() const;
};

/// Null if none of `fields` has that name.
const Field* FindByName(std::span<const Field> fields, std::string_view name);

/// Numbers fields from `first`, parents first, and returns the next free id.
int32_t AssignIds(std::span<Field> fields, int32_t first);

arrow::FieldVector ToArrow(std::span<const Field> fields);

/// The parts of `fields` that `paths` name, in the order of their first mention. Every path must
/// exist and lead through structs.
Result<std::vector<Field>> Project(std::span<const Field> fields,
                                   std::span<const std::vector<std::string>> paths);

Metadata ParseMetadata(std::span<const proto::Message> entries);
void SerializeMetadata(const Metadata& metadata, uint32_t number, proto::Writer& out);

}  // namespace pennon::file
