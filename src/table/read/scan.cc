#include "table/read/scan.h"

#include <arrow/record_batch.h>

namespace pennon::table {
namespace {

constexpr int64_t kWindowRows = 1 << 16;
constexpr int64_t kRemoteWindowRows = 1 << 19;
/// Small enough to stay in a core's cache for its consumer, and large enough to hide a hand-over.
constexpr int64_t kLocalUnitBytes = 2 << 20;
/// Enough for a request of the largest size.
constexpr int64_t kRemoteUnitBytes = 8 << 20;
constexpr int64_t kMostUnitRows = 1 << 15;
constexpr int64_t kMostRemoteUnitRows = 1 << 16;
/// About what a chunk of narrow values holds.
constexpr int64_t kChunkBytes = 4 << 10;
constexpr int kRemoteTasks = 16;

int64_t UnitBytes(const ScanPlan& plan) {
  return plan.storage.remote() ? kRemoteUnitBytes : kLocalUnitBytes;
}

/// Without a filter, a selection only opens its fragment, so many take little memory.
int SelectionsAtOnce(const ScanPlan& plan) {
  if (!plan.storage.remote()) return 2 * Cores();
  return plan.filter || plan.limit < INT64_MAX ? kRemoteTasks : 4 * kRemoteTasks;
}

/// A value that the first thread to need it makes.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  Result<const T*> Get(const Make& make) {
    const std::lock_guard lock(mutex_);
    if (!value_) value_ = make();
    ARROW_RETURN_NOT_OK(value_->status());
    return &**value_;
  }

 private:
  std::mutex mutex_;
  std::optional<Result<T>> value_;
};

}  // namespace

/// Opens each of a fragment's files when it is first needed.
class Scan::OpenFragment {
 public:
  OpenFragment(const ScanPlan& plan, const FragmentEntry& entry)
      : plan_(plan), entry_(entry), step_readers_(plan.filter ? plan.filter->steps().size() : 0) {}

  int64_t id() const { return entry_.id(); }

  Result<RowSet> Select(Range window) {
    ARROW_ASSIGN_OR_RAISE(const Fragment* fragment, Parsed());
    ARROW_ASSIGN_OR_RAISE(const auto* deleted,
                          deleted_.Get([&] { return ReadDeletions(plan_.storage, *fragment); }));
    RowSet rows = (*deleted)->Complement(window);
    if (!plan_.excluded.empty()) rows = rows.Minus(plan_.excluded.Within(window));
    if (plan_.filter) {
      const auto open = [&](size_t step) {
        return Open(step_readers_[step], plan_.filter->steps()[step].inputs);
      };
      const int64_t max_bytes = std::min(4 * UnitBytes(plan_), plan_.batch_bytes);
      ARROW_ASSIGN_OR_RAISE(rows, plan_.filter->Match(std::move(rows), open, max_bytes));
    }
    // Opening also checks that a fragment that claims no rows has none.
    if (!rows.empty() || fragment->physical_rows == 0) ARROW_RETURN_NOT_OK(reader());
    return rows;
  }

  Result<const FragmentReader*> reader() { return Open(reader_, plan_.projection); }

 private:
  Result<const Fragment*> Parsed() {
    return fragment_.Get([&] { return entry_.Parse(); });
  }

  Result<const FragmentReader*> Open(Lazy<FragmentReader>& reader, const Projection& projection) {
    ARROW_ASSIGN_OR_RAISE(const Fragment* fragment, Parsed());
    return reader.Get([&] {
      return FragmentReader::Open(plan_.storage, *fragment, projection, plan_.first_offsets);
    });
  }

  const ScanPlan& plan_;
  const FragmentEntry& entry_;
  Lazy<Fragment> fragment_;
  Lazy<std::shared_ptr<const RowSet>> deleted_;
  std::vector<Lazy<FragmentReader>> step_readers_;
  Lazy<FragmentReader> reader_;
};

