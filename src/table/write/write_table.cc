#include "table/write/write_table.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "file/blob/form.h"
#include "file/fields_by_name.h"
#include "file/formats.h"
#include "file/refused_row.h"
#include "io/file_ops.h"
#include "io/sync_group.h"
#include "sql/column_path.h"
#include "table/catalog/managed.h"
#include "table/commit/history.h"
#include "table/commit/row_changes.h"
#include "table/external_blobs.h"
#include "table/format/lancedb_columns.h"
#include "table/format/schema_rules.h"
#include "table/job_folder.h"
#include "table/lease.h"
#include "table/refs.h"

namespace pennon::table {
namespace {

/// The table's fields that `given` has. The others must be nullable.
Result<std::vector<file::Field>> FieldsToAppend(const file::Schema& table,
                                                const arrow::Schema& given) {
  const file::FieldsByName columns(table.fields);
  for (const auto& field : given.fields()) {
    if (columns.Find(field->name()) != nullptr) continue;
    return sql::UnknownColumn(field->name(), file::ToArrow(table.fields));
  }
  std::vector<file::Field> fields;
  for (const file::Field& field : table.fields) {
    if (!given.GetAllFieldIndices(field.name).empty()) {
      fields.push_back(field);
    } else if (!field.nullable) {
      return Status::Invalid("column '", field.name, "' is missing, and is not nullable");
    }
  }
  ARROW_RETURN_NOT_OK(CheckLanceDbAllowsAppend(table, fields));
  return fields;
}

Status CheckAppendable(const Snapshot& head, const DataSettings& settings, const History& history) {
  const FieldIds written = IdsOf(settings.fields);
  ARROW_RETURN_NOT_OK(history.CheckFields(settings.fields, true));
  for (const file::Field& field : head.schema().fields) {
    if (field.nullable || written.contains(field.id)) continue;
    return CommitConflict("another writer made '", field.name, "' a column that needs values");
  }
  if (head.manifest().file_version != settings.options.version) {
    return CommitConflict("another writer changed the table's file format");
  }
  return CheckLanceDbAllowsAppend(head.schema(), settings.fields);
}

Result<NewTable> PlanTable(const Snapshot& start, bool append, const arrow::Schema& given,
                           const WriteOptions& options) {
  if (options.max_rows_per_file < 1 || options.max_rows_per_file > UINT32_MAX) {
    return Status::Invalid("max_rows_per_file must be from 1 to ", UINT32_MAX);
  }
  if (options.max_bytes_per_file < 1) return Status::Invalid("max_bytes_per_file must be positive");
  if (given.num_fields() == 0) return Status::Invalid("the data has no columns");
  if (options.enable_stable_row_ids && start.version() > 0 && !start.manifest().stable_row_ids()) {
    return Status::Invalid("stable row ids can only be enabled when a table is created");
  }
  if (!options.initial_bases.empty() && start.version() > 0) {
    return Status::Invalid("initial_bases is for a new table; add_bases adds to one that exists");
  }
  ARROW_RETURN_NOT_OK(CheckBlobOptions(options.blobs));
  NewTable table{.file_version = start.manifest().file_version,
                 .stable_row_ids = options.enable_stable_row_ids};
  ARROW_ASSIGN_OR_RAISE(table.bases, NewBases({}, options.initial_bases));
  if (!options.data_storage_version.empty()) {
    ARROW_ASSIGN_OR_RAISE(table.file_version, file::ParseVersion(options.data_storage_version));
  }
  if (!append) {
    ARROW_ASSIGN_OR_RAISE(table.schema, file::Schema::FromArrow(given));
    file::AdaptBlobs(table.schema.fields, table.file_version);
    ARROW_RETURN_NOT_OK(CheckNewColumnNames(table.schema.fields));
    ARROW_RETURN_NOT_OK(CheckSchema(table.schema));
  } else if (table.file_version != start.manifest().file_version) {
    return Status::Invalid("the table is in format ", file::ToString(start.manifest().file_version),
                           ", so rows cannot be appended in ", options.data_storage_version);
  } else {
    ARROW_ASSIGN_OR_RAISE(table.schema.fields, FieldsToAppend(start.schema(), given));
  }
  ARROW_RETURN_NOT_OK(file::CheckStorable(table.schema.fields, table.file_version));
  return table;
}

bool NeedsConversion(const arrow::Schema& given, std::span<const file::Field> fields) {
  return std::ranges::any_of(fields, [&](const file::Field& field) {
    const auto column = given.GetFieldByName(field.name);
    return column && !column->type()->Equals(field.type);
  });
}

/// A converted copy can be far larger than its rows, as when a dictionary is decoded.
int64_t RowsToConvertAtOnce(const arrow::RecordBatch& batch) {
  constexpr int64_t kBytes = 16 << 20;
  const int64_t row_bytes = BytesOf(batch) / std::max<int64_t>(batch.num_rows(), 1) + 1;
  return std::clamp<int64_t>(kBytes / row_bytes, 256, 8192);
}

}  // namespace

Result<std::vector<Fragment>> WriteFragments(DataSettings settings, arrow::RecordBatchReader& data,
                                             const FragmentPlacement& placement,
                                             io::UncommittedFiles& files) {
  std::vector<Fragment> fragments;
  io::SyncGroup own_group;
  if (settings.options.sync_group == nullptr) settings.options.sync_group = &own_group;
  std::optional<DataWriter> writer;
  int64_t written = 0;
  const auto finish = [&] {
    Fragment& fragment = fragments.emplace_back(Fragment{.physical_rows = writer->rows()});
    return std::exchange(writer, {})
        ->Finish(fragment.physical_rows)
        .Value(&fragment.files.emplace_back());
  };
  while (true) {
    ARROW_RETURN_NOT_OK(settings.options.stop.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto batch, data.Next());
    if (!batch) break;
    const bool converts = NeedsConversion(*batch->schema(), settings.fields);
    const int64_t most = converts ? RowsToConvertAtOnce(*batch) : batch->num_rows();
    if (converts) settings.options.values_stay = false;  // Borrowing would keep the copies alive.
    for (int64_t done = 0; done < batch->num_rows();) {
      if (!writer) {
        const std::vector<uint32_t>& bases = placement.bases;
        if (!bases.empty()) settings.base_id = bases[fragments.size() % bases.size()];
        ARROW_ASSIGN_OR_RAISE(writer, DataWriter::Create(settings, files));
      }
      const int64_t first = writer->rows();
      const int64_t count = std::min({batch->num_rows() - done, placement.most_rows - first, most});
      const Status status =
          writer->Write(RowSet({first, first + count}), *batch->Slice(done, count));
      ARROW_RETURN_NOT_OK(file::InRowsOf(status, "the data", RowSet({written, written + count})));
      written += count;
      done += count;
      if (writer->rows() == placement.most_rows || writer->size() >= placement.most_bytes) {
        ARROW_RETURN_NOT_OK(finish());
      }
    }
  }
  if (writer) ARROW_RETURN_NOT_OK(finish());
  ARROW_RETURN_NOT_OK(own_group.Sync());
  return fragments;
}

Result<TableWrite> TableWrite::Plan(const Storage& storage, const arrow::Schema& schema,
                                    const WriteOptions& options, io::UncommittedFiles& files) {
  ARROW_RETURN_NOT_OK(storage.root().store->CheckWritable());
  ARROW_ASSIGN_OR_RAISE(const Snapshot start, Snapshot::OpenLatestOrEmpty(storage));
  ARROW_RETURN_NOT_OK(start.manifest().CheckWritable());
  const bool exists = start.version() > 0;
  if (exists && options.mode == WriteMode::kCreate) {
    return Status::Invalid("a table already exists at ", storage.root().name(),
                           "; use the mode append or overwrite");
  }
  const bool append = exists && options.mode == WriteMode::kAppend;
  if (append) ARROW_RETURN_NOT_OK(start.CheckWritable());
  ARROW_ASSIGN_OR_RAISE(const NewTable table, PlanTable(start, append, schema, options));
  const Storage based = exists ? start.storage() : storage.WithBases(table.bases);
  ARROW_ASSIGN_OR_RAISE(auto bases, FindBases(based.bases(), options.target_bases));
  for (const uint32_t id : bases) {
    ARROW_ASSIGN_OR_RAISE(const io::Location folder, based.Directory(id, kDataDirectory));
    ARROW_RETURN_NOT_OK(folder.store->CheckWritable());
  }
  if (!exists) {
    if (!IsManaged(storage)) ARROW_RETURN_NOT_OK(CheckIsNoBranchFolder(storage));
    // A new table takes no lease, which would make this check before the work.
    if (!IsManaged(storage)) {
      ARROW_RETURN_NOT_OK(io::CheckCreateOnce(storage.root() / kVersionsDirectory));
    }
    if (io::IsNotFound(storage.root().store->Stat(storage.root().path).status())) {
      files.TrackDirectory(storage.root());
    }
    for (const auto directory : {kVersionsDirectory, kTransactionsDirectory}) {
      files.TrackDirectory(storage.root() / directory);
    }
  }
  if (start.manifest().fragments.empty()) files.TrackDirectory(storage.root() / kDataDirectory);
  return TableWrite{
      .start = start,
      .settings = {based,
                   table.schema.fields,
                   {.version = table.file_version,
                    .values_stay = options.data_in_memory,
                    .stop = options.stop,
                    .blobs = options.blobs}},
      .placement = {options.max_rows_per_file, options.max_bytes_per_file, std::move(bases)},
      .table = table,
      .append = append,
      .must_create = !exists && (options.mode != WriteMode::kOverwrite || !table.bases.empty())};
}

Result<Change> TableWrite::ChangeOn(const Snapshot& head, const History& history,
                                    std::span<const Fragment> fragments) const {
  for (const uint32_t id : head.version() > 0 ? placement.bases : std::vector<uint32_t>()) {
    const Result<const BasePath*> now = head.storage().FindBase(id);
    if (now.ok() && (*now)->Serialize() == (*settings.storage.FindBase(id))->Serialize()) continue;
    return CommitConflict("another writer changed the table's base paths");
  }
  if (append) {
    ARROW_RETURN_NOT_OK(CheckAppendable(head, settings, history));
    return Append(head, fragments);
  }
  if (must_create && head.version() > 0) {
    return CommitConflict("another writer created ", head.storage().root().name(), " first");
  }
  return Overwrite(head, table, fragments);
}

Result<Snapshot> WriteTable(const Storage& storage, arrow::RecordBatchReader& data,
                            const WriteOptions& options) {
  std::unique_ptr<Lease> lease;
  io::UncommittedFiles files;
  ARROW_ASSIGN_OR_RAISE(const auto write,
                        TableWrite::Plan(storage, *data.schema(), options, files));
  if (write.start.version() > 0) {
    ARROW_ASSIGN_OR_RAISE(lease, Lease::Take(write.start, JobFolder::MakeUpId()));
  }
  ARROW_ASSIGN_OR_RAISE(const auto fragments,
                        WriteFragments(write.settings, data, write.placement, files));
  History history(write.start);
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    if (write.append) ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
    return write.ChangeOn(head, history, fragments);
  };
  return Commit(write.start, derive, files, options.stop);
}

}  // namespace pennon::table
