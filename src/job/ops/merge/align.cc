// Routes are merged a window of rows at a time. Where a long stretch of the window comes from one
// run, in order, it is copied; the rest is gathered, with one read for each run.

#include "job/ops/merge/align.h"

#include <arrow/record_batch.h>

#include "base/task.h"
#include "job/ops/merge/keys.h"
#include "job/output/row_mover.h"
#include "table/read/fragment_files.h"

namespace pennon::job {
namespace {

/// The position of a live row among those of the job's version.
Result<int64_t> OffsetOf(const table::JobFolder& folder, int64_t fragment_id, int64_t row) {
  ARROW_ASSIGN_OR_RAISE(const auto snapshot,
                        table::Snapshot::Open(folder.table(), folder.record().version));
  int64_t offset = 0;
  for (const table::FragmentEntry& entry : snapshot.manifest().fragments) {
    if (entry.id() > fragment_id) break;
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(snapshot.storage(), fragment));
    offset +=
        deleted->Complement({0, entry.id() < fragment_id ? entry.physical_rows() : row}).size();
  }
  return offset;
}

class Aligner {
 public:
  Aligner(Scratch& scratch, AlignedFile& target, std::span<const SpillRange> routes)
      : scratch_(scratch),
        target_(target),
        budget_(scratch.EnoughFor(std::ssize(routes), scratch.memory().pairs)) {
    for (const SpillRange& route : routes) cursors_.push_back({route});
  }

  Result<Aligned> Run() {
    const bool dry_run = scratch_.spec().dry_run;
    ARROW_ASSIGN_OR_RAISE(deleted_, table::ReadDeletions(settings_.storage, fragment_));
    if (!dry_run) {
      ARROW_RETURN_NOT_OK(ForEachCursor([this](int64_t i) {
        ARROW_ASSIGN_OR_RAISE(const auto values, scratch_.OpenValues(cursors_[i].route.values));
        cursors_[i].row_bytes = values.reader().row_bytes();
        return Status::OK();
      }));
    }
    int64_t rows = 0;
    while (!std::ranges::all_of(cursors_, &Cursor::ended)) {
      ARROW_ASSIGN_OR_RAISE(const Pairs window, NextWindow());
      rows += window.size();
      if (dry_run) output_.Count(RowsOf(window));
      if (!dry_run) ARROW_RETURN_NOT_OK(Write(window));
    }
    return target_.Finish(rows);
  }

 private:
  /// It holds no file open, since there may be thousands.
  struct Cursor {
    /// Its rows are those that are not yet read.
    SpillRange route;
    Pairs read;
    int64_t row_bytes = 0;

    bool ended() const { return read.empty() && route.rows.size() <= 0; }
  };

  // The pairs of a window are a row, and a cursor and a position as the halves of one number.
  static size_t CursorOf(const Pair& pair) { return pair.value >> 32; }
  static int64_t PositionOf(const Pair& pair) {
    return static_cast<int64_t>(pair.value & UINT32_MAX);
  }

  static RowSet RowsOf(std::span<const Pair> pairs) {
    RowSet rows;
    for (const Pair& pair : pairs) rows.Add(static_cast<int64_t>(pair.key));
    return rows;
  }

  Status ForEachCursor(const std::function<Status(int64_t)>& work) const {
    constexpr int kAtOnce = 16;
    return ParallelFor(Threads::kWaiting, std::ssize(cursors_),
                       settings_.storage.remote() ? kAtOnce : 1, work);
  }

