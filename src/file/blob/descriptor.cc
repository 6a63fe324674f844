#include "file/blob/descriptor.h"

#include <arrow/array.h>
#include <arrow/builder.h>

#include "file/field_reader.h"
#include "file/leaves.h"

namespace pennon::file {
namespace {

using Kind = BlobDescriptor::Kind;

/// Format 2.0 has no null structs, so no bytes at this position stand for null.
constexpr int64_t kNullPosition = 1;
/// Some releases of Lance take a descriptor of all zeros for null.
constexpr int64_t kEmptyPosition = 64;

template <typename T>
T PartAt(const arrow::ArrayData& array, int part, int64_t slot) {
  return array.child_data[part]->GetValues<T>(1)[array.offset + slot];
}

Result<std::optional<BlobDescriptor>> Parse(const arrow::ArrayData& array, int64_t slot,
                                            Version version) {
  const bool legacy = version < Version::k2_2;
  const auto position = PartAt<uint64_t>(array, legacy ? 0 : 1, slot);
  const auto size = PartAt<uint64_t>(array, legacy ? 1 : 2, slot);
  if (legacy && size == 0 && position != 0) return std::nullopt;
  constexpr auto kLimit = static_cast<uint64_t>(proto::Message::kMaxCount);
  if (position >= kLimit || size >= kLimit) {
    return Corrupt("a blob claims ", size, " bytes at ", position);
  }
  BlobDescriptor blob{.position = static_cast<int64_t>(position),
                      .size = static_cast<int64_t>(size)};
  if (legacy) return blob;
  blob.kind = Kind{PartAt<uint8_t>(array, 0, slot)};
  if (blob.kind > Kind::kExternal) {
    return Corrupt("a blob is of the unknown kind ", static_cast<int>(blob.kind));
  }
  blob.id = PartAt<uint32_t>(array, 3, slot);
  ARROW_ASSIGN_OR_RAISE(const Bytes uri, CheckedValue(*array.child_data[4], array.offset + slot));
  blob.uri = AsText(uri);
  return blob;
}

template <typename Builder>
Builder& PartOf(arrow::StructBuilder& builder, int part) {
  return static_cast<Builder&>(*builder.field_builder(part));
}

}  // namespace

Result<BlobDescriptors> ParseDescriptors(const arrow::ArrayData& array, const RowSet& slots,
                                         Version version) {
  BlobDescriptors descriptors(array.length);
  for (int64_t slot = 0; slot < array.length; ++slot) {
    if (array.IsValid(slot)) descriptors[slot].emplace();
  }
  for (const Range run : slots.ranges()) {
    for (int64_t slot = run.begin; slot < run.end; ++slot) {
      ARROW_ASSIGN_OR_RAISE(descriptors[slot], Parse(array, slot, version));
    }
  }
  return descriptors;
}

Result<std::shared_ptr<arrow::ArrayData>> SerializeDescriptors(
    const BlobDescriptors& descriptors, const std::shared_ptr<arrow::DataType>& type,
    Version version) {
  const bool legacy = version < Version::k2_2;
  ARROW_ASSIGN_OR_RAISE(const auto owner, arrow::MakeBuilder(type, Pool()));
  auto& builder = static_cast<arrow::StructBuilder&>(*owner);
  const BlobDescriptor null{.position = kNullPosition};
  for (const auto& given : descriptors) {
    const BlobDescriptor& blob = given ? *given : null;
    const bool empty = given && blob.kind == Kind::kInline && blob.size == 0;
    const int64_t position = !empty ? blob.position : legacy ? 0 : kEmptyPosition;
    ARROW_RETURN_NOT_OK(builder.Append(given || version == Version::k2_0));
    ARROW_RETURN_NOT_OK(PartOf<arrow::UInt64Builder>(builder, legacy ? 0 : 1).Append(position));
    ARROW_RETURN_NOT_OK(PartOf<arrow::UInt64Builder>(builder, legacy ? 1 : 2).Append(blob.size));
    if (legacy) continue;
    ARROW_RETURN_NOT_OK(
        PartOf<arrow::UInt8Builder>(builder, 0).Append(static_cast<uint8_t>(blob.kind)));
    ARROW_RETURN_NOT_OK(PartOf<arrow::UInt32Builder>(builder, 3).Append(blob.id));
    ARROW_RETURN_NOT_OK(PartOf<arrow::StringBuilder>(builder, 4).Append(blob.uri));
  }
  ARROW_ASSIGN_OR_RAISE(const auto array, owner->Finish());
  return array->data();
}

Version BlobVersion(const Field& field, const ColumnMap& columns) {
  Version version = kDefaultVersion;
  field.ForEach([&](const Field& part) {
    if (columns.contains(part.id)) version = columns.at(part.id).file->version();
  });
  return version;
}

Status VisitBlobs(const Field& field, const ColumnMap& columns, int64_t total, const RowSet& rows,
                  const std::function<void(const ColumnSource&, const BlobDescriptor&)>& visit) {
  constexpr int64_t kBatchBytes = 4 << 20;
  const Version version = BlobVersion(field, columns);
  const Field stored = WithBlobsAs(field, StoredForm(version));
  const auto look = [&](const LeafSlots& leaf) -> Result<std::shared_ptr<arrow::ArrayData>> {
    if (leaf.slots.empty()) return nullptr;
    const ColumnSource& source = columns.at(leaf.field.id);
    const auto blobs = ParseDescriptors(leaf.array, leaf.slots, version);
    ARROW_RETURN_NOT_OK(source.Blame(blobs.status()));
    leaf.slots.ForEach([&](int64_t slot) {
      if (const auto& blob = (*blobs)[slot]) visit(source, *blob);
    });
    return nullptr;
  };
  ARROW_ASSIGN_OR_RAISE(const auto reader, BatchReader::Make({&stored, 1}, columns, total));
  return reader.ReadEach(rows, kBatchBytes, [&](const RowSet&, const SomeRows& read) {
    return MapLeaves(stored, stored, read.arrays[0]->data(), RowSet({0, read.count}),
                     {IsBlob, look})
        .status();
  });
}

}  // namespace pennon::file
