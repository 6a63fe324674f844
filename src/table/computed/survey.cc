#include "table/computed/survey.h"

#include <arrow/record_batch.h>

#include "file/conform.h"
#include "sql/memory_cap.h"
#include "table/external_blobs.h"
#include "table/read/scan.h"

namespace pennon::table {
namespace {

/// For a row inside the filter whose inputs are those that its stamp was made for.
RowState StateWithSameInputs(const Stamp& stamp, const Stamp& present,
                             const Definition& definition) {
  const bool same_rule = stamp.definition == present.definition;
  const bool edited = stamp.outputs != present.outputs;
  // After a cast, for example, every value differs from its stamp, and none is a correction.
  if (edited && !definition.doubt.empty()) return RowState::kDefinitionChanged;
  if (edited && present.null_outputs > stamp.null_outputs) return RowState::kErased;
  if (edited && (same_rule || definition.keeps_edits)) return RowState::kEdited;
  if (!same_rule) return RowState::kDefinitionChanged;
  return stamp.kind == Stamp::Kind::kFailed ? RowState::kFailed : RowState::kFresh;
}

}  // namespace

bool AllNull(const Stamp& present, const Definition& definition) {
  return present.null_outputs == std::min<size_t>(definition.columns.size(), UINT8_MAX);
}

bool IsStale(RowState state, const Definition& definition) {
  if (state == RowState::kEdited) return !definition.keeps_edits;
  return state != RowState::kFresh && state != RowState::kOutside && state != RowState::kFailed;
}

Result<RowSet> MatchingRows(const Storage& storage, const FragmentEntry& entry,
                            const std::optional<Filter>& filter, Range rows,
                            const StopCheck& stop) {
  RowSet matching;
  Scan scan(
      {.storage = storage, .fragments = {entry}, .filter = filter, .rows = rows, .stop = stop});
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
    if (!batch) return matching;
    matching.Add(batch->rows);
  }
}

Survey::Survey(Storage storage, FragmentEntry entry, const BoundDefinition& bound,
               SurveyOptions options)
    : storage_(std::move(storage)),
      entry_(std::move(entry)),
      bound_(bound),
      options_(std::move(options)) {}

Result<std::optional<SurveyedRows>> Survey::Next() {
  constexpr int64_t kBytesForEachRow = 512;
  if (next_row_ >= entry_.physical_rows()) return std::nullopt;
  const int64_t most = std::clamp<int64_t>(options_.memory_bytes / kBytesForEachRow, 1024, 1 << 17);
  const Range window{next_row_, std::min(next_row_ + most, entry_.physical_rows())};
  next_row_ = window.end;

  SurveyedRows found;
  ARROW_ASSIGN_OR_RAISE(found.rows, MatchingRows(storage_, entry_, {}, window, options_.stop));
  ARROW_ASSIGN_OR_RAISE(const RowSet inside,
                        bound_.filter
                            ? MatchingRows(storage_, entry_, bound_.filter, window, options_.stop)
                            : found.rows);
  found.states.assign(found.rows.size(), RowState::kOutside);
  found.rows.PositionsOf(inside).ForEach([&](int64_t i) { found.states[i] = RowState::kNew; });
  ARROW_ASSIGN_OR_RAISE(const bool has_values, bound_.HasValuesIn(entry_));
  // SQL may well give nulls, and then a fragment without values is right as it is.
  if (!has_values && !(bound_.computation && bound_.is_stored())) return found;

  ARROW_RETURN_NOT_OK(ReadStored(found));
  for (size_t i = 0; i < found.states.size(); ++i) {
    const bool blank = AllNull(found.present[i], bound_.definition) &&
                       (found.stamps.empty() || found.stamps[i].kind == Stamp::Kind::kNone);
    if (found.states[i] == RowState::kOutside && !blank) found.states[i] = RowState::kLeftFilter;
  }
  const auto judge_sql = [&](auto& rows, auto& inputs) { return JudgeSql(rows, inputs, found); };
  ARROW_RETURN_NOT_OK(bound_.computation ? Read(bound_.checked.projection(), inside, judge_sql)
                                         : JudgeStamps(inside, found));
  return found;
}

Status Survey::Read(const Projection& projection, const RowSet& rows,
                    const Consume& consume) const {
  if (rows.empty()) return Status::OK();
  Scan scan({.storage = storage_,
             .fragments = {entry_},
             .projection = projection,
             .rows = rows.bounds(),
             .excluded = rows.Complement(rows.bounds()),
             .batch_bytes = options_.memory_bytes / 8,
             .ahead_bytes = options_.memory_bytes / 2,
             .ahead_units = options_.threads,
             .stop = options_.stop});
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
    if (!batch) return Status::OK();
    ARROW_RETURN_NOT_OK(consume(batch->rows, *batch->values));
  }
}

Status Survey::ReadStored(SurveyedRows& found) const {
  found.present.reserve(found.rows.size());
  return Read(bound_.stored, found.rows, [&](const RowSet& rows, const arrow::RecordBatch& values) {
    arrow::ArrayVector outputs = values.columns();
    if (!bound_.computation) {
      std::ranges::copy(ReadStamps(*outputs.back()), std::back_inserter(found.stamps));
      outputs.pop_back();
    }
    ARROW_ASSIGN_OR_RAISE(const auto present, DescribeOutputs(outputs, rows.size()));
    found.present.insert(found.present.end(), present.begin(), present.end());
    return Status::OK();
  });
}

