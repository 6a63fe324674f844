#include "file/blob/descriptor.h"

#include <arrow/array.h>
#include <arrow/builder.h>

#include "file/field_reader.h"
#include "file/leaves.h"
#include "file/structural/layout.h"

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

bool IsLegacy(const arrow::DataType& descriptors) { return descriptors.num_fields() == 2; }

/// Format 2.2 has both forms, and gives the pages of the legacy one a layout of their own.
BlobForm FormIn(const ColumnSource& source) {
  if (source.file->version() < Version::k2_2) return BlobForm::kLegacyDescriptors;
  if (source.column->pages.empty()) return BlobForm::kDescriptors;
  // The column's reader reports a layout that does not parse.
  const auto layout = structural::Layout::Parse(source.column->pages[0].encoding);
  return layout.ok() && layout->blob_layers ? BlobForm::kLegacyDescriptors : BlobForm::kDescriptors;
}

Result<std::optional<BlobDescriptor>> Parse(const arrow::ArrayData& array, int64_t slot) {
  const bool legacy = IsLegacy(*array.type);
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
  if (blob.kind > Kind::kManagedInBase) {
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

Result<BlobDescriptors> ParseDescriptors(const arrow::ArrayData& array, const RowSet& slots) {
  BlobDescriptors descriptors(array.length);
  for (int64_t slot = 0; slot < array.length; ++slot) {
    if (array.IsValid(slot)) descriptors[slot].emplace();
  }
  for (const Range run : slots.ranges()) {
    for (int64_t slot = run.begin; slot < run.end; ++slot) {
      ARROW_ASSIGN_OR_RAISE(descriptors[slot], Parse(array, slot));
    }
  }
  return descriptors;
}

Result<std::shared_ptr<arrow::ArrayData>> DescriptorArray(
    const BlobDescriptors& descriptors, const std::shared_ptr<arrow::DataType>& type) {
  const bool legacy = IsLegacy(*type);
  ARROW_ASSIGN_OR_RAISE(const auto owner, arrow::MakeBuilder(type, Pool()));
  auto& builder = static_cast<arrow::StructBuilder&>(*owner);
  const BlobDescriptor null{.position = kNullPosition};
  for (const auto& given : descriptors) {
    const BlobDescriptor& blob = given ? *given : null;
    if (legacy && blob.kind != Kind::kInline) {
      return Status::NotImplemented(
          "a large_binary blob field cannot describe a blob that lies "
          "outside its data file");
    }
    const int64_t position = legacy && given && blob.size == 0 ? 0 : blob.position;
    ARROW_RETURN_NOT_OK(builder.Append(given.has_value()));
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

Result<std::shared_ptr<arrow::ArrayData>> SerializeDescriptors(
    BlobDescriptors descriptors, const std::shared_ptr<arrow::DataType>& type, Version version) {
  for (auto& blob : descriptors) {
    if (blob && blob->kind == Kind::kInline && blob->size == 0) blob->position = kEmptyPosition;
  }
  ARROW_ASSIGN_OR_RAISE(auto array, DescriptorArray(descriptors, type));
  if (version == Version::k2_0) {
    array->buffers[0] = nullptr;
    array->SetNullCount(0);
  }
  return array;
}

Field WithStoredDescriptors(const Field& field, const ColumnMap& columns) {
  return WithEachBlobAs(field, [&](const Field& blob) {
    const auto found = columns.find(blob.id);
    return found == columns.end() ? DescriptorsFor(FormOf(blob)) : FormIn(found->second);
  });
}

Status VisitBlobs(const Field& field, const ColumnMap& columns, int64_t total, const RowSet& rows,
                  const std::function<void(const ColumnSource&, const BlobDescriptor&)>& visit) {
  constexpr int64_t kBatchBytes = 4 << 20;
  const Field stored = WithStoredDescriptors(field, columns);
  const auto look = [&](const LeafSlots& leaf) -> Result<std::shared_ptr<arrow::ArrayData>> {
    if (leaf.slots.empty() || !columns.contains(leaf.field.id)) return nullptr;
    const ColumnSource& source = columns.at(leaf.field.id);
    const auto blobs = ParseDescriptors(leaf.array, leaf.slots);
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