  Result<Pairs> NextWindow() {
    constexpr int64_t kLeastShare = 64;
    const int64_t share =
        std::max(budget_ / 2 / int64_t{sizeof(Pair)} / std::ssize(cursors_), kLeastShare);
    ARROW_RETURN_NOT_OK(ForEachCursor([&](int64_t i) {
      auto& [route, read, row_bytes] = cursors_[i];
      if (route.rows.size() <= 0 || read.size() > share / 2) return Status::OK();
      SpillRange some = route;
      route.rows.begin = some.rows.end =
          std::min(route.rows.end, route.rows.begin + share - read.size());
      read.Reserve(read.size() + some.rows.size());
      return scratch_.ReadPairs(some, read);
    }));
    // Up to here, every cursor has read all that it has.
    uint64_t last = UINT64_MAX;
    for (const Cursor& cursor : cursors_) {
      if (cursor.route.rows.size() > 0) last = std::min(last, cursor.read.back().key);
    }
    Pairs window;
    for (uint64_t i = 0; i < cursors_.size(); ++i) {
      Pairs& read = cursors_[i].read;
      Pair* end = std::ranges::find_if(read, [&](const Pair& pair) { return pair.key > last; });
      std::transform(read.begin(), end, window.Grow(end - read.begin()), [&](const Pair& pair) {
        return Pair{pair.key & UINT32_MAX, i << 32 | (pair.value & UINT32_MAX)};
      });
      read.Truncate(std::shift_left(read.begin(), read.end(), end - read.begin()) - read.begin());
    }
    SortByKey(window);
    int64_t kept = 0;
    for (const Pair pair : window) {
      const auto row = static_cast<int64_t>(pair.key);
      if (row <= last_row_ || row >= fragment_.physical_rows) return Refuse(row);
      last_row_ = row;
      if (deleted_->empty() || !deleted_->Contains({row, row + 1})) window[kept++] = pair;
    }
    window.Truncate(kept);
    return window;
  }

  Status Refuse(int64_t row) const {
    const std::string& name = scratch_.spec().read_columns[0];
    uint64_t key = table::RowAddress(fragment_.id, row);
    if (row >= fragment_.physical_rows) {
      return Status::Invalid("the source has ", name, " = ", key, ", but fragment ", fragment_.id,
                             " has no row ", row);
    }
    if (scratch_.spec().join == Join::kOffset) {
      ARROW_ASSIGN_OR_RAISE(key, OffsetOf(scratch_.folder(), fragment_.id, row));
    }
    return Status::Invalid("the source has the key ", name, " = ", key, " more than once");
  }

  Status Write(std::span<const Pair> window) {
    size_t waiting = 0;
    for (size_t first = 0, end = 1; first < window.size(); first = end++) {
      while (end < window.size() && CursorOf(window[end]) == CursorOf(window[first]) &&
             window[end].value > window[end - 1].value) {
        ++end;
      }
      const auto stretch = window.subspan(first, end - first);
      const Cursor& cursor = cursors_[CursorOf(stretch[0])];
      if (stretch.size() < window.size() &&
          std::ssize(stretch) * cursor.row_bytes < file::kWorthAPage)
        continue;
      ARROW_RETURN_NOT_OK(WriteMixed(window.subspan(waiting, first - waiting)));
      waiting = end;
      RowSet from;
      for (const Pair& pair : stretch) from.Add(PositionOf(pair));
      ARROW_ASSIGN_OR_RAISE(const auto values, scratch_.OpenValues(cursor.route.values));
      ARROW_RETURN_NOT_OK(output_.Copy(RowsOf(stretch), values, from));
    }
    return WriteMixed(window.subspan(waiting));
  }

  Status WriteMixed(std::span<const Pair> pairs) {
    constexpr int64_t kRowCost = 4 * sizeof(Pair);
    while (!pairs.empty()) {
      size_t count = 0;
      for (int64_t bytes = 0; count < pairs.size() && bytes < budget_; ++count) {
        bytes += cursors_[CursorOf(pairs[count])].row_bytes + kRowCost;
      }
      BatchPtr values;
      for (;; count /= 2) {
        ARROW_RETURN_NOT_OK(scratch_.stop().Poll());
        ARROW_ASSIGN_OR_RAISE(values, Collect(pairs.first(count)));
        if (values) break;
      }
      ARROW_RETURN_NOT_OK(output_.Write(RowsOf(pairs.first(count)), *values));
      pairs = pairs.subspan(count);
    }
    return Status::OK();
  }

