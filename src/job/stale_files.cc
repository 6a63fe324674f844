#include "job/stale_files.h"

#include <algorithm>

namespace pennon::job {

bool IsAboutStaleFiles(const Status& failure, const table::Storage& storage,
                       std::span<const table::FragmentEntry> entries) {
  if (!io::IsNotFound(failure) || entries.empty()) return false;
  const Result<table::Snapshot> head = table::Snapshot::Open(storage, {});
  if (!head.ok()) return false;
  return std::ranges::any_of(entries, [&](const table::FragmentEntry& entry) {
    const table::FragmentEntry* current = head->manifest().FindFragment(entry.id());
    const Result<table::Fragment> now = current ? current->Parse() : Status::Invalid("it is gone");
    const Result<table::Fragment> then = entry.Parse();
    return !now.ok() || (then.ok() && now->Serialize() != then->Serialize());
  });
}

Result<Output> UnlessStale(Result<Output> output, std::span<const table::FragmentEntry> entries,
                           TaskContext& context) {
  if (!IsAboutStaleFiles(output.status(), context.folder.table(), entries)) return output;
  context.files.DiscardAll();
  return Output{.found_stale = true};
}

}  // namespace pennon::job
