#include "table/read/fragment_files.h"

#include <algorithm>

#include <arrow/array/array_primitive.h>
#include <arrow/stl_iterator.h>

#include "base/task.h"
#include "file/blob/form.h"
#include "file/field_reader.h"
#include "table/external_blobs.h"
#include "table/format/deletion_file.h"
#include "table/format/row_numbers.h"

namespace pennon::table {
namespace {

Result<RowSequence> ReadSpilled(const Storage& storage, const Fragment& fragment, Lineage lineage) {
  constexpr int64_t kBatchBytes = 1 << 20;
  const file::Field field = ColumnFor(lineage);
  const int64_t rows = fragment.physical_rows;
  ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(storage, fragment, {&field, 1}));
  ARROW_ASSIGN_OR_RAISE(const auto reader, file::BatchReader::Make({&field, 1}, columns, rows));
  RowSequence sequence = lineage == Lineage::kRowIds ? RowSequence::Ids() : RowSequence::Versions();
  const auto append = [&](const RowSet&, const file::SomeRows& read) {
    for (const auto number : static_cast<const arrow::UInt64Array&>(*read.arrays[0])) {
      if (!number) return Corrupt("a row has no ", field.name);
      sequence.Append(*number, 1);
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(reader.ReadEach(RowSet({0, rows}), kBatchBytes, append));
  return sequence;
}

/// For a lineage that the fragment has.
Result<RowSequence> ReadLineage(const Storage& storage, const Fragment& fragment, Lineage lineage) {
  const auto read = [&]() -> Result<RowSequence> {
    auto [in, message] = *fragment.Stored(lineage);
    if (in == StoredSequence::In::kColumn) return ReadSpilled(storage, fragment, lineage);
    if (in == StoredSequence::In::kRangeOfFile) {
      ARROW_ASSIGN_OR_RAISE(message, storage.ReadExternal(message, {}, ""));
    }
    return lineage == Lineage::kRowIds
               ? RowSequence::ParseIds(message, fragment.physical_rows)
               : RowSequence::ParseVersions(message, fragment.physical_rows);
  };
  return In(read(), storage.root().name(), ", fragment ", fragment.id);
}

Result<RowSet> ParseCounted(const Fragment& fragment, std::string content,
                            const std::string& name) {
  const DeletionFile& file = *fragment.deletions;
  ARROW_ASSIGN_OR_RAISE(
      RowSet rows,
      In(ParseDeletions(file.bitmap, std::move(content), fragment.physical_rows), name));
  if (file.rows == 0 || file.rows == rows.size()) return rows;
  return Corrupt(name, " deletes ", rows.size(), " rows, but the manifest says ", file.rows);
}

}  // namespace

Result<std::shared_ptr<const file::FileReader>> OpenDataFile(const Storage& storage,
                                                             const DataFile& file) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, storage.Resolve(file));
  return file::FileReader::Open(place, file.size > 0 ? std::optional(file.size) : std::nullopt,
                                storage.cache());
}

Result<file::ColumnMap> OpenColumns(const Storage& storage, const Fragment& fragment,
                                    std::span<const file::Field> fields) {
  const FieldIds wanted = IdsOf(fields);
  const auto externals =
      std::ranges::any_of(fields, file::HasBlobs) ? ExternalBlobsOf(storage) : nullptr;
  file::ColumnMap columns;
  std::vector<std::pair<const DataFile*, std::vector<file::ColumnSource*>>> needed;
  for (const DataFile& file : fragment.files) {
    for (size_t i = 0; i < file.fields.size(); ++i) {
      if (!wanted.contains(file.fields[i])) continue;
      ARROW_RETURN_NOT_OK(In(file::VersionOf(file.major, file.minor), storage.root().name()));
      if (file.columns.size() != file.fields.size()) {
        return Corrupt(storage.root().name(), ": the manifest does not say which columns ",
                       file.path, " has");
      }
      if (file.columns[i] == -1) continue;
      const auto [place, added] =
          columns.emplace(file.fields[i], file::ColumnSource{.index = file.columns[i],
                                                             .externals = externals,
                                                             .fragment_id = fragment.id,
                                                             .base_id = file.base_id});
      if (!added) {
        return Corrupt(storage.root().name(), ": fragment ", fragment.id, " has field ",
                       file.fields[i], " in two places");
      }
      if (needed.empty() || needed.back().first != &file) needed.push_back({&file, {}});
      needed.back().second.push_back(&place->second);
    }
  }
  const int width = storage.remote() ? 8 : 1;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(needed), width, [&](int64_t i) {
    const auto& [file, sources] = needed[i];
    ARROW_ASSIGN_OR_RAISE(const auto reader, OpenDataFile(storage, *file));
    for (file::ColumnSource* source : sources) source->file = reader;
    return Status::OK();
  }));
  ARROW_RETURN_NOT_OK(file::LoadColumns(columns));
  return columns;
}

Result<std::shared_ptr<const RowSet>> ReadDeletions(const Storage& storage,
                                                    const Fragment& fragment) {
  if (!fragment.deletions) return std::make_shared<const RowSet>();
  const DeletionFile& file = *fragment.deletions;
  if (file.inline_bitmap) {
    const std::string name = storage.root().name() + ", fragment " + std::to_string(fragment.id);
    ARROW_ASSIGN_OR_RAISE(RowSet rows, ParseCounted(fragment, *file.inline_bitmap, name));
    return std::make_shared<const RowSet>(std::move(rows));
  }
  ARROW_ASSIGN_OR_RAISE(const io::Location place,
                        storage.Resolve(file.base_id, kDeletionsDirectory, file.Name(fragment.id)));
  if (auto cached = storage.cache()->Find<RowSet>(place.name())) return cached;
  ARROW_ASSIGN_OR_RAISE(std::string content, place.ReadAll());
  ARROW_ASSIGN_OR_RAISE(RowSet rows, ParseCounted(fragment, std::move(content), place.name()));
  auto shared = std::make_shared<const RowSet>(std::move(rows));
  storage.cache()->Insert(place.name(), shared,
                          static_cast<int64_t>(shared->ranges().size_bytes()));
  return shared;
}

Result<int64_t> CountLiveRows(const Storage& storage, const FragmentEntry& entry) {
  if (const auto known = entry.live_rows()) return *known;
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, fragment));
  return fragment.physical_rows - deleted->size();
}

Result<RowSequence> ReadRowIds(const Storage& storage, const Fragment& fragment) {
  if (!fragment.row_ids) {
    return RowSequence::Ids().Append(RowAddress(fragment.id, 0), fragment.physical_rows);
  }
  return ReadLineage(storage, fragment, Lineage::kRowIds);
}

Result<RowSequence> ReadRowVersions(const Storage& storage, const Fragment& fragment,
                                    Lineage lineage) {
  if (!fragment.Stored(lineage)) return RowSequence::Versions().Append(1, fragment.physical_rows);
  return ReadLineage(storage, fragment, lineage);
}

file::Field ColumnFor(Lineage lineage) {
  const RowNumber number = lineage == Lineage::kRowIds      ? RowNumber::kId
                           : lineage == Lineage::kCreatedAt ? RowNumber::kCreatedAt
                                                            : RowNumber::kUpdatedAt;
  return {.id = static_cast<int32_t>(lineage),
          .name = std::string(NameOf(number)),
          .logical_type = "uint64",
          .type = arrow::uint64()};
}

}  // namespace pennon::table