  /// The values of `pairs`, in their order; or null if there are several, and too large together.
  Result<BatchPtr> Collect(std::span<const Pair> pairs) const {
    Pairs by_source(std::ssize(pairs));
    for (size_t i = 0; i < pairs.size(); ++i) by_source[i] = {pairs[i].value, i};
    // Most runs are in order already.
    SortByKey(by_source, ~uint64_t{UINT32_MAX});
    SortByKey(by_source);
    std::vector<RowSet> wanted(cursors_.size());
    PoolVector<int64_t> places(by_source.size());
    int64_t place = -1;
    uint64_t last = UINT64_MAX;
    for (const auto [source, index] : by_source) {
      if (std::exchange(last, source) != source) {
        wanted[source >> 32].Add(static_cast<int64_t>(source & UINT32_MAX));
        ++place;
      }
      places[index] = place;
    }
    arrow::RecordBatchVector batches(cursors_.size());
    std::atomic<int64_t> room = 2 * budget_;
    std::atomic<int64_t> rows = 0;
    ARROW_RETURN_NOT_OK(ForEachCursor([&](int64_t i) {
      if (wanted[i].empty() || room <= 0) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const auto values, scratch_.OpenValues(cursors_[i].route.values));
      ARROW_ASSIGN_OR_RAISE(batches[i], values.Read(wanted[i], 2 * room));
      room -= BytesOf(*batches[i]);
      rows += batches[i]->num_rows();
      return Status::OK();
    }));
    if (rows <= place) return nullptr;
    std::erase(batches, nullptr);
    ARROW_ASSIGN_OR_RAISE(const BatchPtr all, batches.size() == 1
                                                  ? batches[0]
                                                  : Concatenate(std::exchange(batches, {})));
    return Gather(all, std::move(places));
  }

  Scratch& scratch_;
  AlignedFile& target_;
  const table::Fragment& fragment_ = target_.fragment;
  const table::DataSettings& settings_ = target_.settings;
  FragmentWriter& output_ = target_.writer;
  /// For a window's pairs, and again for the values of one write.
  const int64_t budget_;
  std::shared_ptr<const RowSet> deleted_;
  std::vector<Cursor> cursors_;
  int64_t last_row_ = -1;
};

}  // namespace

Result<std::unique_ptr<AlignedFile>> AlignedFile::Open(Scratch& scratch,
                                                       table::DataSettings settings,
                                                       const table::FragmentEntry& entry,
                                                       const table::Edits& edits, int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(KeptCells kept, KeptCells::Of(edits, settings.fields, settings.storage,
                                                      entry, scratch.stop()));
  settings.options.cache_bytes = scratch.memory().value_writer;
  ARROW_ASSIGN_OR_RAISE(const bool moves,
                        ShouldMoveRows(scratch.spec(), settings.storage, fragment, rows));
  auto file =
      std::make_unique<AlignedFile>(scratch.spec(), std::move(fragment), std::move(settings),
                                    std::move(kept), scratch.files(), moves);
  if (moves) file->writer.MarkAsMoving();
  return file;
}

Result<Aligned> AlignedFile::Finish(int64_t matched) {
  ARROW_ASSIGN_OR_RAISE(Receipt receipt, writer.Finish(SignedIds(spec), fragment.physical_rows));
  return Aligned{std::move(receipt), matched};
}

Result<Aligned> Align(Scratch& scratch, table::DataSettings settings,
                      const table::FragmentEntry& entry, const table::Edits& edits,
                      std::span<const SpillRange> routes) {
  int64_t rows = 0;
  for (const SpillRange& route : routes) rows += route.rows.size();
  ARROW_ASSIGN_OR_RAISE(const auto target,
                        AlignedFile::Open(scratch, std::move(settings), entry, edits, rows));
  return Aligner(scratch, *target, routes).Run();
}

}  // namespace pennon::job
