#include "job/ops/refresh/choice.h"

#include <arrow/record_batch.h>

#include "base/roaring.h"
#include "base/stopwatch.h"
#include "base/task.h"
#include "job/ops/transform/task_runner.h"
#include "job/output/fragment_writer.h"
#include "job/stale_files.h"
#include "job/task_messages.h"

namespace pennon::job {
namespace {

using table::RowState;

enum ChoiceField : uint8_t {
  kChoiceRows = 1,
  kChoiceCleared = 2,
  kChoiceLeft = 3,
  kChoiceWaiting = 4,
  kChoiceAdopted = 5,
  kChoiceHasExceptions = 6,
  kChoiceOutputsIntact = 7,
};

enum SurveyField : uint8_t {
  kSurveyFragment = 1,
  kSurveyFilter = 2,
  kSurveyForce = 3,
  kSurveyKeepValues = 4,
  kSurveyRetryFailed = 5,
  kSurveyAncestors = 6,
};

/// The rows of a fragment, by what the survey found.
struct Findings {
  RowSet stale;
  RowSet outside;
  RowSet failed;
  RowSet corrected;
  RowSet fresh;
  /// The rows whose stamps do not describe their outputs.
  RowSet changed;

  void Add(const table::SurveyedRows& found, const table::Definition& definition);
};

/// Calls `visit(rows, first position)` for each run of rows over which `key(position)` is the same.
template <typename Key, typename Visit>
void ForEachRun(const table::SurveyedRows& found, const Key& key, const Visit& visit) {
  int64_t position = 0;
  for (const Range range : found.rows.ranges()) {
    for (int64_t row = range.begin, end = row; row < range.end; row = end) {
      const int64_t first = position;
      while (end < range.end && key(position) == key(first)) {
        ++end;
        ++position;
      }
      visit(Range{row, end}, first);
    }
  }
}

void Findings::Add(const table::SurveyedRows& found, const table::Definition& definition) {
  const auto state_at = [&](int64_t i) { return found.states[i]; };
  ForEachRun(found, state_at, [&](Range rows, int64_t first) {
    const RowState state = found.states[first];
    if (state == RowState::kLeftFilter) outside.Add(rows);
    if (state == RowState::kOutside) return;
    (table::IsStale(state, definition) ? stale
     : state == RowState::kFailed      ? failed
     : state == RowState::kEdited      ? corrected
                                       : fresh)
        .Add(rows);
  });
  const auto is_intact = [&](int64_t i) {
    return found.stamps[i].kind != table::Stamp::Kind::kNone &&
           found.stamps[i].outputs == found.present[i].outputs;
  };
  if (found.stamps.empty()) return changed.Add(found.rows);
  ForEachRun(found, is_intact, [&](Range rows, int64_t first) {
    if (!is_intact(first)) changed.Add(rows);
  });
}

/// Accepts the values that nothing proves to be of other inputs.
Result<int64_t> AdoptValues(table::SurveyedRows& found, const table::Definition& definition,
                            const Adopt& adopt) {
  if (found.stamps.empty()) return 0;
  RowSet positions;
  std::vector<table::Stamp> stamps;
  for (int64_t i = 0; i < found.rows.size(); ++i) {
    const RowState state = found.states[i];
    const bool acceptable = state == RowState::kNew || state == RowState::kDefinitionChanged ||
                            (state == RowState::kEdited && !definition.keeps_edits);
    if (!acceptable || table::AllNull(found.present[i], definition)) continue;
    found.states[i] = RowState::kFresh;
    positions.Add(i);
    stamps.push_back(found.present[i]);
  }
  if (!positions.empty()) ARROW_RETURN_NOT_OK(adopt(found.rows.Select(positions), stamps));
  return positions.size();
}

Result<RowSet> StaleRowsOf(const std::string& json, const table::FragmentEntry& entry,
                           const table::SurveyOptions& options, const TaskContext& context) {
  ARROW_ASSIGN_OR_RAISE(auto definition, table::Definition::Parse(json));
  ARROW_ASSIGN_OR_RAISE(const auto bound,
                        table::BoundDefinition::Make(std::move(definition), context.spec.schema));
  ARROW_ASSIGN_OR_RAISE(Choice choice,
                        Choose(context.folder.table(), entry, bound, {}, {}, {}, options, {}));
  return std::move(choice.rows);
}

}  // namespace

Result<Choice> Choose(const table::Storage& storage, const table::FragmentEntry& entry,
                      const table::BoundDefinition& bound, const Wishes& wishes,
                      const std::optional<table::Filter>& filter, const RowSet& waiting,
                      table::SurveyOptions options, const Adopt& adopt) {
  ARROW_ASSIGN_OR_RAISE(const RowSet asked,
                        table::MatchingRows(storage, entry, filter, {0, INT64_MAX}, options.stop));
  Choice choice;
  Findings rows;
  options.hashes_all_inputs = wishes.keep_values;
  for (table::Survey survey(storage, entry, bound, std::move(options));;) {
    ARROW_ASSIGN_OR_RAISE(auto found, survey.Next());
    if (!found) break;
    if (wishes.keep_values) {
      ARROW_ASSIGN_OR_RAISE(const int64_t adopted, AdoptValues(*found, bound.definition, adopt));
      choice.adopted += adopted;
    }
    rows.Add(*found, bound.definition);
  }
  RowSet wanted = rows.stale;
  if (wishes.force || wishes.retry_failed) wanted = wanted.Union(rows.failed);
  if (wishes.force && !bound.computation) wanted = wanted.Union(rows.corrected).Union(rows.fresh);
  wanted = wanted.Intersection(asked);
  choice.rows = wanted.Minus(waiting);
  choice.cleared = rows.outside.Intersection(choice.rows);
  choice.left = rows.stale.Minus(choice.rows).size();
  choice.waiting = wanted.size() - choice.rows.size();
  choice.has_exceptions = !rows.failed.Union(rows.corrected).Minus(choice.rows).empty();
  choice.outputs_intact = rows.changed.Intersection(choice.rows).empty() && choice.cleared.empty();
  return choice;
}

Result<Choice> Choice::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Choice choice{.left = root.Count(kChoiceLeft),
                .waiting = root.Count(kChoiceWaiting),
                .adopted = root.Count(kChoiceAdopted),
                .has_exceptions = root.Int(kChoiceHasExceptions) != 0,
                .outputs_intact = root.Int(kChoiceOutputsIntact) != 0};
  ARROW_ASSIGN_OR_RAISE(choice.rows, ParseRoaring(AsBytes(root.Text(kChoiceRows))));
  ARROW_ASSIGN_OR_RAISE(choice.cleared, ParseRoaring(AsBytes(root.Text(kChoiceCleared))));
  ARROW_RETURN_NOT_OK(parser.Check("a task's result"));
  return choice;
}

