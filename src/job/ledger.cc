#include "job/ledger.h"

#include <algorithm>

#include "table/read/fragment_files.h"

namespace pennon::job {
namespace {

/// Adds the parts of `donors` that lie in `window`, moved by `shift`.
void Clip(std::span<const Donor> donors, Range window, int64_t shift, std::vector<Donor>& out) {
  for (const auto& [receipt, origin, from, to] : donors) {
    const Range inside{std::max(to.begin, window.begin), std::min(to.end, window.end)};
    if (inside.size() <= 0) continue;
    out.push_back({receipt,
                   origin,
                   from.Slice(inside.begin - to.begin, inside.size()),
                   {inside.begin + shift, inside.end + shift}});
  }
}

}  // namespace

void Ledger::Add(Receipt receipt) {
  const int64_t id = receipt.fragment_id;
  receipts_.emplace(id, std::move(receipt));
}

Result<std::vector<const Receipt*>> Ledger::Standing(const table::Storage& storage,
                                                     const table::FragmentEntry& entry) const {
  std::vector<const Receipt*> standing;
  if (!Knows(entry.id())) return standing;
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(storage, entry));
  const std::string signature = fragment.Signature(watched_);
  for (auto [at, end] = receipts_.equal_range(entry.id()); at != end; ++at) {
    const Receipt& receipt = at->second;
    // Rows can come back only by a restore, and the file has no values for them.
    if (receipt.signature == signature && receipt.deleted_rows <= fragment.physical_rows - live &&
        receipt.rows.end <= fragment.physical_rows) {
      standing.push_back(&receipt);
    }
  }
  std::ranges::sort(standing, {}, [](const Receipt* each) {
    return std::pair(each->rows.begin, -each->rows.end);
  });
  return standing;
}

Result<std::span<const Donor>> Ledger::DonorsOf(const table::FragmentEntry& entry) const {
  const auto found = donations_.find(entry.id());
  if (found == donations_.end()) return std::span<const Donor>();
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  if (fragment.Signature(watched_) != found->second.signature) return std::span<const Donor>();
  return found->second.donors;
}

Result<std::vector<Donor>> Ledger::Offer(const table::Storage& storage,
                                         const table::FragmentEntry& entry) const {
  ARROW_ASSIGN_OR_RAISE(const auto standing, Standing(storage, entry));
  ARROW_ASSIGN_OR_RAISE(const auto earlier, DonorsOf(entry));
  std::vector<Donor> donors;
  RowSet covered;
  for (const Receipt* receipt : standing) {
    const Range rows{std::max(receipt->rows.begin, covered.bounds().end), receipt->rows.end};
    if (receipt->file && rows.size() > 0) donors.push_back({*receipt, entry, RowSet(rows), rows});
    covered.Add(rows);
  }
  const RowSet uncovered = covered.Complement({0, entry.physical_rows()});
  for (const Range rows : uncovered.ranges()) Clip(earlier, rows, 0, donors);
  if (donors.empty()) return donors;

  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(storage, fragment));
  const RowSet live = deleted->Complement({0, fragment.physical_rows});
  for (Donor& donor : donors) {
    donor.from = donor.from.Select(live.Within(donor.to, -donor.to.begin));
    donor.to = live.PositionsOf(RowSet(donor.to)).bounds();
  }
  std::ranges::sort(donors, {}, [](const Donor& donor) { return donor.to.begin; });
  return donors;
}

Status Ledger::Follow(const table::Storage& storage, const table::Compaction& compaction) {
  std::vector<Donor> offered;
  int64_t rows = 0;
  for (const table::FragmentEntry& old : compaction.before) {
    const Result<int64_t> live = table::CountLiveRows(storage, old);
    const Result<std::vector<Donor>> donors = Offer(storage, old);
    // After a cleanup, nothing may say any more which rows were deleted.
    if (io::IsNotFound(live.status())) return Status::OK();
    ARROW_RETURN_NOT_OK(live);
    if (!io::IsNotFound(donors.status())) ARROW_RETURN_NOT_OK(donors);
    if (donors.ok()) Clip(*donors, {0, *live}, rows, offered);
    rows += *live;
  }
  int64_t first = 0;
  for (const table::FragmentEntry& made : compaction.after) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, made.Parse());
    Donations donations{fragment.Signature(watched_)};
    Clip(offered, {first, first + made.physical_rows()}, -first, donations.donors);
    if (!donations.donors.empty()) donations_[made.id()] = std::move(donations);
    first += made.physical_rows();
  }
  return Status::OK();
}

Result<const Receipt*> Ledger::Review(const table::Storage& storage,
                                      const table::FragmentEntry& entry, int64_t most_rows,
                                      std::vector<FragmentTask>& tasks) const {
  const Range all{0, entry.physical_rows()};
  ARROW_ASSIGN_OR_RAISE(auto standing, Standing(storage, entry));
  for (const Receipt* receipt : standing) {
    if (receipt->Completes(entry)) return receipt;
  }
  RowSet covered;
  std::erase_if(standing, [&](const Receipt* receipt) {
    const Range more{std::max(receipt->rows.begin, covered.bounds().end), receipt->rows.end};
    covered.Add(more);
    return more.size() <= 0;
  });
  const RowSet left = covered.Complement(all);
  if (left.empty()) {
    tasks.push_back({entry, all, FragmentTask::Step::kJoin});
    for (const Receipt* piece : standing) tasks.back().pieces.push_back(*piece);
  }
  ARROW_ASSIGN_OR_RAISE(const auto donors, DonorsOf(entry));
  for (Range rows : left.ranges()) {
    for (; rows.size() > 0; rows.begin = tasks.back().rows.end) {
      tasks.push_back({entry, {rows.begin, rows.begin + std::min(rows.size(), most_rows)}});
      Clip(donors, tasks.back().rows, 0, tasks.back().donors);
    }
  }
  return nullptr;
}

std::vector<table::DataFile> Ledger::Drop(const std::function<bool(const Receipt&)>& drop) {
  std::vector<table::DataFile> files;
  std::set<std::string> paths;
  std::erase_if(receipts_, [&](const auto& entry) {
    const Receipt& receipt = entry.second;
    if (!drop(receipt)) return false;
    if (receipt.file) paths.insert(files.emplace_back(*receipt.file).path);
    return true;
  });
  for (auto& [id, donations] : donations_) {
    std::erase_if(donations.donors,
                  [&](const Donor& donor) { return paths.contains(donor.receipt.file->path); });
  }
  return files;
}

}  // namespace pennon::job
