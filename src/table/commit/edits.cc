#include "table/commit/edits.h"

#include <algorithm>
#include <unordered_map>

#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include "file/key_marks.h"
#include "file/row_hashes.h"
#include "table/read/fragment_reader.h"

namespace pennon::table {
namespace {

using Hashes = std::vector<uint64_t>;

/// Rows of several fragments, numbered through from 0.
class RowList {
 public:
  void Add(const FragmentEntry& entry, RowSet rows) {
    const int64_t count = rows.size();
    parts_.push_back({entry, std::move(rows), size_});
    size_ += count;
  }

  int64_t size() const { return size_; }

  /// The marks of these rows, by their numbers in the list.
  Edits Gather(const std::map<int64_t, Edits>& marks) const {
    Edits gathered;
    for (const auto& [entry, rows, first] : parts_) {
      const auto found = marks.find(entry.id());
      if (found == marks.end()) continue;
      const auto add = [&rows, first](const RowSet& marked, RowSet& to) {
        to.AddWithin(rows.PositionsOf(marked), {0, rows.size()}, first);
      };
      add(found->second.doubtful, gathered.doubtful);
      for (const auto& [id, edited] : found->second.edited) add(edited, gathered.edited[id]);
    }
    return gathered;
  }

  /// The inverse, which adds to `marks`.
  void Scatter(const Edits& numbered, std::map<int64_t, Edits>& marks) const {
    if (numbered.Marked().empty()) return;
    for (const auto& [entry, rows, first] : parts_) {
      const auto add = [&rows, first](const RowSet& numbers, RowSet& to) {
        to = to.Union(rows.Select(numbers.Within({first, first + rows.size()}, -first)));
      };
      Edits& own = marks[entry.id()];
      add(numbered.doubtful, own.doubtful);
      for (const auto& [id, edited] : numbered.edited) add(edited, own.edited[id]);
    }
  }

  /// Joins what `read` gives for the rows of each fragment, of those with these numbers.
  template <typename Read>
  Result<Hashes> Collect(const RowSet& numbers, const Read& read) const {
    Hashes all;
    for (const auto& [entry, rows, first] : parts_) {
      const RowSet wanted = rows.Select(numbers.Within({first, first + rows.size()}, -first));
      if (wanted.empty()) continue;
      ARROW_ASSIGN_OR_RAISE(const Hashes some, read(entry, wanted));
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }

 private:
  struct Part {
    FragmentEntry entry;
    RowSet rows;
    int64_t first;
  };

  std::vector<Part> parts_;
  int64_t size_ = 0;
};

/// For each new row, the number of the old row that it was; or `kInserted`.
using Pairing = std::vector<int64_t>;
constexpr int64_t kInserted = -1;

/// Nothing unless the keys are unique on both sides. With `all_moved`, no old key may be missing.
std::optional<Pairing> PairByKeys(const Hashes& old_keys, const Hashes& new_keys, bool all_moved) {
  std::unordered_map<uint64_t, size_t> new_rows;
  for (size_t i = 0; i < new_keys.size(); ++i) {
    if (!new_rows.emplace(new_keys[i], i).second) return std::nullopt;
  }
  Pairing pairing(new_keys.size(), kInserted);
  for (int64_t old = 0; old < std::ssize(old_keys); ++old) {
    const auto found = new_rows.find(old_keys[old]);
    if (found == new_rows.end() && !all_moved) continue;
    if (found == new_rows.end() || std::exchange(pairing[found->second], old) != kInserted) {
      return std::nullopt;
    }
  }
  return pairing;
}

bool CanBeKey(const file::Field& column) {
  return column.children.empty() && !column.is_blob() && !arrow::is_nested(column.type->id());
}

bool Has(const RowSet& rows, int64_t row) { return !rows.empty() && rows.Contains({row, row + 1}); }

}  // namespace

/// Works out the marks after one relocation. Marks are by the rows' numbers in the two lists.
class EditTracker::Comparison {
 public:
  Comparison(EditTracker& tracker, const Snapshot& head, const Relocation& relocation,
             const StopCheck& stop)
      : tracker_(tracker), head_(head), relocation_(relocation), stop_(stop) {}