Scan::Scan(ScanPlan plan)
    : plan_(std::move(plan)),
      selections_(SelectionsAtOnce(plan_), INT64_MAX),
      units_(plan_.storage.remote() ? std::max(plan_.ahead_units, kRemoteTasks) : plan_.ahead_units,
             INT64_MAX) {
  // Without a filter, the manifest tells which fragments lie before the offset.
  for (; !plan_.filter && next_fragment_ < plan_.fragments.size(); ++next_fragment_) {
    const std::optional<int64_t> live = plan_.fragments[next_fragment_].live_rows();
    if (!live || plan_.offset == 0 || *live > plan_.offset) break;
    plan_.offset -= *live;
  }
}

void Scan::QueueSelections() {
  while (selections_.HasRoom(0) && plan_.limit > 0) {
    if (!windowed_) {
      if (next_fragment_ == plan_.fragments.size()) return;
      const FragmentEntry& entry = plan_.fragments[next_fragment_++];
      windowed_ = std::make_shared<OpenFragment>(plan_, entry);
      unwindowed_ = {plan_.rows.begin, std::min(plan_.rows.end, entry.physical_rows())};
    }
    const int64_t most = !plan_.filter            ? unwindowed_.size()
                         : plan_.storage.remote() ? kRemoteWindowRows
                                                  : kWindowRows;
    const Range window{unwindowed_.begin, std::min(unwindowed_.end, unwindowed_.begin + most)};
    unwindowed_.begin = window.end;
    const bool last = unwindowed_.size() <= 0;
    selections_.Push(threads(), 0, [fragment = windowed_, window, last]() -> Result<Selection> {
      ARROW_ASSIGN_OR_RAISE(RowSet rows, fragment->Select(window));
      return Selection{fragment, std::move(rows), last};
    });
    if (last) windowed_.reset();
  }
}

Status Scan::TakeSelection() {
  ARROW_ASSIGN_OR_RAISE(Selection next, selections_.Pop());
  if (plan_.offset > 0 || next.rows.size() > plan_.limit) {
    const int64_t skipped = std::min(plan_.offset, next.rows.size());
    plan_.offset -= skipped;
    next.rows = next.rows.Slice(skipped, plan_.limit);
  }
  plan_.limit -= next.rows.size();
  RowSet rows = selected_.rows.From(next_selected_, selected_rows_);
  rows.Add(next.rows);
  selected_ = {std::move(next.fragment), std::move(rows), next.ends_fragment || plan_.limit == 0};
  next_selected_ = 0;
  selected_rows_ = selected_.rows.size();
  return Status::OK();
}

Result<std::shared_ptr<arrow::RecordBatch>> Scan::Read(const FragmentReader& reader,
                                                       const RowSet& rows, int64_t max_bytes) {
  std::shared_ptr<arrow::RecordBatch> values;
  bool cut_by_sql = false;
  const auto attempt = [&](int64_t count) -> Result<int64_t> {
    cut_by_sql = count < rows.size();
    ARROW_ASSIGN_OR_RAISE(values, cut_by_sql ? reader.Read(rows.Slice(0, count), max_bytes)
                                             : reader.Read(rows, max_bytes));
    return values->num_rows();
  };
  ARROW_ASSIGN_OR_RAISE(const int64_t count, sql_sizer_.Fit(rows.size(), max_bytes, attempt));
  if (!cut_by_sql || !plan_.batch_rows) return values;
  if (count >= *plan_.batch_rows) return values->Slice(0, count - count % *plan_.batch_rows);
  return max_bytes < plan_.batch_bytes ? nullptr : values;
}

int64_t Scan::UnitRows(int64_t row_bytes) const {
  // Half, since decoding also holds the stored bytes.
  const int64_t most = std::max<int64_t>(plan_.batch_bytes / 2 / row_bytes, 1);
  // Narrow rows are read with the rest of their chunks, so scattered ones also cost their gaps.
  const int64_t first = selected_.rows.From(next_selected_, 1).bounds().begin;
  const int64_t spread = (selected_.rows.bounds().end - first) / selected_rows_;
  const int64_t cost =
      std::max(row_bytes, std::min(std::min(row_bytes, kChunkBytes) * spread, kChunkBytes));
  const int64_t usual = plan_.storage.remote() ? kMostRemoteUnitRows : kMostUnitRows;
  const int64_t rows = std::clamp<int64_t>(UnitBytes(plan_) / cost, 1, std::min(most, usual));
  if (!plan_.batch_rows) return rows;
  if (rows >= *plan_.batch_rows) return rows - rows % *plan_.batch_rows;
  return plan_.allows_short_batches ? rows : std::min(most, *plan_.batch_rows);
}

