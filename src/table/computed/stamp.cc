#include "table/computed/stamp.h"

#include <arrow/array.h>
#include <arrow/builder.h>

#include "base/memory.h"
#include "file/blob/form.h"
#include "file/conform.h"
#include "file/json.h"
#include "file/leaves.h"
#include "file/row_hashes.h"

namespace pennon::table {
namespace {

constexpr std::string_view kStampPrefix = "_pennon_";
constexpr std::string_view kStampType = "fixed_size_binary:20";
constexpr int kOutputHashBytes = 6;

enum StampOffset : uint8_t {
  kKindAt = 0,
  kNullsAt = 1,
  kDefinitionAt = 2,
  kInputsAt = 6,
  kOutputsAt = 14
};

Result<std::shared_ptr<arrow::ArrayData>> WithAbsoluteUris(const file::LeafSlots& leaf,
                                                           const file::ExternalBlobs& externals) {
  constexpr int kUriPart = 1;
  auto blobs = leaf.array.Copy();
  const arrow::StringArray given(blobs->child_data[kUriPart]);
  if (given.null_count() == given.length()) return blobs;
  arrow::StringBuilder uris(Pool());
  for (int64_t i = 0; i < given.length(); ++i) {
    const int64_t slot = i - blobs->offset;
    if (given.IsNull(i) || !leaf.slots.Contains({slot, slot + 1})) {
      ARROW_RETURN_NOT_OK(uris.AppendNull());
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto name, externals.Refer(given.GetString(i), true));
    ARROW_ASSIGN_OR_RAISE(const std::string uri, externals.UriOf(name));
    ARROW_RETURN_NOT_OK(uris.Append(uri));
  }
  ARROW_RETURN_NOT_OK(uris.FinishInternal(&blobs->child_data[kUriPart]));
  return blobs;
}

template <typename Binary>
std::vector<Stamp> ReadStampsOf(const arrow::Array& column) {
  const auto& stored = static_cast<const Binary&>(column);
  std::vector<Stamp> stamps(column.length());
  for (int64_t row = 0; row < column.length(); ++row) {
    if (stored.IsNull(row) || stored.GetView(row).size() != Stamp::kBytes) continue;
    const auto* bytes = reinterpret_cast<const uint8_t*>(stored.GetView(row).data());
    const auto kind = static_cast<Stamp::Kind>(bytes[kKindAt]);
    if (kind != Stamp::Kind::kComputed && kind != Stamp::Kind::kFailed) continue;
    stamps[row] = {kind, bytes[kNullsAt], Load<uint32_t>(bytes + kDefinitionAt),
                   Load<uint64_t>(bytes + kInputsAt)};
    std::memcpy(&stamps[row].outputs, bytes + kOutputsAt, kOutputHashBytes);
  }
  return stamps;
}

}  // namespace

std::vector<Stamp> ReadStamps(const arrow::Array& column) {
  switch (column.type_id()) {
    case arrow::Type::BINARY:
      return ReadStampsOf<arrow::BinaryArray>(column);
    case arrow::Type::LARGE_BINARY:
      return ReadStampsOf<arrow::LargeBinaryArray>(column);
    default:
      return ReadStampsOf<arrow::FixedSizeBinaryArray>(column);
  }
}

Result<std::shared_ptr<arrow::Array>> StampColumn(std::span<const Stamp> stamps,
                                                  const file::Field& field) {
  arrow::FixedSizeBinaryBuilder column(arrow::fixed_size_binary(Stamp::kBytes), Pool());
  ARROW_RETURN_NOT_OK(column.Reserve(std::ssize(stamps)));
  for (const Stamp& stamp : stamps) {
    if (stamp.kind == Stamp::Kind::kNone) {
      column.UnsafeAppendNull();
      continue;
    }
    std::array<uint8_t, Stamp::kBytes> bytes{static_cast<uint8_t>(stamp.kind), stamp.null_outputs};
    std::memcpy(&bytes[kDefinitionAt], &stamp.definition, sizeof stamp.definition);
    std::memcpy(&bytes[kInputsAt], &stamp.inputs, sizeof stamp.inputs);
    std::memcpy(&bytes[kOutputsAt], &stamp.outputs, kOutputHashBytes);
    column.UnsafeAppend(bytes.data());
  }
  ARROW_ASSIGN_OR_RAISE(const auto fixed, column.Finish());
  return file::ConformToType(fixed, field.type);
}

Result<std::vector<Stamp>> DescribeOutputs(const arrow::ArrayVector& outputs, int64_t rows) {
  std::vector<Stamp> stamps(rows);
  std::vector<uint64_t> hashes(rows, file::kNoColumnsHash);
  for (const auto& output : outputs) {
    ARROW_ASSIGN_OR_RAISE(const auto cells, file::HashRows(*output));
    file::AddColumnHashes(cells, hashes);
    for (int64_t row = 0; row < rows; ++row) {
      uint8_t& nulls = stamps[row].null_outputs;
      if (cells[row] == file::kNullHash && nulls < UINT8_MAX) ++nulls;
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    stamps[row].outputs = hashes[row] >> (64 - 8 * kOutputHashBytes);
  }
  return stamps;
}

Result<std::shared_ptr<arrow::Array>> AsReadBack(const file::Field& field,
                                                 std::shared_ptr<arrow::Array> values,
                                                 const file::ExternalBlobs& externals) {
  const file::Field form = file::WithBlobsAs(field, file::BlobForm::kValues);
  if (file::HasJson(form)) ARROW_RETURN_NOT_OK(file::NormalizeJson(form, *values).Value(&values));
  if (!file::HasBlobs(form)) return values;
  const auto resolve = [&](const auto& leaf) { return WithAbsoluteUris(leaf, externals); };
  ARROW_ASSIGN_OR_RAISE(const auto resolved,
                        file::MapLeaves(form, form, values->data(), RowSet({0, values->length()}),
                                        {file::IsBlob, resolve}));
  return arrow::MakeArray(resolved);
}

file::Field StampField(std::string_view first_output) {
  return {.name = std::string(kStampPrefix).append(first_output),
          .logical_type = std::string(kStampType),
          .type = arrow::fixed_size_binary(Stamp::kBytes)};
}

bool IsStampField(const file::Field& field) {
  const std::string& type = field.logical_type;
  return field.name.starts_with(kStampPrefix) && !field.is_blob() &&
         (type == kStampType || type == "binary" || type == "large_binary");
}

file::Schema WithoutStamps(file::Schema schema) {
  std::erase_if(schema.fields, IsStampField);
  return schema;
}

}  // namespace pennon::table
