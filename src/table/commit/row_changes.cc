#include "table/commit/row_changes.h"

#include "table/format/row_sequences.h"

namespace pennon::table {
namespace {

/// Lists the fragments in `body` as they are, and in `next` with their ids and their rows' ids.
Status AddFragments(std::span<const Fragment> fragments, Manifest& next, proto::Writer& body) {
  for (Fragment fragment : fragments) {
    body.Sub(1, fragment.Serialize());
    if (next.max_fragment_id >= INT32_MAX)
      return Status::Invalid("the table has no fragment ids left");
    fragment.id = ++next.max_fragment_id;
    if (next.stable_row_ids()) {
      const int64_t rows = fragment.physical_rows;
      fragment.row_ids = {.bytes = RowSequence::Ids().Append(next.next_row_id, rows).Serialize()};
      fragment.created_at = {
          .bytes = RowSequence::Versions().Append(next.version + 1, rows).Serialize()};
      fragment.updated_at = fragment.created_at;
      next.next_row_id += rows;
    }
    next.fragments.emplace_back(fragment);
  }
  return Status::OK();
}

}  // namespace

Result<Change> Append(const Snapshot& head, std::span<const Fragment> fragments) {
  Manifest next = head.manifest();
  proto::Writer body;
  ARROW_RETURN_NOT_OK(AddFragments(fragments, next, body));
  return Change{std::move(next), Operation::kAppend, body.Finish()};
}

Result<Change> Overwrite(const Snapshot& head, const NewTable& table,
                         std::span<const Fragment> fragments) {
  Manifest next = head.manifest();
  next.schema = table.schema;
  next.file_version = table.file_version;
  next.fragments.clear();
  next.indices.clear();
  if (head.version() == 0 && table.stable_row_ids) next.EnableStableRowIds();
  proto::Writer body;
  ARROW_RETURN_NOT_OK(AddFragments(fragments, next, body));
  next.schema.Serialize(body, 2, 3);
  return Change{std::move(next), Operation::kOverwrite, body.Finish()};
}

}  // namespace pennon::table
