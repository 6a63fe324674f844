#include "table/maintain/rewrite_rows.h"

#include <algorithm>

#include "file/formats.h"
#include "table/read/fragment_files.h"

namespace pennon::table {

std::vector<file::Field> StoredFields(std::vector<file::Field> fields,
                                      std::span<const Fragment> fragments) {
  FieldIds stored;
  for (const Fragment& fragment : fragments) {
    for (const DataFile& file : fragment.files)
      stored.insert(file.fields.begin(), file.fields.end());
  }
  std::erase_if(fields, [&](const file::Field& field) {
    return std::ranges::none_of(IdsOf({&field, 1}),
                                [&](int32_t id) { return stored.contains(id); });
  });
  return fields;
}

Status RowLineage::Add(const Storage& storage, const Fragment& source, const RowSet& rows) {
  if (!source.row_ids) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const RowSequence ids, ReadRowIds(storage, source));
  ARROW_ASSIGN_OR_RAISE(const RowSequence updated,
                        ReadRowVersions(storage, source, source.updated_at));
  ARROW_ASSIGN_OR_RAISE(const RowSequence created,
                        ReadRowVersions(storage, source, source.created_at));
  for (const Range range : rows.ranges()) {
    ids_.Append(ids, range);
    updated_at_.Append(updated, range);
    created_at_.Append(created, range);
  }
  return Status::OK();
}

void RowLineage::StoreIn(Fragment& fragment) const {
  if (ids_.size() == 0) return;
  fragment.row_ids = {.bytes = ids_.Serialize()};
  fragment.updated_at = {.bytes = updated_at_.Serialize()};
  fragment.created_at = {.bytes = created_at_.Serialize()};
}

Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group, int64_t target_rows,
                                          io::UncommittedFiles& files) {
  const Storage& storage = settings.storage;
  std::vector<Fragment> sources;
  int64_t left = 0;
  for (const FragmentEntry& entry : group) {
    ARROW_ASSIGN_OR_RAISE(sources.emplace_back(), entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(storage, entry));
    left += live;
  }
  if (auto stored = StoredFields(settings.fields, sources); !stored.empty()) {
    settings.fields = std::move(stored);
  }
  ARROW_RETURN_NOT_OK(file::CheckStorable(settings.fields, settings.options.version));
  // Even shares, so that no small fragment is left over.
  const int64_t share = CeilDiv(left, std::max<int64_t>(1, left / target_rows));
  std::vector<Fragment> made;
  std::optional<DataWriter> output;
  RowLineage lineage;
  for (const Fragment& source : sources) {
    ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, source));
    const RowSet live = deleted->Complement({0, source.physical_rows});
    for (RowSet rows; rows.bounds().end < live.bounds().end;) {
      if (!output) {
        ARROW_ASSIGN_OR_RAISE(output, DataWriter::Create(settings, files));
      }
      rows = live.From(rows.bounds().end, share - output->rows());
      ARROW_RETURN_NOT_OK(output->Carry(storage, source, rows));
      ARROW_RETURN_NOT_OK(lineage.Add(storage, source, rows));
      left -= rows.size();
      if (output->rows() < share && left > 0) continue;
      Fragment& fragment = made.emplace_back(Fragment{.physical_rows = output->rows()});
      ARROW_ASSIGN_OR_RAISE(fragment.files.emplace_back(), output->Finish(fragment.physical_rows));
      std::exchange(lineage, {}).StoreIn(fragment);
      output.reset();
    }
  }
  return made;
}

}  // namespace pennon::table
