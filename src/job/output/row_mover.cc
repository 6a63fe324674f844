#include "job/output/row_mover.h"

#include <algorithm>

#include "base/task.h"
#include "file/blob/form.h"
#include "file/formats.h"
#include "table/maintain/rewrite_rows.h"
#include "table/read/fragment_files.h"
#include "table/read/read_ahead.h"

namespace pennon::job {
namespace {

constexpr int kMovesAtOnce = 8;

/// About how many bytes a row takes in those of `fields` that the fragment stores.
Result<int64_t> StoredRowBytes(const table::Storage& storage, const table::Fragment& fragment,
                               const std::vector<file::Field>& fields) {
  std::vector<file::Field> stored = table::StoredFields(fields, {&fragment, 1});
  if (stored.empty()) return 0;
  ARROW_ASSIGN_OR_RAISE(const auto columns, table::OpenColumns(storage, fragment, stored));
  for (file::Field& field : stored) field = file::WithBlobsAs(field, file::BlobForm::kValues);
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        file::BatchReader::Make(stored, columns, fragment.physical_rows));
  return reader.row_bytes();
}

std::vector<file::Field> OtherColumns(std::vector<file::Field> all, const Spec& spec) {
  std::erase_if(all,
                [ids = spec.overwritten_ids()](auto& field) { return ids.contains(field.id); });
  return all;
}

bool HasDictionary(const file::Schema& schema) {
  bool found = false;
  for (const file::Field& column : schema.fields) {
    column.ForEach([&](auto& field) { found = found || field.logical_type.starts_with("dict:"); });
  }
  return found;
}

}  // namespace

Status SetUpdateMode(UpdateMode mode, const file::Schema& schema, Spec& spec) {
  spec.update_mode = mode;
  spec.other_columns.clear();
  if (mode == UpdateMode::kColumns) return Status::OK();
  if (spec.kind != Kind::kUpdate || spec.adds_fields()) {
    return Status::Invalid("write_mode is for columns that exist; new ones never move rows");
  }
  spec.other_columns = OtherColumns(schema.fields, spec);
  const Status storable = file::CheckStorable(spec.other_columns, spec.file_version);
  if (mode == UpdateMode::kRows) return In(storable, "rows cannot be moved");
  if (!storable.ok()) spec.update_mode = UpdateMode::kColumns;
  return Status::OK();
}

Result<bool> ShouldMoveRows(const Spec& spec, const table::Storage& storage,
                            const table::Fragment& fragment, int64_t rows) {
  // Moving changes the order of rows and leaves holes, so it must save much. A compaction that
  // fills the holes also rewrites the other columns, so less will do where those are small.
  constexpr int64_t kLeastSaving = 8;
  constexpr int64_t kLeastSavingIfOthersAreSmall = 4;
  constexpr double kSmallShare = 0.25;
  constexpr double kCostOfAMove = 4 << 10;
  if (spec.update_mode != UpdateMode::kAuto) return spec.update_mode == UpdateMode::kRows;
  if (rows == 0 || rows * kLeastSavingIfOthersAreSmall > fragment.physical_rows) return false;
  ARROW_ASSIGN_OR_RAISE(const int64_t targets, StoredRowBytes(storage, fragment, spec.targets));
  ARROW_ASSIGN_OR_RAISE(const int64_t others,
                        StoredRowBytes(storage, fragment, spec.other_columns));
  const double moving = double(rows) * double(targets + others) + kCostOfAMove;
  const bool others_are_small = double(others) <= kSmallShare * double(targets);
  const int64_t saving = others_are_small ? kLeastSavingIfOthersAreSmall : kLeastSaving;
  return double(saving) * moving < double(fragment.physical_rows) * double(targets);
}

RowMover::RowMover(const Spec& spec, const table::JobFolder& job, const std::string& run,
                   io::UncommittedFiles& files, const StopCheck& stop)
    : spec_(spec), job_(job), run_(run), files_(files), stop_(stop) {}

