#include "job/ops/refresh/refresh.h"

#include <arrow/util/string.h>

#include "base/task.h"
#include "job/ops/refresh/preparation.h"
#include "job/ops/refresh/stage.h"
#include "sql/mentions.h"
#include "table/computed/freshness.h"

namespace pennon::job {
namespace {

Status InStage(const Status& status, const table::Stage& stage) {
  return In(status, "computed column '", stage.definition.name(), "'");
}

/// The places of the stages that were asked for, and of those that they need.
Result<std::set<size_t>> SelectStages(std::span<const table::Stage> stages, bool any_given,
                                      const RefreshOptions& options) {
  std::set<size_t> selected;
  for (size_t i = 0; i < stages.size() && !options.columns; ++i) {
    if (stages[i].given != nullptr || !any_given) selected.insert(i);
  }
  for (const std::string& column : options.columns.value_or(std::vector<std::string>())) {
    ARROW_ASSIGN_OR_RAISE(const size_t place, In(table::FindStage(stages, column), "columns"));
    selected.insert(place);
  }
  for (const size_t place : std::set(selected)) {
    selected.insert(stages[place].ancestors.begin(), stages[place].ancestors.end());
  }
  for (const auto& [argument, columns] :
       {std::pair("force", &options.force), {"keep_values", &options.keep_values}}) {
    for (const std::string& column : *columns) {
      ARROW_ASSIGN_OR_RAISE(const size_t place, In(table::FindStage(stages, column), argument));
      if (selected.contains(place)) continue;
      return Status::Invalid(argument, " names '", column, "', which this call does not refresh");
    }
  }
  return selected;
}

bool HasInputs(const table::Snapshot& head, std::span<const table::Stage> stages, size_t place) {
  return std::ranges::all_of(stages[place].inputs, [&](const std::string& input) {
    return file::FindByName(head.schema().fields, input) || !table::FindStage(stages, input).ok();
  });
}

/// Finds what can be refused before any stage runs. Gives the table as their preparations would
/// leave it.
Result<table::Snapshot> Rehearse(table::Snapshot head, std::span<const table::Stage> stages,
                                 const std::set<size_t>& selected, const RefreshOptions& options) {
  const auto rehearse = [&](size_t place) {
    const table::Stage& stage = stages[place];
    ARROW_RETURN_NOT_OK(CheckWishes(stage, options));
    ARROW_RETURN_NOT_OK(JobOptionsFor(stage, options));
    if (stage.definition.is_sql() && !HasInputs(head, stages, place)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(head, ImaginePrepared(head, stage, WishesFor(stage, options)));
    if (!HasInputs(head, stages, place)) return Status::OK();
    return table::BoundDefinition::Make(stage.definition, head.schema()).status();
  };
  for (const size_t place : selected) ARROW_RETURN_NOT_OK(InStage(rehearse(place), stages[place]));
  ARROW_RETURN_NOT_OK(table::Filter::Bind(options.filter, head.schema()));
  ARROW_RETURN_NOT_OK(sql::CheckFilterIsRepeatable(options.filter));
  return head;
}

/// A row whose input is recomputed counts, although that may come out the same.
Result<std::vector<Refreshed>> CountWork(const table::Snapshot& head,
                                         std::span<const table::Stage> stages,
                                         const std::set<size_t>& selected,
                                         const RefreshOptions& options) {
  const StopCheck stop([&] { return options.progress ? options.progress({}) : Status::OK(); });
  ARROW_ASSIGN_OR_RAISE(const auto filter, table::Filter::Bind(options.filter, head.schema()));
  std::map<size_t, table::BoundDefinition> bound;
  std::map<size_t, JobResult> results;
  for (const size_t place : selected) {
    ARROW_ASSIGN_OR_RAISE(bound[place], table::BindForJudging(head, stages, place));
    results[place] = {.version = head.version(), .dry_run = true};
  }
  const Adopt nothing = [](auto&, auto) { return Status::OK(); };
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    std::map<size_t, RowSet> written;
    for (auto& [place, result] : results) {
      const Wishes wishes = WishesFor(stages[place], options);
      ARROW_ASSIGN_OR_RAISE(const auto seal, bound[place].SealOf(entry));
      Choice choice;
      if (wishes.NeedLookAt(seal)) {
        ARROW_RETURN_NOT_OK(stop.Poll());
        ARROW_ASSIGN_OR_RAISE(choice, Choose(head.storage(), entry, bound[place], wishes, filter,
                                             {}, {.threads = Cores()}, nothing));
      }
      RowSet called = choice.rows;
      for (const size_t ancestor : stages[place].ancestors)
        called = called.Union(written[ancestor]);
      const int64_t allowed = options.limit.value_or(INT64_MAX) - result.rows_computed;
      called = called.Minus(choice.cleared).Slice(0, allowed);
      written[place] = called.Union(choice.cleared);
      result.rows_computed += called.size();
      result.rows_updated += written[place].size() + choice.adopted;
      result.fragments_written += written[place].size() + choice.adopted > 0 ? 1 : 0;
    }
  }
  std::vector<Refreshed> all;
  for (auto& [place, result] : results) all.push_back({stages[place].definition.columns, result});
  return all;
}

}  // namespace

Result<std::vector<Refreshed>> Refresh(table::Snapshot head,
                                       std::span<const ComputedColumns> computed,
                                       const RefreshOptions& options) {
  if (options.limit.value_or(0) < 0) return Status::Invalid("limit cannot be negative");
  if (!(options.commit_seconds >= 0)) return Status::Invalid("commit_seconds cannot be negative");
  ARROW_ASSIGN_OR_RAISE(const auto stages, table::ArrangeStages(head.manifest(), computed));
  if (stages.empty()) return Status::Invalid("the table has no computed column, and none is given");
  ARROW_ASSIGN_OR_RAISE(const auto selected, SelectStages(stages, !computed.empty(), options));
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot prepared, Rehearse(head, stages, selected, options));
  if (options.dry_run) return CountWork(prepared, stages, selected, options);

  std::vector<Refreshed> results;
  std::vector<std::string> uncomputable;
  for (const size_t place : selected) {
    const table::Definition& definition = stages[place].definition;
    if (options.begin_stage) ARROW_RETURN_NOT_OK(options.begin_stage(definition.name()));
    Result<StageOutcome> ran = RunStage(head, computed, definition.name(), options);
    ARROW_RETURN_NOT_OK(InStage(ran.status(), stages[place]));
    if (ran->rows_uncomputable > 0) uncomputable.push_back("'" + definition.name() + "'");
    head = std::move(ran->outcome.snapshot);
    results.push_back({definition.columns, std::move(ran->outcome.result)});
  }
  if (uncomputable.empty()) return results;
  return Status::Invalid(arrow::internal::JoinStrings(uncomputable, ", "),
                         uncomputable.size() == 1 ? " is" : " are",
                         " stale, and a table does not hold the code of a function. Pass the "
                         "definitions to refresh. All that needs no code has been refreshed");
}

}  // namespace pennon::job