  Status Run() {
    using Kind = Relocation::Kind;
    if (tracker_.appended_ == AppendedRows::kDoubtful) MarkAppendedRows();
    const auto is_marked = [&](const FragmentEntry& entry) {
      return tracker_.marks_.contains(entry.id());
    };
    if (relocation_.kind == Kind::kRepack ||
        (relocation_.kind == Kind::kCompaction &&
         std::ranges::none_of(relocation_.before, is_marked))) {
      return Status::OK();
    }
    for (const FragmentEntry& entry : relocation_.after) {
      new_rows_.Add(entry, RowSet({0, entry.physical_rows()}));
    }
    const Status status = relocation_.kind == Kind::kColumnRewrite ? CompareInPlace()
                          : relocation_.kind == Kind::kCompaction  ? CarryMarks()
                                                                   : CompareMoved();
    if (io::IsNotFound(status)) {
      new_marks_ = {.doubtful = All(new_rows_)};
    } else {
      ARROW_RETURN_NOT_OK(status);
    }
    new_rows_.Scatter(new_marks_, tracker_.marks_);
    return Status::OK();
  }

 private:
  static RowSet All(const RowList& list) { return RowSet({0, list.size()}); }

  void MarkAppendedRows() {
    for (const FragmentEntry& entry : relocation_.before) {
      if (std::ranges::count(relocation_.appended, entry.id()) == 0) continue;
      tracker_.marks_[entry.id()].doubtful = RowSet({0, entry.physical_rows()});
    }
  }

  Result<RowSet> LiveRows(const FragmentEntry& entry) const {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(head_.storage(), fragment));
    return deleted->Complement({0, fragment.physical_rows});
  }

  Status ListOldRows() {
    for (const FragmentEntry& entry : relocation_.before) {
      ARROW_ASSIGN_OR_RAISE(const RowSet live, LiveRows(entry));
      const auto rest = relocation_.remainders.find(entry.id());
      ARROW_ASSIGN_OR_RAISE(const RowSet stayed, rest == relocation_.remainders.end()
                                                     ? RowSet()
                                                     : LiveRows(rest->second));
      old_rows_.Add(entry, live.Minus(stayed));
    }
    old_marks_ = old_rows_.Gather(tracker_.marks_);
    return Status::OK();
  }

  Result<Hashes> Cells(const RowList& list, const file::Field& column,
                       const RowSet& numbers) const {
    return list.Collect(numbers, [&](const FragmentEntry& entry, const RowSet& rows) {
      return HashCells(head_.storage(), entry, column, rows, stop_);
    });
  }

  /// Those of `numbers` at which the old and the new rows have different values.
  Result<RowSet> Differences(const file::Field& column, const RowSet& numbers) const {
    constexpr int64_t kRowsAtOnce = 1 << 16;
    RowSet different;
    for (RowSet some; !(some = numbers.From(some.bounds().end, kRowsAtOnce)).empty();) {
      ARROW_ASSIGN_OR_RAISE(const Hashes before, Cells(old_rows_, column, some));
      ARROW_ASSIGN_OR_RAISE(const Hashes after, Cells(new_rows_, column, some));
      size_t i = 0;
      some.ForEach([&](int64_t number) {
        if (before[i] != after[i]) different.Add(number);
        ++i;
      });
    }
    return different;
  }

  Status CompareInPlace() {
    const FragmentEntry& entry = relocation_.after[0];
    old_rows_.Add(relocation_.before[0], All(new_rows_));
    ARROW_ASSIGN_OR_RAISE(const Fragment before, relocation_.before[0].Parse());
    ARROW_ASSIGN_OR_RAISE(const Fragment after, entry.Parse());
    for (const file::Field& column : tracker_.columns_) {
      const FieldIds ids = IdsOf({&column, 1});
      if (before.Signature(ids) == after.Signature(ids)) continue;
      ARROW_ASSIGN_OR_RAISE(const RowSet live, LiveRows(entry));
      ARROW_ASSIGN_OR_RAISE(const RowSet different, Differences(column, live));
      new_marks_.edited[column.id] = new_marks_.edited[column.id].Union(different);
    }
    return Status::OK();
  }

  /// A rewrite may order its rows as it likes, so the marked ones must be seen in their new places.
  Status CarryMarks() {
    ARROW_RETURN_NOT_OK(ListOldRows());
    bool in_order = old_rows_.size() == new_rows_.size();
    for (const file::Field& column : tracker_.columns_) {
      if (!in_order) break;
      ARROW_ASSIGN_OR_RAISE(const RowSet different, Differences(column, old_marks_.Marked()));
      in_order = different.empty();
    }
    new_marks_ = in_order ? old_marks_ : Edits{.doubtful = All(new_rows_)};
    return Status::OK();
  }

