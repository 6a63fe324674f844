// Finding out from a fragment's values which of its rows are stale.
#pragma once

#include "pennon/stop.h"
#include "table/computed/bound_definition.h"
#include "table/computed/stamp.h"

namespace pennon::table {

enum class RowState : uint8_t {
  kFresh,
  /// It is outside the filter, and null as it should be.
  kOutside,
  kNew,
  kInputChanged,
  kDefinitionChanged,
  /// It is outside the filter, and still has a value or a stamp.
  kLeftFilter,
  /// Another writer has changed an output, and the inputs are the same.
  kEdited,
  /// The same, by writing a null.
  kErased,
  kFailed,
};

/// Whether the stamp describes outputs that are all null.
bool AllNull(const Stamp& present, const Definition& definition);

/// Whether a refresh that is asked for nothing special writes such a row.
bool IsStale(RowState state, const Definition& definition);

/// What a survey found for some live rows. Each vector has an item for each of them.
struct SurveyedRows {
  RowSet rows;
  std::vector<RowState> states;
  /// For a function: the stamps that the rows have, and those that describe them now. The latter
  /// lack the hash of the inputs where that did not matter.
  std::vector<Stamp> stamps;
  std::vector<Stamp> present;
};

struct SurveyOptions {
  int64_t memory_bytes = 256 << 20;
  /// The cores that one survey may keep busy.
  int threads = 1;
  /// Whether the inputs are hashed in every row that has a value.
  bool hashes_all_inputs = false;
  StopCheck stop;
};

/// Surveys one fragment, some rows at a time. Not thread-safe; `bound` must outlive it.
class Survey {
 public:
  Survey(Storage storage, FragmentEntry entry, const BoundDefinition& bound, SurveyOptions options);

  /// Nothing after the last.
  Result<std::optional<SurveyedRows>> Next();

 private:
  using Consume = std::function<Status(const RowSet& rows, const arrow::RecordBatch& values)>;

  Status Read(const Projection& projection, const RowSet& rows, const Consume& consume) const;
  Status ReadStored(SurveyedRows& found) const;
  Status JudgeSql(const RowSet& rows, const arrow::RecordBatch& inputs, SurveyedRows& found) const;
  Status CompareWithSql(const RowSet& rows, const arrow::RecordBatch& inputs,
                        SurveyedRows& found) const;
  Status JudgeStamps(const RowSet& inside, SurveyedRows& found) const;
  /// Calls `visit(position, hash)` for the rows at these positions of `found`.
  Status HashInputs(const CheckedColumns& checked, const SurveyedRows& found,
                    const RowSet& positions,
                    const std::function<void(int64_t, uint64_t)>& visit) const;

  const Storage storage_;
  const FragmentEntry entry_;
  const BoundDefinition& bound_;
  const SurveyOptions options_;
  int64_t next_row_ = 0;
};

/// The live rows within `rows` for which `filter` is true.
Result<RowSet> MatchingRows(const Storage& storage, const FragmentEntry& entry,
                            const std::optional<Filter>& filter, Range rows, const StopCheck& stop);

}  // namespace pennon::table
