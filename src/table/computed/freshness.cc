#include "table/computed/freshness.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "base/memory.h"
#include "table/commit/commit_note.h"
#include "table/read/scan.h"

namespace pennon::table {
namespace {

struct Category {
  std::string_view name;
  int64_t ColumnStatus::* count;
};

Category CategoryOf(RowState state, const Stage& stage) {
  // SQL has no stamps, so only the table's record can tell why a value differs.
  const bool redefined = stage.recorded && !stage.recorded->HasSameRule(stage.definition);
  switch (state) {
    case RowState::kNew:
      return {"new", &ColumnStatus::never_computed};
    case RowState::kInputChanged:
    case RowState::kLeftFilter:
      if (!redefined) return {"input_changed", &ColumnStatus::input_changed};
      [[fallthrough]];
    case RowState::kDefinitionChanged:
      return {"definition_changed", &ColumnStatus::definition_changed};
    case RowState::kEdited:
    case RowState::kErased:
      return {"edited", &ColumnStatus::edited};
    case RowState::kFailed:
      return {"failed", &ColumnStatus::failed};
    default:
      return {"fresh", &ColumnStatus::fresh};
  }
}

Result<bool> IsPlainlyFresh(const BoundDefinition& bound, const FragmentEntry& entry) {
  ARROW_ASSIGN_OR_RAISE(const auto seal, bound.SealOf(entry));
  return seal && !seal->has_exceptions;
}

Status CountStage(const Snapshot& snapshot, const Stage& stage, const BoundDefinition& bound,
                  const StopCheck& stop, ColumnStatus& status) {
  std::vector<FragmentEntry> unknown;
  for (const FragmentEntry& entry : snapshot.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const bool fresh, IsPlainlyFresh(bound, entry));
    ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(snapshot.storage(), entry));
    if (fresh) status.fresh += live;
    if (!fresh) unknown.push_back(entry);
  }
  constexpr int kMostAtOnce = 8;
  const int width = snapshot.storage().remote() ? kMostAtOnce : std::min(Cores(), kMostAtOnce);
  std::mutex mutex;
  return ParallelFor(Threads::kWaiting, std::ssize(unknown), width, [&](int64_t i) -> Status {
    Survey survey(snapshot.storage(), unknown[i], bound,
                  {.memory_bytes = 128 << 20, .threads = 2, .stop = stop});
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto found, survey.Next());
      if (!found) return Status::OK();
      const std::lock_guard lock(mutex);
      const auto& states = found->states;
      for (auto first = states.begin(), end = first; first != states.end(); first = end) {
        end = std::find_if(first, states.end(), [&](RowState state) { return state != *first; });
        status.*CategoryOf(*first, stage).count += end - first;
        if (IsStale(*first, stage.definition)) status.stale += end - first;
      }
    }
  });
}

