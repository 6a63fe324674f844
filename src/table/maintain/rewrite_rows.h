#pragma once

#include "table/format/row_sequences.h"
#include "table/write/data_writer.h"

namespace pennon::table {

/// Those of `fields` that any of `fragments` stores. The others stay null without taking space.
std::vector<file::Field> StoredFields(std::vector<file::Field> fields,
                                      std::span<const Fragment> fragments);

/// The stable ids and the versions of rows that go into a new fragment, if the table keeps those.
class RowLineage {
 public:
  Status Add(const Storage& storage, const Fragment& source, const RowSet& rows);
  void StoreIn(Fragment& fragment) const;
  /// The same, but those that take more than `most_bytes` go into a further data file.
  Status StoreIn(Fragment& fragment, int64_t most_bytes, DataSettings settings,
                 io::UncommittedFiles& files) const;

 private:
  RowSequence ids_ = RowSequence::Ids();
  RowSequence updated_at_ = RowSequence::Versions();
  RowSequence created_at_ = RowSequence::Versions();
};

/// About what so many of its rows take in its data files.
double BytesOfRows(const Fragment& fragment, int64_t rows);

/// How large the fragments of a compaction are.
struct RewriteSizes {
  /// Each gets at least so many rows, unless that makes it larger than `most_bytes`.
  int64_t target_rows = 0;
  int64_t most_bytes = INT64_MAX;
  int64_t most_inline_lineage_bytes = INT64_MAX;
};

/// Writes the live rows of `group` as new fragments. `settings.fields` are all the table's.
Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group,
                                          const RewriteSizes& sizes, io::UncommittedFiles& files);

}  // namespace pennon::table