  Status CompareMoved() {
    constexpr int64_t kBytesForARow = 64;
    ARROW_RETURN_NOT_OK(ListOldRows());
    std::vector<const file::Field*> unsettled;
    for (const file::Field& column : tracker_.columns_) {
      const auto is_assigned = [&](int32_t id) { return relocation_.assigned->contains(id); };
      if (relocation_.assigned && std::ranges::any_of(IdsOf({&column, 1}), is_assigned)) {
        new_marks_.edited[column.id] = All(new_rows_);
      } else if (!relocation_.assigned || !old_marks_.Marked().empty()) {
        unsettled.push_back(&column);
      }
    }
    if (unsettled.empty()) return Status::OK();
    if (old_rows_.size() == 0 ||
        (old_rows_.size() + new_rows_.size()) * kBytesForARow > tracker_.memory_) {
      new_marks_.doubtful = All(new_rows_);
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const std::optional<Pairing> pairing, PairRows());
    for (const file::Field* column : unsettled) {
      ARROW_ASSIGN_OR_RAISE(const Hashes before, Cells(old_rows_, *column, All(old_rows_)));
      ARROW_ASSIGN_OR_RAISE(const Hashes after, Cells(new_rows_, *column, All(new_rows_)));
      RowSet edited;
      RowSet doubtful;
      const auto verdicts = pairing ? JudgePairs(column->id, before, after, *pairing)
                                    : JudgeByValue(column->id, before, after);
      for (int64_t row = 0; row < new_rows_.size(); ++row) {
        if (verdicts[row] == Verdict::kEdited) edited.Add(row);
        if (verdicts[row] == Verdict::kDoubtful) doubtful.Add(row);
      }
      new_marks_.edited[column->id] = new_marks_.edited[column->id].Union(edited);
      new_marks_.doubtful = new_marks_.doubtful.Union(doubtful);
    }
    return Status::OK();
  }

  enum class Verdict : uint8_t { kUntouched, kEdited, kDoubtful };

  Verdict OldVerdict(int32_t column, int64_t row) {
    if (Has(old_marks_.edited[column], row)) return Verdict::kEdited;
    return Has(old_marks_.doubtful, row) ? Verdict::kDoubtful : Verdict::kUntouched;
  }

  std::vector<Verdict> JudgePairs(int32_t column, const Hashes& before, const Hashes& after,
                                  const Pairing& pairing) {
    std::vector<Verdict> verdicts(after.size(), Verdict::kDoubtful);
    for (size_t row = 0; row < after.size(); ++row) {
      const int64_t old = pairing[row];
      if (old == kInserted) continue;
      verdicts[row] = before[old] == after[row] ? OldVerdict(column, old) : Verdict::kEdited;
    }
    return verdicts;
  }

  /// A value that an old row had proves nothing if it may have been copied from that row to
  /// another.
  std::vector<Verdict> JudgeByValue(int32_t column, const Hashes& before, const Hashes& after) {
    std::unordered_map<uint64_t, Verdict> by_value;
    for (int64_t old = 0; old < std::ssize(before); ++old) {
      const Verdict verdict = OldVerdict(column, old);
      Verdict& shared = by_value.emplace(before[old], verdict).first->second;
      if (shared != verdict) shared = Verdict::kDoubtful;
    }
    const bool no_copies = relocation_.assigned || by_value.size() == 1;
    const bool no_inserts = after.size() <= before.size();
    std::vector<Verdict> verdicts(after.size(), Verdict::kDoubtful);
    for (size_t row = 0; row < after.size(); ++row) {
      const auto found = by_value.find(after[row]);
      if (found == by_value.end() && no_inserts) verdicts[row] = Verdict::kEdited;
      if (found != by_value.end() && no_copies) verdicts[row] = found->second;
    }
    return verdicts;
  }

