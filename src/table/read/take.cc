#include "table/read/take.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/task.h"
#include "file/reorder.h"
#include "sql/memory_cap.h"
#include "table/read/fragment_reader.h"
#include "table/read/read_ahead.h"

namespace pennon::table {
namespace {

/// The rows of one fragment that a take reads, and what came of that.
struct Part {
  const FragmentEntry* entry;
  RowSet rows;
  arrow::RecordBatchVector batches;
};

Status ReadPart(const Storage& storage, const Projection& projection, const FirstOffsets& offsets,
                Part& part) {
  constexpr int64_t kBatchBytes = 256 << 20;
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, In(part.entry->Parse(), storage.root().name()));
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        FragmentReader::Open(storage, fragment, projection, offsets));
  const int64_t most = kBatchBytes / 2 / reader.row_bytes() + 1;
  sql::BatchSizer sizer;
  for (int64_t done = 0; done < part.rows.size(); done += part.batches.back()->num_rows()) {
    auto& batch = part.batches.emplace_back();
    const auto attempt = [&](int64_t count) -> Result<int64_t> {
      ARROW_ASSIGN_OR_RAISE(batch, reader.Read(part.rows.Slice(done, count), kBatchBytes));
      return batch->num_rows();
    };
    ARROW_RETURN_NOT_OK(sizer.Fit(std::min(most, part.rows.size() - done), kBatchBytes, attempt));
  }
  return Status::OK();
}

/// The deleted rows of the fragments that these addresses lie in, by their ids.
Result<std::map<int64_t, std::shared_ptr<const RowSet>>> DeletionsAround(
    const Snapshot& snapshot, std::span<const int64_t> addresses) {
  std::map<int64_t, std::shared_ptr<const RowSet>> deletions;
  std::vector<FragmentEntry> entries;
  for (const int64_t address : addresses) {
    const auto [id, row] = SplitAddress(address);
    const FragmentEntry* entry = snapshot.manifest().FindFragment(id);
    if (entry == nullptr || row >= entry->physical_rows()) {
      return Status::IndexError("there is no row ", row, " in fragment ", id);
    }
    if (deletions.try_emplace(id).second) entries.push_back(*entry);
  }
  PrefetchDeletions(snapshot.storage(), entries);
  for (const FragmentEntry& entry : entries) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(deletions[entry.id()], ReadDeletions(snapshot.storage(), fragment));
  }
  return deletions;
}

Status CheckLive(const Snapshot& snapshot, std::span<const int64_t> addresses) {
  ARROW_ASSIGN_OR_RAISE(const auto deletions, DeletionsAround(snapshot, addresses));
  for (const int64_t address : addresses) {
    const auto [id, row] = SplitAddress(address);
    if (deletions.at(id)->Contains({row, row + 1})) {
      return Status::IndexError("row ", row, " of fragment ", id, " is deleted");
    }
  }
  return Status::OK();
}

Result<std::vector<int64_t>> AddressesOfStableIds(const Snapshot& snapshot,
                                                  std::span<const int64_t> ids) {
  std::map<uint64_t, int64_t> found;
  for (const int64_t id : ids) found[id] = -1;
  // A row that has moved is also where it was, as a deleted one.
  std::vector<int64_t> places;
  std::vector<uint64_t> ids_of_places;
  for (const FragmentEntry& entry : snapshot.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const RowSequence sequence, ReadRowIds(snapshot.storage(), fragment));
    for (const auto& [rows, first] : sequence.runs()) {
      for (auto at = found.lower_bound(first);
           at != found.end() && std::cmp_less(at->first - first, rows.size()); ++at) {
        const int64_t row = rows.begin + static_cast<int64_t>(at->first - first);
        places.push_back(static_cast<int64_t>(RowAddress(fragment.id, row)));
        ids_of_places.push_back(at->first);
      }
    }
  }
  ARROW_ASSIGN_OR_RAISE(const auto deletions, DeletionsAround(snapshot, places));
  for (size_t i = 0; i < places.size(); ++i) {
    const auto [id, row] = SplitAddress(places[i]);
    if (!deletions.at(id)->Contains({row, row + 1})) found[ids_of_places[i]] = places[i];
  }
  std::vector<int64_t> addresses;
  for (const int64_t id : ids) {
    if (found[id] < 0) return Status::IndexError("there is no live row with the id ", id);
    addresses.push_back(found[id]);
  }
  return addresses;
}

}  // namespace

