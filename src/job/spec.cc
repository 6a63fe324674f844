#include "job/spec.h"

#include <algorithm>

#include "base/roaring.h"

namespace pennon::job {

using proto::Message;
using proto::Writer;

Result<Spec> Spec::Parse(std::string_view message) {
  proto::Parser parser;
  const Message root = parser.Parse(message);
  Spec spec{.kind = static_cast<Kind>(root.Count(1, 4)),
            .uri = std::string(root.Text(2)),
            .stable_row_ids = root.Int(5) != 0,
            .filter = std::string(root.Text(9)),
            .batch_size = root.Optional<int64_t>(11),
            .memory_limit = root.Count(12),
            .blobs = {static_cast<ExternalBlobMode>(root.Count(13, 2)), root.Int(14) != 0}};
  for (const Message& base : root.Subs(3)) spec.bases.push_back(table::BasePath::Parse(base));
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
  out.Int(1, kind).Text(2, uri);
  for (const table::BasePath& base : bases) out.Sub(3, base.Serialize());
  out.Int(4, file_version).Int(5, stable_row_ids);
  schema.Serialize(out, 6, 0);
  for (const std::string& name : read_columns) out.Sub(7, name);
  for (const auto& [name, text] : expressions) out.Sub(8, Writer().Text(1, name).Text(2, text));
  out.Text(9, filter);
  file::Schema{targets}.Serialize(out, 10, 0);
  out.Int(13, blobs.external_blob_mode).Int(14, blobs.allow_external_blob_outside_bases);
  return out.Optional(11, batch_size).Int(12, memory_limit).Finish();
}

bool Spec::needs_every_fragment() const {
  return kind == Kind::kCast ||
         (kind == Kind::kAdd && !std::ranges::all_of(targets, &file::Field::nullable));
}

Result<FragmentTask> FragmentTask::Parse(std::string_view message) {
  ARROW_ASSIGN_OR_RAISE(const auto fragment, In(table::Fragment::Parse(message), "a task"));
  return FragmentTask{table::FragmentEntry(fragment)};
}

Result<Receipt> Receipt::Parse(std::string_view message) {
  proto::Parser parser;
  const Message root = parser.Parse(message);
  Receipt receipt{.fragment_id = root.Count(1),
                  .signature = std::string(root.Text(2)),
                  .deleted_rows = root.Count(3),
                  .rows_updated = root.Count(5)};
  if (root.Has(4)) receipt.file = table::DataFile::Parse(root.Sub(4));
  if (root.Has(6)) {
    ARROW_ASSIGN_OR_RAISE(receipt.changed, ParseRoaring(AsBytes(root.Text(6))));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a receipt"));
  return receipt;
}

std::string Receipt::Serialize() const {
  Writer out;
  out.Int(1, fragment_id).Text(2, signature).Int(3, deleted_rows).Int(5, rows_updated);
  if (file) out.Sub(4, file->Serialize());
  if (changed) out.Sub(6, SerializeRoaring(*changed));
  return out.Finish();
}

}  // namespace pennon::job
