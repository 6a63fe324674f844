#include "table/write/deletions.h"

#include "base/random.h"
#include "base/roaring.h"

namespace pennon::table {

Result<io::Location> WriteDeletions(const Snapshot& head, const RowSet& rows, Fragment& fragment,
                                    io::UncommittedFiles& files) {
  fragment.deletions = {.bitmap = true,
                        .read_version = static_cast<uint64_t>(head.version()),
                        .id = RandomNumber(),
                        .rows = rows.size()};
  io::Location place =
      head.storage().root() / kDeletionsDirectory / fragment.deletions->Name(fragment.id);
  files.Track(place);
  ARROW_RETURN_NOT_OK(place.WriteAll(SerializeRoaring(rows)));
  return place;
}

}  // namespace pennon::table