  Result<std::optional<Pairing>> PairRows() const {
    if (head_.manifest().stable_row_ids()) {
      const auto read = [&](const FragmentEntry& entry, const RowSet& rows) -> Result<Hashes> {
        ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
        ARROW_ASSIGN_OR_RAISE(const RowSequence sequence, ReadRowIds(head_.storage(), fragment));
        Hashes ids(rows.size());
        sequence.Get(rows, ids.data());
        return ids;
      };
      ARROW_ASSIGN_OR_RAISE(const Hashes before, old_rows_.Collect(All(old_rows_), read));
      ARROW_ASSIGN_OR_RAISE(const Hashes after, new_rows_.Collect(All(new_rows_), read));
      // An upsert of an old Lance gives the rows that it moves new ids.
      if (auto pairing = PairByKeys(before, after, true)) return pairing;
    }
    std::vector<const file::Field*> primary_key;
    for (const file::Field& column : head_.schema().fields) {
      if (file::IsPrimaryKey(column)) primary_key.push_back(&column);
    }
    if (!primary_key.empty()) return PairBy(primary_key, false);
    // An upsert loses no value of its key. So if all the columns that lost none pair the rows
    // together, then the key pairs them in the same way.
    std::vector<const file::Field*> intact;
    for (const file::Field& column : head_.schema().fields) {
      const bool tracked = std::ranges::count(tracker_.columns_, column.id, &file::Field::id) > 0;
      if (tracked || !CanBeKey(column)) continue;
      ARROW_ASSIGN_OR_RAISE(Hashes before, Cells(old_rows_, column, All(old_rows_)));
      ARROW_ASSIGN_OR_RAISE(Hashes after, Cells(new_rows_, column, All(new_rows_)));
      std::ranges::sort(before);
      std::ranges::sort(after);
      if (std::ranges::includes(after, before)) intact.push_back(&column);
    }
    if (intact.empty()) return std::nullopt;
    return PairBy(intact, true);
  }

  Result<std::optional<Pairing>> PairBy(const std::vector<const file::Field*>& key,
                                        bool all_moved) const {
    const auto keys_of = [&](const RowList& list) -> Result<Hashes> {
      constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
      Hashes keys(list.size());
      for (const file::Field* column : key) {
        ARROW_ASSIGN_OR_RAISE(const Hashes cells, Cells(list, *column, All(list)));
        for (size_t i = 0; i < keys.size(); ++i) keys[i] = keys[i] * kOddMultiplier + cells[i];
      }
      return keys;
    };
    ARROW_ASSIGN_OR_RAISE(const Hashes before, keys_of(old_rows_));
    ARROW_ASSIGN_OR_RAISE(const Hashes after, keys_of(new_rows_));
    return PairByKeys(before, after, all_moved);
  }

  EditTracker& tracker_;
  const Snapshot& head_;
  const Relocation& relocation_;
  const StopCheck& stop_;
  RowList old_rows_;
  RowList new_rows_;
  Edits old_marks_;
  Edits new_marks_;
};

RowSet Edits::Marked() const {
  RowSet rows = doubtful;
  for (const auto& [id, cells] : edited) rows = rows.Union(cells);
  return rows;
}

Status EditTracker::Follow(const History& history, const StopCheck& stop) {
  for (; !columns_.empty() && followed_ < history.relocations().size(); ++followed_) {
    ARROW_RETURN_NOT_OK(
        Comparison(*this, history.head(), history.relocations()[followed_], stop).Run());
  }
  return Status::OK();
}

Edits EditTracker::Of(int64_t fragment_id) const {
  const auto found = marks_.find(fragment_id);
  if (found == marks_.end()) return {};
  Edits edits = found->second;
  for (const file::Field& column : columns_) edits.edited.try_emplace(column.id);
  return edits;
}

Result<Hashes> HashCells(const Storage& storage, const FragmentEntry& entry,
                         const file::Field& column, const RowSet& rows, const StopCheck& stop) {
  constexpr int64_t kBatchBytes = 4 << 20;
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto projection, Projection::OfStoredColumn(column));
  ARROW_ASSIGN_OR_RAISE(const auto reader, FragmentReader::Open(storage, fragment, projection));
  const int64_t most = kBatchBytes / std::max<int64_t>(reader.row_bytes(), 1) + 1;
  Hashes hashes;
  while (std::ssize(hashes) < rows.size()) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto batch,
                          reader.Read(rows.Slice(std::ssize(hashes), most), 2 * kBatchBytes));
    ARROW_ASSIGN_OR_RAISE(const Hashes some, file::HashRows(*batch->column(0)));
    hashes.insert(hashes.end(), some.begin(), some.end());
  }
  return hashes;
}

}  // namespace pennon::table
