// For work that goes through fragments in their order. On an object store, the requests for the
// next fragments are made together, so that the work does not wait for each in turn.
#pragma once

#include <type_traits>

#include "base/task.h"
#include "file/file_reader.h"
#include "pennon/stop.h"
#include "table/storage.h"

namespace pennon::table {

/// `OpenForCopying` fetches the files of a fragment whole if they are no larger than this.
inline constexpr int64_t kSmallFragmentBytes = 1 << 20;

/// Opens `fields` for `DataWriter::Carry`.
Result<file::ColumnMap> OpenForCopying(const Storage& storage, const Fragment& fragment,
                                       std::vector<file::Field> fields);

/// Calls `use(i, opened)` for 0 to `count - 1` in order, with the result of `open(i)`. On an object
/// store `open` runs ahead on other threads, for as many small fragments as fit in `bytes`.
template <typename Open, typename Use>
Status ForEachOpened(const Storage& storage, int64_t count, int64_t bytes, const Open& open,
                     const Use& use) {
  constexpr int kMostAhead = 32;
  const bool remote = storage.remote();
  TaskQueue<typename std::invoke_result_t<Open, int64_t>::ValueType> ahead(remote ? kMostAhead : 1,
                                                                           bytes);
  for (int64_t used = 0, next = 0; used < count; ++used) {
    for (; next < count && ahead.HasRoom(kSmallFragmentBytes); ++next) {
      ahead.Push(remote ? Threads::kWaiting : Threads::kNone, kSmallFragmentBytes,
                 [&open, next] { return open(next); });
    }
    ARROW_ASSIGN_OR_RAISE(const auto opened, ahead.Pop());
    ARROW_RETURN_NOT_OK(use(used, opened));
  }
  return Status::OK();
}

/// Brings these fragments' deletions into the cache of an object store. It ends at a failure, which
/// shows again when those deletions are read.
void PrefetchDeletions(const Storage& storage, std::span<const FragmentEntry> fragments,
                       const StopCheck& stop = {});

}  // namespace pennon::table
