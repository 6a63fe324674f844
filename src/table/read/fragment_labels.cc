#include "table/read/fragment_labels.h"

#include <arrow/array/array_base.h>

#include "file/blob/form.h"
#include "file/field_reader.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

/// The field without the parts of its structs that have no such labels.
file::Field OnlyLabels(file::Field field) {
  if (field.is_leaf() || field.logical_type == "map") return field;
  std::erase_if(field.children, std::not_fn(file::HasNarrowKeys));
  for (file::Field& child : field.children) child = OnlyLabels(std::move(child));
  ARROW_UNUSED(field.UpdateType());  // A struct takes any fields, and a list keeps its one.
  return field;
}

}  // namespace

FragmentLabels::FragmentLabels(const Storage& storage, std::span<const file::Field> fields)
    : storage_(storage) {
  for (const file::Field& field : fields) {
    if (!file::HasNarrowKeys(field)) continue;
    fields_.push_back(OnlyLabels(file::WithDescriptors(field)));
    counters_.emplace_back(fields_.back());
  }
}

Result<bool> FragmentLabels::Add(const FragmentEntry& entry) {
  if (fields_.empty()) return true;
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage_, fragment));
  ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(storage_, fragment, fields_));
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        file::BatchReader::Make(fields_, columns, fragment.physical_rows));
  constexpr int64_t kBatchBytes = 1 << 20;
  const Status status =
      reader.ReadEach(deleted->Complement({0, fragment.physical_rows}), kBatchBytes,
                      [&](const RowSet&, const file::SomeRows& read) {
                        for (size_t i = 0; i < counters_.size(); ++i) {
                          ARROW_RETURN_NOT_OK(counters_[i].Add(*read.arrays[i]));
                        }
                        return Status::OK();
                      });
  if (status.IsCapacityError()) return false;
  ARROW_RETURN_NOT_OK(status);
  return true;
}

}  // namespace pennon::table