class StaleRowReader final : public arrow::RecordBatchReader {
 public:
  StaleRowReader(Snapshot snapshot, Stage stage, BoundDefinition bound, ScanPlan plan)
      : snapshot_(std::move(snapshot)),
        stage_(std::move(stage)),
        bound_(std::move(bound)),
        plan_(std::move(plan)) {
    arrow::FieldVector fields = plan_.projection.schema()->fields();
    fields.push_back(arrow::field("_status", arrow::utf8(), false));
    schema_ = arrow::schema(std::move(fields));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    std::optional<ScanBatch> next;
    while (!next) {
      if (scan_) ARROW_RETURN_NOT_OK(scan_->Next().Value(&next));
      ARROW_ASSIGN_OR_RAISE(const bool more, next ? true : ScanMore());
      *batch = nullptr;
      if (!more) return Status::OK();
    }
    arrow::StringBuilder names(Pool());
    Status status;
    found_.rows.PositionsOf(next->rows).ForEach([&](int64_t i) {
      status &= names.Append(CategoryOf(found_.states[i], stage_).name);
    });
    ARROW_RETURN_NOT_OK(status);
    arrow::ArrayVector columns = next->values->columns();
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), names.Finish());
    *batch = arrow::RecordBatch::Make(schema_, next->rows.size(), std::move(columns));
    return Status::OK();
  }

 private:
  /// Takes one step towards the next rows. Gives false at the end of the table.
  Result<bool> ScanMore() {
    scan_.reset();
    ARROW_ASSIGN_OR_RAISE(auto found, survey_ ? survey_->Next() : std::nullopt);
    if (!found) return NextFragment();
    found_ = *std::move(found);
    RowSet fine;
    auto state = found_.states.begin();
    found_.rows.ForEach([&](int64_t row) {
      if (!IsStale(*state, stage_.definition) && *state != RowState::kFailed) fine.Add(row);
      ++state;
    });
    plan_.rows = found_.rows.bounds();
    plan_.excluded = std::move(fine);
    scan_.emplace(plan_);
    return true;
  }

  Result<bool> NextFragment() {
    const auto& fragments = snapshot_.manifest().fragments;
    survey_.reset();
    if (next_fragment_ == fragments.size()) return false;
    plan_.fragments = {fragments[next_fragment_++]};
    ARROW_ASSIGN_OR_RAISE(const bool fresh, IsPlainlyFresh(bound_, plan_.fragments[0]));
    const SurveyOptions options{.threads = Cores(), .stop = plan_.stop};
    if (!fresh) survey_.emplace(snapshot_.storage(), plan_.fragments[0], bound_, options);
    return true;
  }

  const Snapshot snapshot_;
  const Stage stage_;
  const BoundDefinition bound_;
  ScanPlan plan_;
  std::shared_ptr<arrow::Schema> schema_;
  size_t next_fragment_ = 0;
  std::optional<Survey> survey_;
  SurveyedRows found_;
  std::optional<Scan> scan_;
};

}  // namespace

Result<BoundDefinition> BindForJudging(const Snapshot& snapshot, std::span<const Stage> stages,
                                       size_t place) {
  const Definition& definition = stages[place].definition;
  for (const std::string& input : stages[place].inputs) {
    if (file::FindByName(snapshot.schema().fields, input) || !FindStage(stages, input).ok())
      continue;
    return BoundDefinition{.definition = definition};
  }
  ARROW_ASSIGN_OR_RAISE(BoundDefinition bound,
                        In(BoundDefinition::Make(definition, snapshot.schema()),
                           "computed column '", definition.name(), "'"));
  ARROW_RETURN_NOT_OK(bound.CarrySeals(snapshot));
  return bound;
}

Result<std::vector<ColumnStatus>> CountFreshness(const Snapshot& snapshot,
                                                 std::span<const ComputedColumns> computed,
                                                 const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto stages, ArrangeStages(snapshot.manifest(), computed));
  std::vector<ColumnStatus> all;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Definition& definition = stages[i].definition;
    ColumnStatus& status = all.emplace_back(ColumnStatus{
        definition.columns, stages[i].inputs,
        definition.is_sql() ? SpellSql(definition.columns, definition.sql) : definition.transform,
        definition.version});
    ARROW_ASSIGN_OR_RAISE(const BoundDefinition bound, BindForJudging(snapshot, stages, i));
    ARROW_RETURN_NOT_OK(In(CountStage(snapshot, stages[i], bound, stop, status),
                           "computed column '", definition.name(), "'"));
  }
  return all;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ScanStaleRows(
    const Snapshot& snapshot, std::span<const ComputedColumns> computed, const std::string& column,
    const Columns& columns, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto stages, ArrangeStages(snapshot.manifest(), computed));
  ARROW_ASSIGN_OR_RAISE(const size_t place, FindStage(stages, column));
  ARROW_ASSIGN_OR_RAISE(BoundDefinition bound, BindForJudging(snapshot, stages, place));
  ScanPlan plan{.storage = snapshot.storage(), .stop = stop};
  ARROW_ASSIGN_OR_RAISE(plan.projection, Projection::Of(snapshot.schema(), {.columns = columns}));
  return std::make_shared<StaleRowReader>(snapshot, stages[place], std::move(bound),
                                          std::move(plan));
}

}  // namespace pennon::table