bool Scan::HasRoomForUnit(int64_t bytes) const {
  const int shares = plan_.ahead_shares ? plan_.ahead_shares() : 1;
  return units_.empty() ||
         (units_.HasRoom(0) && (units_.bytes() + bytes) / shares <= plan_.ahead_bytes);
}

Status Scan::QueueUnits() {
  while (true) {
    ARROW_RETURN_NOT_OK(plan_.stop.Poll());
    QueueSelections();
    if (selected_rows_ > 0) {
      ARROW_ASSIGN_OR_RAISE(const FragmentReader* reader, selected_.fragment->reader());
      const int64_t row_bytes = reader->row_bytes() + sql_sizer_.row_bytes();
      const int64_t wanted = UnitRows(row_bytes);
      if (selected_rows_ >= wanted || selected_.ends_fragment) {
        const int64_t rows = std::min(wanted, selected_rows_);
        const int64_t guess = rows * row_bytes;
        // Less room for a wrong guess lets more requests be under way.
        const int64_t slack = plan_.storage.remote() ? 2 : 4;
        const int64_t max_bytes =
            std::min(plan_.batch_bytes, slack * std::max(guess, UnitBytes(plan_)));
        // A unit is charged all that it may take. Only a single row passes `max_bytes`.
        const int64_t bytes = std::max(guess, max_bytes);
        if (!HasRoomForUnit(bytes)) return Status::OK();
        Unit next{selected_.fragment, selected_.rows.From(next_selected_, rows), max_bytes};
        next_selected_ = next.rows.bounds().end;
        selected_rows_ -= rows;
        units_.Push(threads(), bytes,
                    [this, reader, unit = std::move(next)]() mutable -> Result<Unit> {
                      ARROW_ASSIGN_OR_RAISE(unit.values, Read(*reader, unit.rows, unit.max_bytes));
                      return std::move(unit);
                    });
        continue;
      }
    }
    // A filter may search for long, and must not hold back rows that are already on their way.
    const bool slow = plan_.filter && !units_.empty() && !selections_.ready();
    if (plan_.limit == 0 || selections_.empty() || slow) return Status::OK();
    ARROW_RETURN_NOT_OK(TakeSelection());
  }
}

Result<std::optional<ScanBatch>> Scan::Next() {
  ARROW_RETURN_NOT_OK(QueueUnits());
  while (!current_.values) {
    if (next_row_ < current_.rows.bounds().end) {
      // The unit was larger than its guess.
      ARROW_ASSIGN_OR_RAISE(const FragmentReader* reader, current_.fragment->reader());
      const int64_t count = next_value_ > 0 ? 2 * next_value_ : *plan_.batch_rows;
      ARROW_ASSIGN_OR_RAISE(current_.values,
                            Read(*reader, current_.rows.From(next_row_, count), plan_.batch_bytes));
    } else {
      if (units_.empty()) return std::nullopt;
      ARROW_ASSIGN_OR_RAISE(current_, units_.Pop());
      next_row_ = 0;
      ARROW_RETURN_NOT_OK(QueueUnits());
    }
    next_value_ = 0;
  }
  const int64_t read = current_.values->num_rows();
  const int64_t count = std::min(read - next_value_, plan_.batch_rows.value_or(read));
  ScanBatch batch{current_.fragment->id(), current_.rows.From(next_row_, count),
                  count == read ? current_.values : current_.values->Slice(next_value_, count)};
  next_row_ = batch.rows.bounds().end;
  next_value_ += count;
  if (next_value_ == read) current_.values.reset();
  return batch;
}

Result<int64_t> CountRows(ScanPlan plan) {
  int64_t rows = 0;
  if (!plan.filter) {
    for (const FragmentEntry& entry : plan.fragments) {
      ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(plan.storage, entry));
      rows += live;
    }
    return std::clamp<int64_t>(rows - plan.offset, 0, plan.limit);
  }
  plan.projection = {};
  plan.batch_rows.reset();
  Scan scan(std::move(plan));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
    if (!batch) return rows;
    rows += batch->rows.size();
  }
}

}  // namespace pennon::table
