#include "table/read/read_ahead.h"

#include <set>

#include "file/blob/form.h"
#include "table/read/fragment_files.h"

namespace pennon::table {

Result<file::ColumnMap> OpenForCopying(const Storage& storage, const Fragment& fragment,
                                       std::vector<file::Field> fields) {
  for (file::Field& field : fields) field = file::WithBlobsAs(field, file::BlobForm::kValues);
  ARROW_ASSIGN_OR_RAISE(file::ColumnMap columns, OpenColumns(storage, fragment, fields));
  std::set<io::ReadableFile*> files;
  int64_t bytes = 0;
  for (const auto& [id, column] : columns) {
    io::ReadableFile& file = column.file->bytes();
    if (files.insert(&file).second) bytes += std::min(file.size(), kSmallFragmentBytes + 1);
  }
  if (bytes > kSmallFragmentBytes) return columns;
  for (io::ReadableFile* file : files) ARROW_RETURN_NOT_OK(file->FetchWhole());
  return columns;
}

void PrefetchDeletions(const Storage& storage, std::span<const FragmentEntry> fragments,
                       const StopCheck& stop) {
  constexpr int kAtOnce = 32;
  if (!storage.remote()) return;
  std::vector<const FragmentEntry*> wanted;
  for (const FragmentEntry& entry : fragments) {
    if (entry.has_deletions()) wanted.push_back(&entry);
  }
  ARROW_UNUSED(ParallelFor(Threads::kWaiting, std::ssize(wanted), kAtOnce, [&](int64_t i) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, wanted[i]->Parse());
    return ReadDeletions(storage, fragment).status();
  }));
}

}  // namespace pennon::table