Result<std::vector<int64_t>> AddressesOf(const Snapshot& snapshot, const RowSelection& rows) {
  if (rows.by == RowSelection::By::kPosition) return AddressesOfPositions(snapshot, rows.numbers);
  if (rows.by == RowSelection::By::kId && snapshot.manifest().stable_row_ids()) {
    return AddressesOfStableIds(snapshot, rows.numbers);
  }
  ARROW_RETURN_NOT_OK(CheckLive(snapshot, rows.numbers));
  return rows.numbers;
}

Result<std::vector<int64_t>> AddressesOfPositions(const Snapshot& snapshot,
                                                  std::span<const int64_t> positions) {
  const RowSet wanted = RowSet::Of({positions.begin(), positions.end()});
  // The fragments that have any of the rows, and the positions of their live rows.
  std::vector<FragmentEntry> entries;
  std::vector<Range> spans;
  int64_t total = 0;
  for (const FragmentEntry& entry : snapshot.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(snapshot.storage(), entry));
    const Range span{total, total + live};
    total = span.end;
    if (wanted.Within(span).empty()) continue;
    entries.push_back(entry);
    spans.push_back(span);
  }
  PrefetchDeletions(snapshot.storage(), entries);
  std::vector<std::pair<int64_t, int64_t>> found;  // A position and its address.
  for (size_t i = 0; i < entries.size(); ++i) {
    const FragmentEntry& entry = entries[i];
    const int64_t first = spans[i].begin;
    const RowSet own = wanted.Within(spans[i], -first);
    RowSet rows = own;
    if (entry.has_deletions()) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment,
                            In(entry.Parse(), snapshot.storage().root().name()));
      ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(snapshot.storage(), fragment));
      rows = deleted->Complement({0, fragment.physical_rows}).Select(own);
    }
    auto next = static_cast<int64_t>(found.size());
    own.ForEach([&](int64_t position) { found.emplace_back(first + position, 0); });
    rows.ForEach([&](int64_t row) {
      found[next++].second = static_cast<int64_t>(RowAddress(entry.id(), row));
    });
  }
  std::vector<int64_t> addresses;
  for (const int64_t position : positions) {
    if (position < 0 || position >= total) {
      return Status::IndexError("there is no row ", position, " in a table of ", total, " rows");
    }
    addresses.push_back(std::ranges::lower_bound(found, std::pair(position, INT64_MIN))->second);
  }
  return addresses;
}

Result<std::shared_ptr<arrow::Table>> Take(const Snapshot& snapshot, const Projection& projection,
                                           std::span<const int64_t> addresses) {
  std::vector<Part> parts;
  RowSet::Of({addresses.begin(), addresses.end()}).ForEach([&](int64_t address) {
    const auto [id, row] = SplitAddress(address);
    if (parts.empty() || parts.back().entry->id() != id) {
      parts.push_back({snapshot.manifest().FindFragment(id)});
    }
    parts.back().rows.Add(row);
  });
  const Storage& storage = snapshot.storage();
  ARROW_ASSIGN_OR_RAISE(const auto offsets, PrepareRowNumbers(snapshot, projection.numbers()));
  constexpr int kRemoteFragments = 16;
  ARROW_RETURN_NOT_OK(
      ParallelFor(storage.remote() ? Threads::kWaiting : Threads::kCompute, std::ssize(parts),
                  storage.remote() ? kRemoteFragments : Cores(),
                  [&](int64_t i) { return ReadPart(storage, projection, offsets, parts[i]); }));
  arrow::RecordBatchVector batches;
  for (const Part& part : parts)
    batches.insert(batches.end(), part.batches.begin(), part.batches.end());
  return file::Reorder(projection.schema(), batches, addresses);
}

}  // namespace pennon::table
