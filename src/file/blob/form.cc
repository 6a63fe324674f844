#include "file/blob/form.h"

#include <algorithm>
#include <charconv>

#include <arrow/type.h>

#include "file/logical_type.h"

namespace pennon::file {
namespace {

constexpr std::string_view kBlobKey = "lance-encoding:blob";

arrow::FieldVector PartsOf(BlobForm form) {
  using arrow::field;
  switch (form) {
    case BlobForm::kValues:
      return {field("data", arrow::large_binary()), field("uri", arrow::utf8()),
              field("position", arrow::uint64()), field("size", arrow::uint64())};
    case BlobForm::kDescriptors:
      return {field("kind", arrow::uint8(), false), field("position", arrow::uint64(), false),
              field("size", arrow::uint64(), false), field("blob_id", arrow::uint32(), false),
              field("blob_uri", arrow::utf8(), false)};
    case BlobForm::kLegacyDescriptors:
      return {field("position", arrow::uint64()), field("size", arrow::uint64())};
    default:
      return {};
  }
}

Field InForm(const Field& blob, BlobForm form) {
  const auto type =
      form == BlobForm::kBytes ? arrow::large_binary() : arrow::struct_(PartsOf(form));
  Field changed = FieldsFromArrow({arrow::field(blob.name, type, blob.nullable)})->front();
  changed.id = blob.id;
  if (form == BlobForm::kValues) {
    changed.metadata = blob.metadata;
    changed.metadata.erase(std::string(kBlobKey));
    changed.metadata[std::string(kExtensionName)] = kBlobExtension;
    changed.metadata[std::string(kExtensionMetadata)] = "";
  } else {
    changed.metadata.emplace(kBlobKey, "true");
  }
  if (form == BlobForm::kDescriptors) changed.metadata.emplace("lance-encoding:packed", "true");
  return changed;
}

bool IsDescribed(BlobForm form) { return form != BlobForm::kValues && form != BlobForm::kBytes; }

Status CheckBlob(const Field& blob, Version version, bool in_list) {
  const BlobForm form = FormOf(blob);
  if (IsDescribed(form)) {
    return Status::Invalid("'", blob.name,
                           "' holds descriptions of blobs, which mean nothing in another file; "
                           "scan with blob_handling='all_binary' to get the bytes");
  }
  if (form == BlobForm::kBytes && blob.type->id() != arrow::Type::LARGE_BINARY) {
    return Status::Invalid("'", blob.name, "' is marked as a blob, so it must be large_binary");
  }
  if (form == BlobForm::kValues) {
    const arrow::FieldVector parts = PartsOf(form);
    const auto fits = [](const Field& given, const auto& wanted) {
      return given.name == wanted->name() && given.type->Equals(wanted->type());
    };
    const size_t count = blob.children.size() == 2 ? 2 : parts.size();
    if (!std::ranges::equal(blob.children, std::span(parts).first(count), fits)) {
      return Status::Invalid("the blob field '", blob.name, "' must be a struct of data and uri");
    }
    if (version < Version::k2_2) {
      return Status::NotImplemented("the blob field '", blob.name, "' needs format 2.2; for ",
                                    ToString(version), " mark a large_binary field with ",
                                    kBlobKey);
    }
  }
  if (in_list && form == BlobForm::kBytes && version > Version::k2_0) {
    return Status::NotImplemented(
        "Lance cannot read a list of blobs in format 2.1, nor one in format 2.2 unless it is a "
        "table's blob_field");
  }
  return BlobThresholds::Of(blob).status();
}

Status CheckBelow(const Field& field, Version version, bool in_list) {
  if (field.is_blob()) return CheckBlob(field, version, in_list);
  if (!HasBlobs(field)) return Status::OK();
  if (field.is_packed()) return Status::NotImplemented("a packed struct cannot hold blobs");
  for (const Field& child : field.children) {
    ARROW_RETURN_NOT_OK(CheckBelow(child, version, in_list || field.logical_type != "struct"));
  }
  return Status::OK();
}

Status ReadThreshold(const Field& blob, std::string_view name, int64_t least, int64_t& value) {
  const std::string key = "lance-encoding:blob-" + std::string(name) + "-size-threshold";
  if (!blob.metadata.contains(key)) return Status::OK();
  const std::string_view text = blob.Setting(key);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  value = static_cast<int64_t>(std::min<uint64_t>(number, INT64_MAX));
  if (error == std::errc() && end == text.end() && value >= least) return Status::OK();
  return Status::Invalid(key, " must be a number of bytes from ", least, ", not '", text, "'");
}

}  // namespace

bool HasBlobs(const Field& field) {
  return field.is_blob() || std::ranges::any_of(field.children, HasBlobs);
}

BlobForm FormOf(const Field& blob) {
  if (blob.Setting(kExtensionName) == kBlobExtension) return BlobForm::kValues;
  if (blob.logical_type != "struct") return BlobForm::kBytes;
  return blob.children.size() == 2 ? BlobForm::kLegacyDescriptors : BlobForm::kDescriptors;
}

Field WithEachBlobAs(Field field,
                     const std::function<std::optional<BlobForm>(const Field& blob)>& choose) {
  if (field.is_blob()) {
    const std::optional<BlobForm> form = choose(field);
    return form ? InForm(field, *form) : field;
  }
  if (!HasBlobs(field)) return field;
  for (Field& child : field.children) child = WithEachBlobAs(std::move(child), choose);
  ARROW_UNUSED(field.UpdateType());  // Whatever holds one form can hold the others.
  return field;
}

Field WithBlobsAs(Field field, BlobForm form) {
  return WithEachBlobAs(std::move(field), [form](const Field&) { return form; });
}

Field WithDescriptors(Field field) {
  return WithEachBlobAs(std::move(field),
                        [](const Field& blob) { return DescriptorsFor(FormOf(blob)); });
}

Field AsInFileSchema(Field field) {
  return WithEachBlobAs(std::move(field), [](const Field& blob) {
    return FormOf(blob) == BlobForm::kValues ? std::optional(BlobForm::kDescriptors) : std::nullopt;
  });
}

Field WithRestoredDescriptors(Field field) {
  return WithEachBlobAs(std::move(field), [](const Field& blob) {
    const BlobForm form = FormOf(blob);
    return form == BlobForm::kDescriptors ? std::optional(form) : std::nullopt;
  });
}

bool NeedsBlobBytes(const Field& field) {
  return field.is_blob() ? !IsDescribed(FormOf(field))
                         : std::ranges::any_of(field.children, NeedsBlobBytes);
}

void AdaptBlobs(std::span<Field> fields, Version version) {
  for (Field& field : fields) {
    if (version < Version::k2_2) continue;
    field = WithEachBlobAs(std::move(field), [](const Field& blob) {
      // `CheckBlobs` refuses the mark on any other type.
      const bool legacy =
          FormOf(blob) == BlobForm::kBytes && blob.type->id() == arrow::Type::LARGE_BINARY;
      return legacy ? std::optional(BlobForm::kValues) : std::nullopt;
    });
  }
  AssignIds(fields, 0);
}

Status CheckBlobs(const Field& field, Version version) { return CheckBelow(field, version, false); }

Result<BlobThresholds> BlobThresholds::Of(const Field& blob) {
  BlobThresholds thresholds;
  ARROW_RETURN_NOT_OK(ReadThreshold(blob, "inline", 0, thresholds.inlined));
  ARROW_RETURN_NOT_OK(ReadThreshold(blob, "dedicated", 1, thresholds.dedicated));
  ARROW_RETURN_NOT_OK(ReadThreshold(blob, "pack-file", 1, thresholds.pack));
  return thresholds;
}

}  // namespace pennon::file