Result<std::map<int64_t, RowMover::Source>> RowMover::SourcesOf(
    const table::Snapshot& head, std::span<const Receipt* const> receipts) const {
  const table::FieldIds all = table::IdsOf(head.schema().fields);
  std::vector<table::FragmentEntry> entries;
  for (const Receipt* receipt : receipts) {
    entries.push_back(*head.manifest().FindFragment(receipt->fragment_id));
  }
  table::PrefetchDeletions(head.storage(), entries, stop_);
  std::map<int64_t, Source> sources;
  for (const Receipt* receipt : receipts) {
    ARROW_ASSIGN_OR_RAISE(table::Fragment fragment,
                          head.manifest().FindFragment(receipt->fragment_id)->Parse());
    ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(head.storage(), fragment));
    if (!receipt->changed) return Corrupt("a receipt lacks its rows");
    RowSet rows = receipt->changed->Minus(*deleted);
    if (rows.empty()) continue;
    std::string state = receipt->file->path + fragment.Signature(all);
    sources[receipt->fragment_id] = {receipt, std::move(fragment), std::move(state),
                                     std::move(rows)};
  }
  return sources;
}

Status RowMover::DiscardFiles(const Group& group) {
  for (const table::DataFile& file : group.made->files) {
    ARROW_RETURN_NOT_OK(table::DiscardDataFile(job_.table(), file, files_));
  }
  return Status::OK();
}

void RowMover::Discard() {
  moved_.clear();
  groups_.clear();
  deletion_files_.clear();
  files_.DiscardAll();
}

// A group that is written stays although rows of it were deleted since, or a busy deleter could
// keep the commit waiting.
Status RowMover::Regroup(const table::Snapshot& head, std::map<int64_t, Source> sources) {
  constexpr int64_t kMostRows = 1 << 20;
  // The labels of several fragments may be too many for one.
  const size_t most_sources = HasDictionary(head.schema()) ? 1 : 128;
  const auto stands = [&](const Source& old) {
    const auto now = sources.find(old.fragment.id);
    return now != sources.end() && now->second.state == old.state;
  };
  for (Group& group : std::exchange(groups_, {})) {
    if (!group.made) continue;
    if (!std::ranges::all_of(group.sources, stands)) {
      ARROW_RETURN_NOT_OK(DiscardFiles(group));
      continue;
    }
    for (Source& old : group.sources) {
      old.fragment = std::move(sources.extract(old.fragment.id).mapped().fragment);
    }
    groups_.push_back(std::move(group));
  }
  int64_t room = 0;
  for (auto& [id, source] : sources) {
    if (source.rows.size() > room || groups_.back().sources.size() == most_sources) {
      groups_.emplace_back();
      room = kMostRows;
    }
    room -= source.rows.size();
    groups_.back().sources.push_back(std::move(source));
  }
  return Status::OK();
}

