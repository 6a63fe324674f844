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

 private:
  RowSequence ids_ = RowSequence::Ids();
  RowSequence updated_at_ = RowSequence::Versions();
  RowSequence created_at_ = RowSequence::Versions();
};

/// Writes the live rows of `group` as new fragments. `settings.fields` are all the table's.
Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group, int64_t target_rows,
                                          io::UncommittedFiles& files);

}  // namespace pennon::table
