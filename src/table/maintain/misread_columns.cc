#include "table/maintain/misread_columns.h"

#include <algorithm>

#include "base/task.h"
#include "file/blob/form.h"
#include "file/structural/null_structs.h"
#include "table/read/fragment_files.h"
#include "table/read/fragment_labels.h"

namespace pennon::table {
namespace {

Result<bool> HasMisreadStructs(const Storage& storage, const FragmentEntry& entry,
                               const file::Field& field) {
  if (field.is_leaf()) return false;
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(storage, fragment, {&field, 1}));
  if (columns.empty()) return false;
  const file::Version version = columns.begin()->second.file->version();
  if (version == file::Version::k2_0) return false;
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, fragment));
  return file::structural::HasMisreadStructs(file::WithBlobsAs(field, file::StoredForm(version)),
                                             columns,
                                             deleted->Complement({0, fragment.physical_rows}));
}

}  // namespace

Status CheckNoColumnIsMisread(const Snapshot& snapshot, const StopCheck& stop) {
  const std::vector<FragmentEntry>& fragments = snapshot.manifest().fragments;
  std::string findings;
  for (const file::Field& field : snapshot.schema().fields) {
    if (field.is_leaf() && !file::HasNarrowKeys(field)) continue;
    std::atomic<int64_t> with_structs = 0;
    std::atomic<int64_t> with_labels = 0;
    constexpr int kAtOnce = 8;
    ARROW_RETURN_NOT_OK(
        ParallelFor(Threads::kWaiting, std::ssize(fragments), kAtOnce, [&](int64_t i) {
          ARROW_RETURN_NOT_OK(stop.Poll());
          ARROW_ASSIGN_OR_RAISE(const bool misread,
                                HasMisreadStructs(snapshot.storage(), fragments[i], field));
          ARROW_ASSIGN_OR_RAISE(const bool fit,
                                FragmentLabels(snapshot.storage(), {&field, 1}).Add(fragments[i]));
          with_structs += int{misread};
          with_labels += int{!fit};
          return Status::OK();
        }));
    const auto report = [&](int64_t count, std::string_view fault) {
      if (count == 0) return;
      findings += " For column '" + field.name + "', in " + std::to_string(count) + " of " +
                  std::to_string(fragments.size()) + " fragments: " + std::string(fault) + '.';
    };
    report(with_structs,
           "Lance misreads its null structs. Write it again, by update_columns with a transform "
           "that returns its batch");
    report(with_labels,
           "it has more labels than its keys can number. Cast it to a dictionary with int32 keys, "
           "by alter_columns");
  }
  if (findings.empty()) return Status::OK();
  return Corrupt(snapshot.storage().root().name(), " has columns that only Pennon reads rightly.",
                 findings);
}

}  // namespace pennon::table
