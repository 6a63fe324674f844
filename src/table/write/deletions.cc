#include "table/write/deletions.h"

#include "base/random.h"
#include "base/roaring.h"
#include "base/task.h"

namespace pennon::table {

Result<std::vector<io::Location>> WriteDeletions(const Snapshot& head,
                                                 std::span<const Deletions> deletions,
                                                 io::UncommittedFiles& files,
                                                 const StopCheck& stop) {
  // On a disk, the files share their waits for it.
  const int at_once = head.storage().remote() ? 64 : 8;
  std::vector<io::Location> places(deletions.size());
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(places), at_once, [&](int64_t i) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    const auto& [fragment, rows] = deletions[i];
    fragment->deletions = {.bitmap = true,
                           .read_version = static_cast<uint64_t>(head.version()),
                           .id = RandomNumber(),
                           .rows = rows.size()};
    places[i] =
        head.storage().root() / kDeletionsDirectory / fragment->deletions->Name(fragment->id);
    files.Track(places[i]);
    return places[i].WriteAll(SerializeRoaring(rows));
  }));
  return places;
}

}  // namespace pennon::table