std::string Choice::Serialize() const {
  proto::Writer out;
  out.Sub(kChoiceRows, SerializeRoaring(rows)).Sub(kChoiceCleared, SerializeRoaring(cleared));
  out.Int(kChoiceLeft, left).Int(kChoiceWaiting, waiting).Int(kChoiceAdopted, adopted);
  out.Int(kChoiceHasExceptions, has_exceptions);
  return out.Int(kChoiceOutputsIntact, outputs_intact).Finish();
}

Result<SurveyTask> SurveyTask::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  SurveyTask task{.wishes = {std::string(root.Text(kSurveyFilter)), root.Int(kSurveyForce) != 0,
                             root.Int(kSurveyKeepValues) != 0, root.Int(kSurveyRetryFailed) != 0}};
  ARROW_ASSIGN_OR_RAISE(task.fragment, ParseEntry(root.Text(kSurveyFragment)));
  for (const auto& json : root.Subs(kSurveyAncestors)) task.ancestors.emplace_back(json.bytes());
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  return task;
}

std::string SurveyTask::Serialize() const {
  proto::Writer out;
  out.Sub(kSurveyFragment, fragment.bytes()).Text(kSurveyFilter, wishes.filter);
  out.Int(kSurveyForce, wishes.force).Int(kSurveyKeepValues, wishes.keep_values);
  for (const std::string& json : ancestors) out.Sub(kSurveyAncestors, json);
  return out.Int(kSurveyRetryFailed, wishes.retry_failed).Finish();
}

Result<Output> SurveyTask::Run(const table::BoundDefinition& bound, const table::FieldIds& watched,
                               int tasks, TaskContext& context) const {
  return UnlessStale(TryRun(bound, watched, tasks, context), {&fragment, 1}, context);
}

Result<Output> SurveyTask::TryRun(const table::BoundDefinition& bound,
                                  const table::FieldIds& watched, int tasks,
                                  TaskContext& context) const {
  const Stopwatch watch;
  const table::SurveyOptions options{.memory_bytes = context.spec.memory().survey(tasks),
                                     .threads = static_cast<int>(CeilDiv(Cores(), tasks)),
                                     .stop = context.stop};
  RowSet waiting;
  for (const std::string& json : ancestors) {
    ARROW_ASSIGN_OR_RAISE(const RowSet stale, StaleRowsOf(json, fragment, options, context));
    waiting = waiting.Union(stale);
  }
  table::DataSettings settings = context.ForTable();
  if (wishes.keep_values && !settings.fields.empty()) settings.fields = {settings.fields.back()};
  ARROW_ASSIGN_OR_RAISE(const table::Fragment parsed, fragment.Parse());
  io::UncommittedFiles files;
  const KeptCells none;
  FragmentWriter writer(context.spec, settings, parsed, none, files);
  const Adopt adopt = [&](const RowSet& rows, std::span<const table::Stamp> stamps) {
    ARROW_ASSIGN_OR_RAISE(const auto column, table::StampColumn(stamps, settings.fields[0]));
    const auto schema = arrow::schema(file::ToArrow(settings.fields));
    return writer.Write(rows, *arrow::RecordBatch::Make(schema, rows.size(), {column}));
  };
  ARROW_ASSIGN_OR_RAISE(const auto filter, table::Filter::Bind(wishes.filter, context.spec.schema));
  ARROW_ASSIGN_OR_RAISE(const Choice choice, Choose(settings.storage, fragment, bound, wishes,
                                                    filter, waiting, options, adopt));
  Output output{.details = choice.Serialize()};
  if (choice.adopted > 0) {
    ARROW_ASSIGN_OR_RAISE(output.receipts.emplace_back(),
                          writer.Finish(watched, parsed.physical_rows));
    output.receipts[0].stamps_only = true;
  }
  files.Release();
  context.meter.Add({.rows_scanned = parsed.physical_rows, .rows_updated = choice.adopted});
  context.meter.AddCosts({.seconds = {.read = watch.Elapsed()}});
  return output;
}

}  // namespace pennon::job
