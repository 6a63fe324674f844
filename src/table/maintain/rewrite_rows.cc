#include "table/maintain/rewrite_rows.h"

#include <algorithm>
#include <cmath>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "file/formats.h"
#include "table/read/fragment_files.h"
#include "table/read/read_ahead.h"

namespace pennon::table {
namespace {

struct LiveRows {
  RowSet rows;
  file::ColumnMap columns;
};

Result<LiveRows> OpenLiveRows(const Storage& storage, const Fragment& fragment,
                              const std::vector<file::Field>& fields) {
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, fragment));
  LiveRows live{deleted->Complement({0, fragment.physical_rows})};
  if (live.rows.empty()) return live;
  ARROW_ASSIGN_OR_RAISE(live.columns, OpenForCopying(storage, fragment, fields));
  return live;
}

}  // namespace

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
                        ReadRowVersions(storage, source, Lineage::kUpdatedAt));
  ARROW_ASSIGN_OR_RAISE(const RowSequence created,
                        ReadRowVersions(storage, source, Lineage::kCreatedAt));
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

Status RowLineage::StoreIn(Fragment& fragment, int64_t most_bytes, DataSettings settings,
                           io::UncommittedFiles& files) const {
  StoreIn(fragment);
  const int64_t rows = ids_.size();
  settings.fields.clear();
  arrow::ArrayVector columns;
  for (const auto& [lineage, numbers, stored] :
       {std::tuple(Lineage::kRowIds, &ids_, &fragment.row_ids),
        std::tuple(Lineage::kCreatedAt, &created_at_, &fragment.created_at),
        std::tuple(Lineage::kUpdatedAt, &updated_at_, &fragment.updated_at)}) {
    if (!*stored || std::ssize((*stored)->bytes) <= most_bytes) continue;
    *stored = {.in = StoredSequence::In::kColumn};
    PoolVector<uint64_t> values(rows);
    numbers->Get(RowSet({0, rows}), values.data());
    columns.push_back(std::make_shared<arrow::UInt64Array>(rows, std::move(values).ToBuffer()));
    settings.fields.push_back(ColumnFor(lineage));
  }
  if (columns.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(DataWriter writer, DataWriter::Create(settings, files));
  const auto schema = arrow::schema(file::ToArrow(settings.fields));
  ARROW_RETURN_NOT_OK(
      writer.Write(RowSet({0, rows}), *arrow::RecordBatch::Make(schema, rows, std::move(columns))));
  return writer.Finish(rows).Value(&fragment.files.emplace_back());
}

double BytesOfRows(const Fragment& fragment, int64_t rows) {
  double bytes = 0;
  for (const DataFile& file : fragment.files) bytes += double(file.size);
  return bytes * double(rows) / double(std::max<int64_t>(fragment.physical_rows, 1));
}

Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group,
                                          const RewriteSizes& sizes, io::UncommittedFiles& files) {
  const Storage& storage = settings.storage;
  std::vector<Fragment> sources;
  int64_t left = 0;
  double bytes = 0;
  for (const FragmentEntry& entry : group) {
    ARROW_ASSIGN_OR_RAISE(sources.emplace_back(), entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(storage, entry));
    left += live;
    bytes += BytesOfRows(sources.back(), live);
  }
  if (auto stored = StoredFields(settings.fields, sources); !stored.empty()) {
    settings.fields = std::move(stored);
  }
  ARROW_RETURN_NOT_OK(file::CheckStorable(settings.fields, settings.options.version));
  // Even shares, so that no small fragment is left over.
  const double by_bytes = std::min(std::ceil(bytes / double(sizes.most_bytes)), double(left));
  const int64_t share =
      CeilDiv(left, std::max<int64_t>({1, left / sizes.target_rows, int64_t(by_bytes)}));
  std::vector<Fragment> made;
  std::optional<DataWriter> output;
  RowLineage lineage;
  const auto open = [&](int64_t i) { return OpenLiveRows(storage, sources[i], settings.fields); };
  const auto copy = [&](int64_t i, const LiveRows& opened) {
    const Fragment& source = sources[i];
    const RowSet& live = opened.rows;
    for (RowSet rows; rows.bounds().end < live.bounds().end;) {
      if (!output) {
        ARROW_ASSIGN_OR_RAISE(output, DataWriter::Create(settings, files));
      }
      rows = live.From(rows.bounds().end, share - output->rows());
      ARROW_RETURN_NOT_OK(output->Carry(source, opened.columns, rows));
      ARROW_RETURN_NOT_OK(lineage.Add(storage, source, rows));
      left -= rows.size();
      if (output->rows() < share && left > 0) continue;
      Fragment& fragment = made.emplace_back(Fragment{.physical_rows = output->rows()});
      ARROW_ASSIGN_OR_RAISE(fragment.files.emplace_back(), output->Finish(fragment.physical_rows));
      ARROW_RETURN_NOT_OK(std::exchange(lineage, {})
                              .StoreIn(fragment, sizes.most_inline_lineage_bytes, settings, files));
      output.reset();
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(
      ForEachOpened(storage, std::ssize(sources), settings.options.cache_bytes, open, copy));
  return made;
}

}  // namespace pennon::table