// A row that the SQL fails on is stale. Only computing it fails, since its inputs may yet change.
Status Survey::JudgeSql(const RowSet& rows, const arrow::RecordBatch& inputs,
                        SurveyedRows& found) const {
  Status status = CompareWithSql(rows, inputs, found);
  if (status.ok() || KindOf(status) != ErrorKind::kInvalidInput) return status;
  if (rows.size() == 1) {
    const int64_t i = found.rows.PositionsOf(rows).bounds().begin;
    if (!AllNull(found.present[i], bound_.definition)) found.states[i] = RowState::kInputChanged;
    return options_.stop.Poll();
  }
  const int64_t half = rows.size() / 2;
  ARROW_RETURN_NOT_OK(JudgeSql(rows.Slice(0, half), *inputs.Slice(0, half), found));
  return JudgeSql(rows.Slice(half, INT64_MAX), *inputs.Slice(half), found);
}

Status Survey::CompareWithSql(const RowSet& rows, const arrow::RecordBatch& inputs,
                              SurveyedRows& found) const {
  const auto externals = ExternalBlobsOf(storage_);
  sql::BatchSizer sizer;
  std::shared_ptr<arrow::RecordBatch> computed;
  for (int64_t done = 0; done < rows.size(); done += computed->num_rows()) {
    const auto attempt = [&](int64_t count) -> Result<int64_t> {
      ARROW_ASSIGN_OR_RAISE(computed, bound_.computation->Evaluate(*inputs.Slice(done, count)));
      return count;
    };
    ARROW_RETURN_NOT_OK(sizer.Fit(rows.size() - done, options_.memory_bytes / 4, attempt));
    ARROW_ASSIGN_OR_RAISE(auto outputs, file::Conform(*computed, bound_.stored.forms()));
    for (size_t i = 0; i < outputs.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(outputs[i], AsReadBack(bound_.outputs[i], outputs[i], *externals));
    }
    ARROW_ASSIGN_OR_RAISE(const auto right, DescribeOutputs(outputs, computed->num_rows()));
    auto next = right.begin();
    found.rows.PositionsOf(rows.Slice(done, computed->num_rows())).ForEach([&](int64_t i) {
      const Stamp& present = found.present[i];
      if ((next++)->outputs == present.outputs) {
        found.states[i] = RowState::kFresh;
      } else if (!AllNull(present, bound_.definition)) {
        found.states[i] = RowState::kInputChanged;
      }
    });
  }
  return Status::OK();
}

Status Survey::JudgeStamps(const RowSet& inside, SurveyedRows& found) const {
  const Definition& definition = bound_.definition;
  // The inputs may be large, and say nothing more about a row that is new or of another rule.
  RowSet undecided;
  found.rows.PositionsOf(inside).ForEach([&](int64_t i) {
    const Stamp& stamp = found.stamps[i];
    Stamp& present = found.present[i];
    present.kind = Stamp::Kind::kComputed;
    present.definition = IdInStamps(definition.id);
    const bool stamped = stamp.kind != Stamp::Kind::kNone;
    if (stamped) found.states[i] = RowState::kDefinitionChanged;
    if ((stamped && (stamp.definition == present.definition || stamp.outputs != present.outputs)) ||
        (options_.hashes_all_inputs && !AllNull(present, definition))) {
      undecided.Add(i);
    }
  });
  const auto judge = [&](int64_t i, uint64_t inputs) {
    const Stamp& stamp = found.stamps[i];
    if (stamp.inputs == inputs) {
      found.states[i] = StateWithSameInputs(stamp, found.present[i], definition);
    } else if (stamp.definition == found.present[i].definition || options_.hashes_all_inputs) {
      found.states[i] = RowState::kInputChanged;
    }
  };
  // A stamp is compared with the columns that its own rule hashed.
  std::map<uint32_t, RowSet> by_earlier_rule;
  ARROW_RETURN_NOT_OK(HashInputs(bound_.checked, found, undecided, [&](int64_t i, uint64_t inputs) {
    found.present[i].inputs = inputs;
    const Stamp& stamp = found.stamps[i];
    if (stamp.kind == Stamp::Kind::kNone) return;
    if (bound_.checked_earlier.contains(stamp.definition)) {
      by_earlier_rule[stamp.definition].Add(i);
    } else {
      judge(i, inputs);
    }
  }));
  for (const auto& [rule, positions] : by_earlier_rule) {
    const std::optional<CheckedColumns>& checked = bound_.checked_earlier.at(rule);
    if (checked) ARROW_RETURN_NOT_OK(HashInputs(*checked, found, positions, judge));
  }
  return Status::OK();
}

Status Survey::HashInputs(const CheckedColumns& checked, const SurveyedRows& found,
                          const RowSet& positions,
                          const std::function<void(int64_t, uint64_t)>& visit) const {
  const auto hash = [&](const RowSet& rows, const arrow::RecordBatch& inputs) {
    ARROW_ASSIGN_OR_RAISE(const auto hashes, checked.Hash(inputs));
    auto next = hashes.begin();
    found.rows.PositionsOf(rows).ForEach([&](int64_t i) { visit(i, *next++); });
    return Status::OK();
  };
  return Read(checked.projection(), found.rows.Select(positions), hash);
}

}  // namespace pennon::table
