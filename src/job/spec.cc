#include "job/spec.h"

#include <algorithm>

namespace pennon::job {

using proto::Message;
using proto::Writer;

constexpr uint32_t kNextFieldId = 18;

Result<Spec> Spec::Parse(std::string_view message) {
  proto::Parser parser;
  const Message root = parser.Parse(message);
  Spec spec{.kind = static_cast<Kind>(root.Count(1, 4)),

            .stable_row_ids = root.Int(5) != 0,
            .filter = std::string(root.Text(9)),
            .next_field_id = static_cast<int32_t>(root.Count(kNextFieldId, INT32_MAX / 2 + 2)),
            .blobs = {static_cast<ExternalBlobMode>(root.Count(13, 2)), root.Int(14) != 0},
            .join = static_cast<Join>(root.Count(2, 4)),
            .batch_size = root.Optional<int64_t>(11),
            .memory_limit = root.Count(12),
            .checkpoint_milliseconds = root.Count(15),
            .max_errors = root.Optional<int64_t>(16),
            .dry_run = root.Int(17) != 0};
  for (const Message& name : root.Subs(3)) spec.source_keys.emplace_back(name.bytes());
  for (const Message& name : root.Subs(7)) spec.read_columns.emplace_back(name.bytes());
  for (const Message& column : root.Subs(8))
    spec.expressions.emplace_back(column.Text(1), column.Text(2));
  ARROW_ASSIGN_OR_RAISE(spec.file_version, file::VersionOf(2, root.Int(4)));
  ARROW_ASSIGN_OR_RAISE(spec.schema, file::Schema::Parse(root.Subs(6), {}));
  ARROW_ASSIGN_OR_RAISE(file::Schema targets, file::Schema::Parse(root.Subs(10), {}));
  spec.targets = std::move(targets.fields);
  ARROW_RETURN_NOT_OK(parser.Check("a job"));
  return spec;
}

std::string Spec::Serialize() const {
  Writer out;
  out.Int(1, kind).Int(2, join);
  for (const std::string& name : source_keys) out.Sub(3, name);
  out.Int(4, file_version).Int(5, stable_row_ids);
  schema.Serialize(out, 6, 0);
  for (const std::string& name : read_columns) out.Sub(7, name);
  for (const auto& [name, text] : expressions) out.Sub(8, Writer().Text(1, name).Text(2, text));
  out.Text(9, filter);
  file::Schema{targets}.Serialize(out, 10, 0);
  out.Int(13, blobs.external_blob_mode).Int(14, blobs.allow_external_blob_outside_bases);
  out.Int(15, checkpoint_milliseconds).Optional(16, max_errors).Int(17, dry_run);
  out.Int(kNextFieldId, next_field_id);
  return out.Optional(11, batch_size).Int(12, memory_limit).Finish();
}

bool Spec::needs_every_fragment() const {
  return kind == Kind::kCast ||
         (kind == Kind::kAdd && !std::ranges::all_of(targets, &file::Field::nullable));
}

table::FieldIds OverwrittenIds(const Spec& spec) {
  return spec.kind == Kind::kUpdate ? table::IdsOf(spec.targets) : table::FieldIds();
}

}  // namespace pennon::job