Status RowMover::Write(const table::Snapshot& head, Group& group) const {
  const table::Storage& storage = head.storage();
  table::DataSettings settings{.storage = storage,
                               .fields = spec_.targets,
                               .options = {.version = spec_.file_version, .stop = stop_},
                               .prefix = job_.file_prefix() + run_ + "-"};
  settings.options.blobs.allow_external_blob_outside_bases = true;
  settings.options.cache_bytes = spec_.memory().row_moves() / kMovesAtOnce / 2;
  std::vector<table::DataWriter> writers;
  const auto add_writer = [&] {
    ARROW_ASSIGN_OR_RAISE(auto writer, table::DataWriter::Create(settings, files_));
    writers.push_back(std::move(writer));
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(add_writer());
  std::vector<table::Fragment> fragments;
  for (const Source& source : group.sources) fragments.push_back(source.fragment);
  settings.fields = table::StoredFields(OtherColumns(head.schema().fields, spec_), fragments);
  if (!settings.fields.empty()) ARROW_RETURN_NOT_OK(add_writer());

  table::RowLineage lineage;
  table::Fragment made;
  using Opened = std::pair<ReceiptValues, file::ColumnMap>;
  const auto open = [&](int64_t i) -> Result<Opened> {
    const Source& source = group.sources[i];
    ARROW_ASSIGN_OR_RAISE(auto values, ReceiptValues::Open(job_, *source.receipt, spec_.targets));
    ARROW_ASSIGN_OR_RAISE(auto others,
                          table::OpenForCopying(storage, source.fragment, settings.fields));
    return Opened(std::move(values), std::move(others));
  };
  const auto copy = [&](int64_t i, const Opened& opened) {
    const auto& [receipt, fragment, state, rows] = group.sources[i];
    const auto& [values, others] = opened;
    const RowSet place({made.physical_rows, made.physical_rows + rows.size()});
    ARROW_RETURN_NOT_OK(writers[0].Copy(place, values.stored(), values.Locate(rows)));
    if (writers.size() > 1) ARROW_RETURN_NOT_OK(writers[1].Carry(fragment, others, rows));
    ARROW_RETURN_NOT_OK(lineage.Add(storage, fragment, rows));
    made.physical_rows += rows.size();
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(table::ForEachOpened(storage, std::ssize(group.sources),
                                           settings.options.cache_bytes, open, copy));
  for (table::DataWriter& writer : writers) {
    ARROW_ASSIGN_OR_RAISE(made.files.emplace_back(), writer.Finish(made.physical_rows));
  }
  lineage.StoreIn(made);
  group.made = std::move(made);
  return Status::OK();
}

Status RowMover::AddToUpdate(const table::Snapshot& head, Group& group, table::Update& update,
                             std::vector<table::Deletions>& deletions) const {
  group.made->id = head.manifest().max_fragment_id + 1 + std::ssize(update.moved);
  auto& [made, source_ids] = update.moved.emplace_back(*group.made);
  RowSet deleted_since;
  int64_t first = 0;
  for (const auto& [receipt, fragment, state, rows] : group.sources) {
    source_ids.Add(fragment.id);
    ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(head.storage(), fragment));
    deleted_since.AddWithin(rows.PositionsOf(*deleted), {0, rows.size()}, first);
    first += rows.size();
    RowSet gone = deleted->Union(rows);
    if (gone.size() == fragment.physical_rows) {
      update.emptied.insert(fragment.id);
    } else {
      deletions.emplace_back(&update.remainders.emplace_back(fragment), std::move(gone));
    }
  }
  if (!deleted_since.empty()) deletions.emplace_back(&made, std::move(deleted_since));
  return made.row_ids ? table::MarkUpdated(head, RowSet({0, first}), made) : Status::OK();
}

Result<int64_t> RowMover::Move(const table::Snapshot& head,
                               std::span<const Receipt* const> receipts, table::Update& update) {
  if (receipts.empty() && groups_.empty()) return 0;
  files_.Discard(std::exchange(deletion_files_, {}));
  ARROW_ASSIGN_OR_RAISE(auto sources, SourcesOf(head, receipts));
  int64_t rows = 0;
  for (const auto& [id, source] : sources) rows += source.rows.size();
  ARROW_RETURN_NOT_OK(Regroup(head, std::move(sources)));
  ARROW_RETURN_NOT_OK(ParallelFor(
      Threads::kWaiting, std::ssize(groups_), kMovesAtOnce,
      [&](auto i) { return groups_[i].made ? Status::OK() : Write(head, groups_[i]); }));

  // `deletions` points into these two.
  update.moved.reserve(groups_.size());
  update.remainders.reserve(receipts.size());
  std::vector<table::Deletions> deletions;
  for (Group& group : groups_) ARROW_RETURN_NOT_OK(AddToUpdate(head, group, update, deletions));
  files_.TrackDirectory(head.storage().root() / table::kDeletionsDirectory);
  ARROW_ASSIGN_OR_RAISE(deletion_files_, table::WriteDeletions(head, deletions, files_, stop_));
  if (rows > 0) update.assigned = spec_.overwritten_ids();
  moved_ = update.moved;
  return rows;
}

std::vector<table::DataFile*> RowMover::data_files() {
  std::vector<table::DataFile*> files;
  for (Group& group : groups_) {
    for (table::DataFile& file : group.made->files) files.push_back(&file);
  }
  return files;
}

uint64_t RowMover::AddressAfter(uint64_t address) const {
  const auto [id, row] = table::SplitAddress(address);
  for (const Group& group : groups_) {
    int64_t first = 0;
    for (const Source& source : group.sources) {
      if (source.fragment.id == id && source.rows.Contains({row, row + 1})) {
        return table::RowAddress(group.made->id, first + source.rows.Within({0, row}).size());
      }
      first += source.rows.size();
    }
  }
  return address;
}

}  // namespace pennon::job
