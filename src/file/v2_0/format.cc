#include "file/v2_0/format.h"

#include "file/hints.h"
#include "file/v2_0/encoding.h"
#include "file/v2_0/reader.h"
#include "file/v2_0/shape.h"
#include "file/v2_0/writer.h"

namespace pennon::file::v2_0 {
namespace {

void CollectIds(const Field& field, std::vector<int32_t>& ids) {
  ids.push_back(field.id);
  if (field.is_leaf()) return;
  for (const Field& child : field.children) CollectIds(child, ids);
}

std::vector<int32_t> AllIds(const Field& field) {
  std::vector<int32_t> ids;
  CollectIds(field, ids);
  return ids;
}

Status CheckHints(const Field& field, const Metadata& inherited) {
  const Metadata settings = SettingsOf(field, inherited);
  ARROW_RETURN_NOT_OK(Hints::Parse(settings));
  for (const Field& child : field.children) ARROW_RETURN_NOT_OK(CheckHints(child, settings));
  return Status::OK();
}

Status Check(const Field& field, Version /*version*/) {
  ARROW_RETURN_NOT_OK(Shape::Of(field));
  return CheckHints(field, {});
}

Result<std::string> Describe(const Page& page) {
  ARROW_ASSIGN_OR_RAISE(const Encoding encoding, Encoding::Parse(page.encoding));
  return encoding.Describe();
}

}  // namespace

const Format kFormat = {
    .column_ids = AllIds,
    .check = Check,
    .make_reader = MakeReader,
    .make_writer = MakeWriter,
    .describe = Describe,
};

}  // namespace pennon::file::v2_0
