// The forms that a blob field takes. A table's schema has the first or, mostly up to format 2.1,
// the second. Pages hold descriptors, and a page layout never sees any other form.
#pragma once

#include <functional>
#include <optional>

#include "file/schema.h"
#include "file/version.h"

namespace pennon::file {

enum class BlobForm : uint8_t {
  /// A struct of `data`, or of `uri` and perhaps `position` and `size`. Writers take this one.
  kValues,
  kBytes,
  /// `kind`, `position`, `size`, `blob_id` and `blob_uri`.
  kDescriptors,
  /// `position` and `size`.
  kLegacyDescriptors,
};

inline bool IsBlob(const Field& field) { return field.is_blob(); }
/// Whether it or any field below it is a blob.
bool HasBlobs(const Field& field);

/// Of a field that is itself a blob.
BlobForm FormOf(const Field& blob);
inline BlobForm StoredForm(Version version) {
  return version < Version::k2_2 ? BlobForm::kLegacyDescriptors : BlobForm::kDescriptors;
}
/// The descriptors that go with a form.
inline BlobForm DescriptorsFor(BlobForm form) {
  return form == BlobForm::kBytes || form == BlobForm::kLegacyDescriptors
             ? BlobForm::kLegacyDescriptors
             : BlobForm::kDescriptors;
}

/// The field with each blob in it in the form that `choose` gives, if it gives one. Their own ids
/// stay.
Field WithEachBlobAs(Field field,
                     const std::function<std::optional<BlobForm>(const Field& blob)>& choose);
/// The same with one form for all.
Field WithBlobsAs(Field field, BlobForm form);
/// The same in the descriptors that go with each blob's form.
Field WithDescriptors(Field field);
/// As a data file's schema has it: legacy blobs stay bytes, and the others become descriptors.
Field AsInFileSchema(Field field);
/// A data file's schema leaves out the parts of its descriptors. This puts them back.
Field WithRestoredDescriptors(Field field);
/// Whether any blob in it is not in the form of descriptors.
bool NeedsBlobBytes(const Field& field);

/// Gives the legacy blobs of new fields the form that `version` has for them, and numbers the
/// fields again from 0.
void AdaptBlobs(std::span<Field> fields, Version version);

/// Refuses, by name, blobs that a file of `version` cannot be given.
Status CheckBlobs(const Field& field, Version version);

/// A value of more than `dedicated` bytes gets a sidecar of its own. Any other of more than
/// `inlined` goes to a shared one, which holds about `pack`.
struct BlobThresholds {
  int64_t inlined = 64 << 10;
  int64_t dedicated = 4 << 20;
  int64_t pack = 1 << 30;

  static Result<BlobThresholds> Of(const Field& blob);
};

}  // namespace pennon::file
