#include "table/maintain/describe.h"

#include <algorithm>
#include <mutex>

#include "base/task.h"
#include "file/blob/descriptor.h"
#include "file/formats.h"
#include "table/commit/indices.h"
#include "table/computed/stamp.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

/// Adds what one fragment stores of `field`.
Status AddColumn(const file::Field& field, const file::ColumnMap& columns, int64_t rows,
                 TableLayout::Column& sum) {
  for (const int32_t id : IdsOf({&field, 1})) {
    if (!columns.contains(id)) continue;
    const file::ColumnSource& source = columns.at(id);
    sum.stored_bytes += source.column->stored_bytes();
    for (const file::Page& page : source.column->pages) {
      const auto encoding = file::FormatOf(source.file->version()).describe(page);
      ARROW_RETURN_NOT_OK(source.Blame(encoding.status()));
      ++sum.encodings[*encoding];
    }
  }
  if (!file::HasBlobs(field)) return Status::OK();
  return file::VisitBlobs(
      field, columns, rows, RowSet({0, rows}), [&](const auto&, const file::BlobDescriptor& blob) {
        if (blob.kind == file::BlobDescriptor::Kind::kExternal) return;
        sum.stored_bytes = std::min(sum.stored_bytes + blob.size, INT64_MAX / 2);
      });
}

Status DescribeColumns(const Snapshot& snapshot, const StopCheck& stop, TableLayout& layout) {
  constexpr int kAtOnce = 8;
  const std::vector<file::Field> fields = WithoutStamps(snapshot.schema()).fields;
  const std::vector<FragmentEntry>& entries = snapshot.manifest().fragments;
  for (const file::Field& field : fields) layout.columns.push_back({field.name});
  std::vector<std::mutex> mutexes(fields.size());
  return ParallelFor(Threads::kWaiting, std::ssize(entries), kAtOnce, [&](int64_t at) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entries[at].Parse());
    ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(snapshot.storage(), fragment, fields));
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::lock_guard lock(mutexes[i]);
      ARROW_RETURN_NOT_OK(AddColumn(fields[i], columns, fragment.physical_rows, layout.columns[i]));
    }
    return Status::OK();
  });
}

Status DescribeIndices(const Snapshot& snapshot, TableLayout& layout) {
  const Manifest& manifest = snapshot.manifest();
  ARROW_ASSIGN_OR_RAISE(const auto coverage, IndexCoverage(snapshot.storage(), manifest));
  for (size_t i = 0; i < coverage.size(); ++i) {
    const Index& index = manifest.indices[i];
    if (IsSystemIndex(index)) continue;
    // An index may come in several parts of one name.
    auto sum = std::ranges::find(layout.indexes, index.name, &TableLayout::Index::name);
    if (sum == layout.indexes.end()) {
      sum = layout.indexes.insert(sum, {index.name});
      for (const file::Field& field : manifest.schema.fields) {
        const FieldIds ids = IdsOf({&field, 1});
        if (std::ranges::none_of(index.fields, [&](int32_t id) { return ids.contains(id); }))
          continue;
        sum->columns.push_back(field.name);
      }
    }
    sum->fragments += std::ranges::count_if(manifest.fragments, [&](const FragmentEntry& entry) {
      return coverage[i] && coverage[i]->Contains({entry.id(), entry.id() + 1});
    });
  }
  return Status::OK();
}

/// Goes back through the versions until every data file's first one is known.
Status DescribeFragments(const Snapshot& snapshot, const StopCheck& stop, TableLayout& layout) {
  std::vector<Fragment> fragments;
  std::map<std::string, int64_t> since;
  for (const FragmentEntry& entry : snapshot.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(fragments.emplace_back(), entry.Parse());
    for (const DataFile& file : fragments.back().files) since[file.path] = snapshot.version();
  }
  ARROW_ASSIGN_OR_RAISE(VersionList list, ListVersions(snapshot.storage()));
  std::erase_if(list.versions, [&](int64_t version) { return version >= snapshot.version(); });
  for (bool any = true; any && !list.versions.empty(); list.versions.pop_back()) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    ARROW_ASSIGN_OR_RAISE(const Snapshot earlier, snapshot.At(list.versions.back()));
    any = false;
    for (const FragmentEntry& entry : earlier.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
      for (const DataFile& file : fragment.files) {
        if (!since.contains(file.path)) continue;
        since[file.path] = earlier.version();
        any = true;
      }
    }
  }
  for (const Fragment& fragment : fragments) {
    std::map<int32_t, int64_t> by_field;
    for (const DataFile& file : fragment.files) {
      for (const int32_t id : file.fields) by_field[id] = since[file.path];
    }
    layout.fragments.push_back({fragment.id});
    for (const file::Field& top : snapshot.schema().fields) {
      if (IsStampField(top)) continue;
      int64_t& version = layout.fragments.back().written_in.emplace_back();
      top.ForEach(
          [&](const file::Field& field) { version = std::max(version, by_field[field.id]); });
    }
  }
  return Status::OK();
}

}  // namespace

Result<TableLayout> Describe(const Snapshot& snapshot, const StopCheck& stop) {
  TableLayout layout;
  ARROW_RETURN_NOT_OK(DescribeColumns(snapshot, stop, layout));
  ARROW_RETURN_NOT_OK(DescribeIndices(snapshot, layout));
  ARROW_RETURN_NOT_OK(DescribeFragments(snapshot, stop, layout));
  return layout;
}

}  // namespace pennon::table
