#include "job/ops/merge/held_source.h"

namespace pennon::job {

HeldSource::HeldSource(KeyIndex index, HeldValues values, int64_t match_bytes)
    : index_(std::move(index)), values_(std::move(values)), match_bytes_(match_bytes) {}

void HeldSource::Forget() {
  matches_.clear();
  matched_.assign(values_.rows(), false);
  room_ = match_bytes_;
}

int64_t HeldSource::CountMatched() const { return std::ranges::count(matched_, true); }

Status HeldSource::Find(const Scratch& scratch, std::span<const table::FragmentEntry> fragments,
                        const std::function<Status(int64_t, PoolVector<Place>)>& use) const {
  Pairs pairs;
  const KeySource table{.fragments = {fragments.begin(), fragments.end()}};
  return table.Read(scratch, [&](const BatchPtr& keys) {
    pairs.Truncate(0);
    index_.Find(*keys, pairs);
    if (pairs.empty()) return Status::OK();
    PoolVector<Place> places(pairs.size());
    std::ranges::transform(pairs, places.begin(), [](const Pair& pair) {
      return Place{static_cast<uint32_t>(pair.value), static_cast<uint32_t>(pair.key)};
    });
    return use(static_cast<int64_t>(pairs[0].value >> 32), std::move(places));
  });
}

Status HeldSource::Match(const Scratch& scratch, std::span<const table::FragmentEntry> fragments) {
  return Find(scratch, fragments, [&](int64_t fragment_id, PoolVector<Place> places) {
    const std::lock_guard lock(mutex_);
    for (const Place place : places) matched_[place.position] = true;
    Matches& own = matches_[fragment_id];
    own.count += places.size();
    room_ -= places.byte_size();
    if (room_ < 0) return Status::OK();
    own.remembered += places.size();
    own.places.push_back(std::move(places));
    return Status::OK();
  });
}

Result<Aligned> HeldSource::Align(Scratch& scratch, table::DataSettings settings,
                                  const table::FragmentEntry& entry,
                                  const table::Edits& edits) const {
  constexpr int64_t kWriteBytes = 4 << 20;
  const Matches none;
  const Matches& matches = HasMatchIn(entry.id()) ? matches_.at(entry.id()) : none;
  ARROW_ASSIGN_OR_RAISE(const auto target, AlignedFile::Open(scratch, std::move(settings), entry,
                                                             edits, matches.count));
  const int64_t most = std::min(scratch.memory().batch, kWriteBytes) / values_.row_bytes() + 1;
  const auto write = [&](std::span<const Place> places) {
    while (!places.empty()) {
      ARROW_RETURN_NOT_OK(scratch.stop().Poll());
      RowSet rows;
      PoolVector<int64_t> positions(std::min(most, std::ssize(places)));
      for (int64_t i = 0; i < positions.size(); ++i) {
        rows.Add(places[i].row);
        positions[i] = places[i].position;
      }
      places = places.subspan(positions.size());
      ARROW_ASSIGN_OR_RAISE(const BatchPtr values, values_.Take(std::move(positions)));
      ARROW_RETURN_NOT_OK(target->writer.Write(rows, *values));
    }
    return Status::OK();
  };
  if (matches.remembered == matches.count) {
    for (const PoolVector<Place>& places : matches.places) ARROW_RETURN_NOT_OK(write(places));
  } else {
    ARROW_RETURN_NOT_OK(Find(scratch, {&entry, 1}, [&](int64_t, const PoolVector<Place>& places) {
      return write(places);
    }));
  }
  return target->Finish(matches.count);
}

}  // namespace pennon::job
