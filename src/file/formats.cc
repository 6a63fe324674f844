#include "file/formats.h"

#include "file/blob/form.h"
#include "file/json.h"
#include "file/metadata.h"
#include "file/structural/format.h"
#include "file/v2_0/format.h"

namespace pennon::file {

const Format& FormatOf(Version version) {
  return version == Version::k2_0 ? v2_0::kFormat : structural::kFormat;
}

std::vector<int32_t> ColumnIds(std::span<const Field> fields, Version version) {
  std::vector<int32_t> ids;
  for (const Field& field : fields) {
    const std::vector<int32_t> own = FormatOf(version).column_ids(field);
    ids.insert(ids.end(), own.begin(), own.end());
  }
  return ids;
}

Status CheckStorable(std::span<const Field> fields, Version version) {
  for (const Field& field : fields) {
    const Field stored = WithBinaryJson(WithBlobsAs(field, StoredForm(version)));
    Status packed;
    field.ForEach([&](const Field& part) {
      if (part.logical_type == "struct") packed &= CheckPacked(part.metadata);
    });
    ARROW_RETURN_NOT_OK(
        In(packed & CheckBlobs(field, version) & FormatOf(version).check(stored, version),
           "column '", field.name, "'"));
  }
  return Status::OK();
}

}  // namespace pennon::file
