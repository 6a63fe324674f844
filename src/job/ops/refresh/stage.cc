#include "job/ops/refresh/stage.h"

#include <arrow/util/string.h>

#include "file/formats.h"
#include "file/row_hashes.h"
#include "job/ops/refresh/operation.h"
#include "job/ops/refresh/preparation.h"
#include "job/ops/transform/error_keys.h"
#include "job/ops/transform/transform.h"
#include "job/state/checkpoint.h"
#include "job/state/ending.h"
#include "job/state/registry.h"
#include "table/computed/freshness.h"

namespace pennon::job {
namespace {

constexpr std::string_view kForcedSuffix = "-forced";

/// What the ids of all the jobs that refresh this column begin with.
std::string JobPrefix(const std::string& column) {
  constexpr size_t kMostLetters = 40;
  std::string letters = column.substr(0, kMostLetters);
  std::ranges::replace_if(letters, [](uint8_t c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  return "refresh-" + letters + "-" + file::SpellHash(file::HashOf(column)).substr(0, 4);
}

/// The same call gets the same id, and so finds its checkpoint. SQL needs none.
std::string JobIdFor(const table::Stage& stage, const RefreshOptions& options) {
  const table::Definition& definition = stage.definition;
  if (definition.is_sql()) return "";
  const Wishes wishes = WishesFor(stage, options);
  const std::string call = arrow::internal::JoinToString(
      definition.id, " ", definition.code, " ", wishes.keep_values, wishes.retry_failed, " ",
      options.limit.value_or(-1), " ", wishes.filter);
  return JobPrefix(definition.name()) + file::SpellHash(file::HashOf(call)).substr(0, 12) +
         std::string(wishes.force ? kForcedSuffix : "");
}

Transform TransformOf(const table::Stage& stage) {
  const table::Definition& definition = stage.definition;
  if (!definition.is_sql()) {
    const BatchFunction absent = [](auto&) {
      return Status::Invalid("the function was not given");
    };
    return stage.given ? stage.given->transform : absent;
  }
  SqlColumns columns;
  for (size_t i = 0; i < definition.sql.size(); ++i) {
    columns.emplace_back(definition.columns[i], definition.sql[i]);
  }
  return columns;
}

Result<table::Snapshot> Prepare(table::Snapshot head, const table::Stage& stage,
                                const Wishes& wishes) {
  const auto derive = [&](const table::Snapshot& now) {
    return NextPreparation(now, stage, wishes);
  };
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto change, derive(head));
    if (!change) return head;
    io::UncommittedFiles none;
    ARROW_ASSIGN_OR_RAISE(head, table::Commit(head, derive, none));
  }
}

void AddAttempt(const JobResult& attempt, JobResult& sum) {
  for (const auto count :
       {&JobResult::rows_computed, &JobResult::rows_updated, &JobResult::rows_moved,
        &JobResult::fragments_written, &JobResult::retries, &JobResult::bytes_read,
        &JobResult::bytes_written}) {
    sum.*count += attempt.*count;
  }
}

/// One attempt at a stage whose preparations are committed.
class StageRun {
 public:
  StageRun(table::Snapshot head, std::vector<table::Stage> stages, size_t place,
           const RefreshOptions& options)
      : head_(std::move(head)),
        stages_(std::move(stages)),
        place_(place),
        stage_(stages_[place]),
        options_(options),
        wishes_(WishesFor(stage_, options)),
        transform_(TransformOf(stage_)) {}

  Result<StageOutcome> Run() {
    ARROW_ASSIGN_OR_RAISE(job_options_, JobOptionsFor(stage_, options_));
    ARROW_ASSIGN_OR_RAISE(auto bound, table::BindForJudging(head_, stages_, place_));
    DefinitionKeeper& keeper = keeper_.emplace(std::move(bound), stage_.recorded);
    ARROW_ASSIGN_OR_RAISE(const bool has_work, HasWork(keeper));
    if (!has_work) return Pass();
    ARROW_ASSIGN_OR_RAISE(Job job, Open(keeper.bound()));
    folder_ = job.folder;
    ARROW_ASSIGN_OR_RAISE(StageOutcome outcome, RunJob(std::move(job), keeper));
    if (wishes_.filter.empty() && !options_.limit && stage_.given && folder_->named()) {
      ARROW_UNUSED(AbortOtherJobs());  // Or else the next refresh does it.
    }
    return outcome;
  }

  /// Gives the version to begin anew on, if that is worth it after this failure.
  Result<table::Snapshot> GiveWay(const Status& failure) const {
    if (failure.IsCancelled() || !folder_) return failure;
    // Another driver of the same job may have finished it, and removed the files and folders that
    // this one used.
    const bool ended = folder_->named() && failure.IsIOError() && !folder_->Recheck().ok();
    if (!ended && KindOf(failure) != ErrorKind::kCommitConflict) return failure;
    ARROW_ASSIGN_OR_RAISE(table::Snapshot head, head_.Latest());
    const Status still_wanted = keeper_->Follow(head);
    // Another driver may be using the checkpoint, so it goes only if the job cannot even begin.
    if (folder_->named() && (!began_ || !still_wanted.ok())) ARROW_UNUSED(Abort(*folder_));
    ARROW_RETURN_NOT_OK(still_wanted);  // Beginning anew would undo the other definition.
    return head;
  }

  /// After a failure: what it had done by then.
  const JobResult& done() const { return done_; }

 private:
  Result<bool> HasWork(const DefinitionKeeper& keeper) const {
    for (const table::FragmentEntry& entry : head_.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(const auto seal, keeper.bound().SealOf(entry));
      if (wishes_.NeedLookAt(seal)) return true;
    }
    return keeper.IsAhead();
  }

  Result<StageOutcome> Pass() const {
    StageOutcome nothing{{{.version = head_.version()}, head_}};
    ARROW_ASSIGN_OR_RAISE(nothing.outcome.result.error_keys, ReadErrorKeys(head_, {}));
    if (job_options_.job_id.empty()) return nothing;
    // A driver may have been killed just after its last commit.
    const auto left = table::JobFolder::Find(head_.storage(), job_options_.job_id);
    if (left.ok() && *left) ARROW_UNUSED(Abort(**left));
    return nothing;
  }

  Result<Spec> PlanSpec(const table::BoundDefinition& bound) const {
    ARROW_RETURN_NOT_OK(head_.CheckWritable());
    const Kind kind = bound.is_stored() ? Kind::kUpdate : Kind::kAdd;
    ARROW_ASSIGN_OR_RAISE(Spec spec, PlanInputs(head_, {kind, transform_}, job_options_));
    spec.definition = stage_.definition.Serialize();
    spec.targets = bound.targets();
    spec.infers_targets = spec.targets.empty();
    spec.deduplicate = stage_.given && stage_.given->deduplicate;
    if (kind == Kind::kAdd) return spec;
    ARROW_RETURN_NOT_OK(file::CheckStorable(spec.targets, spec.file_version));
    ARROW_RETURN_NOT_OK(table::CheckIndicesAllowRewrite(head_.manifest(), spec.overwritten_ids()));
    ARROW_RETURN_NOT_OK(SetUpdateMode(options_.write_mode, head_.schema(), spec));
    return spec;
  }

  /// It plans anew even if it resumes a job, since only the receipts of that matter.
  Result<Job> Open(const table::BoundDefinition& bound) const {
    ARROW_ASSIGN_OR_RAISE(Spec spec, PlanSpec(bound));
    const JobRequest request{.operation = "refresh",
                             .id = job_options_.job_id,
                             .shared = job_options_.executor || job_options_.rows_per_task};
    while (true) {
      ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(head_, request, [&](auto&) { return spec; }));
      job.spec = spec;
      if (!job.folder.named() || spec.targets.empty()) return job;
      ARROW_ASSIGN_OR_RAISE(const auto recorded, AgreeOnTargets(job.folder, spec.targets));
      if (std::ranges::equal(recorded, spec.targets, {}, table::SpellType, table::SpellType)) {
        return job;
      }
      ARROW_RETURN_NOT_OK(Abort(job.folder));  // Its values are of other types.
    }
  }

  Result<std::vector<table::BoundDefinition>> BindAncestors() const {
    std::vector<table::BoundDefinition> ancestors;
    for (const size_t place : stage_.ancestors) {
      ARROW_ASSIGN_OR_RAISE(ancestors.emplace_back(), table::BindForJudging(head_, stages_, place));
    }
    return ancestors;
  }

  Result<StageOutcome> RunJob(Job job, DefinitionKeeper& keeper) {
    constexpr double kShortestPeriod = 0.02;
    constexpr double kLongestPeriod = 1e9;
    const table::Definition& definition = stage_.definition;
    const int threads = ThreadsFor(job);
    RefreshOperation::Settings settings{
        .wishes = wishes_,
        .limit = options_.limit.value_or(INT64_MAX),
        .can_compute = stage_.given || definition.is_sql(),
        .update_mode = options_.write_mode,
        .note = {.operation = "refresh",
                 .transform = definition.is_sql()
                                  ? table::SpellSql(definition.columns, definition.sql)
                                  : definition.transform,
                 .transform_version = definition.version,
                 .message = options_.commit_message},
        .conflict_retries = job_options_.conflict_retries,
        .elsewhere = job_options_.executor != nullptr,
        .threads = threads};
    ARROW_ASSIGN_OR_RAISE(settings.ancestors, BindAncestors());
    ARROW_ASSIGN_OR_RAISE(BoundSpec bound, BoundSpec::Make(job.spec));
    settings.task_size = TaskSize(job_options_, job, bound);
    Callable callable = bound.CallableFor(transform_, job.spec, threads);
    const double period = std::clamp(options_.commit_seconds, kShortestPeriod, kLongestPeriod);
    Coordinator coordinator(
        std::move(job),
        {.work = Work::kRefresh,
         .run = {.executor = job_options_.executor,
                 .transform = std::move(callable),
                 .threads = threads,
                 .progress = options_.progress},
         .checkpoints = true,
         .adopts_appended_rows = true,
         .commit_period = std::chrono::milliseconds(static_cast<int64_t>(1000 * period))});
    RefreshOperation operation(coordinator.job(), bound, keeper, std::move(settings));
    Result<Outcome> outcome = coordinator.Run(operation);
    began_ = operation.has_begun();
    done_ = coordinator.runner().meter().WithCosts(operation.committed());
    ARROW_RETURN_NOT_OK(outcome);
    return StageOutcome{*std::move(outcome), operation.rows_uncomputable()};
  }

  /// Once all rows are fresh, the checkpoints of trials and of earlier code are of no use.
  Status AbortOtherJobs() const {
    ARROW_ASSIGN_OR_RAISE(const auto jobs,
                          FindJobs(head_.storage(), JobPrefix(stage_.definition.name())));
    for (const table::JobFolder& job : jobs) {
      if (job.id() != folder_->id() && !job.id().ends_with(kForcedSuffix)) {
        ARROW_RETURN_NOT_OK(Abort(job));
      }
    }
    return Status::OK();
  }

  const table::Snapshot head_;
  const std::vector<table::Stage> stages_;
  const size_t place_;
  const table::Stage& stage_;
  const RefreshOptions& options_;
  const Wishes wishes_;
  const Transform transform_;
  JobOptions job_options_;
  std::optional<table::JobFolder> folder_;
  std::optional<DefinitionKeeper> keeper_;
  bool began_ = false;
  JobResult done_;
};

}  // namespace

Result<JobOptions> JobOptionsFor(const table::Stage& stage, const RefreshOptions& options) {
  JobOptions job = stage.given ? stage.given->options : options.for_recorded;
  if (!job.job_id.empty() || !job.transform_version.empty() || job.read_version.index() != 0 ||
      job.dry_run || job.progress || job.write_mode != UpdateMode::kColumns ||
      !job.commit_message.empty() || !job.access.storage_options.empty()) {
    return Status::Invalid("its options can only say how its transform is called");
  }
  if (job.blobs.external_blob_mode == ExternalBlobMode::kIngest) {
    return Status::Invalid(
        "it cannot ingest external blobs; have the transform return their bytes");
  }
  job.job_id = JobIdFor(stage, options);
  job.filter.clear();
  if (!stage.definition.is_sql()) job.read_columns = stage.definition.read_columns;
  ARROW_RETURN_NOT_OK(CheckOptions(TransformOf(stage), job));
  return job;
}

Result<StageOutcome> RunStage(table::Snapshot head, std::span<const ComputedColumns> computed,
                              const std::string& column, const RefreshOptions& options) {
  constexpr int kMostAttempts = 8;
  JobResult earlier;
  for (int attempt = 1;; ++attempt) {
    ARROW_ASSIGN_OR_RAISE(auto stages, table::ArrangeStages(head.manifest(), computed));
    ARROW_ASSIGN_OR_RAISE(size_t place, table::FindStage(stages, column));
    const int64_t version = head.version();
    ARROW_RETURN_NOT_OK(CheckWishes(stages[place], options));
    ARROW_ASSIGN_OR_RAISE(head, Prepare(head, stages[place], WishesFor(stages[place], options)));
    if (head.version() > version) {
      ARROW_ASSIGN_OR_RAISE(stages, table::ArrangeStages(head.manifest(), computed));
      ARROW_ASSIGN_OR_RAISE(place, table::FindStage(stages, column));
    }
    StageRun run(head, std::move(stages), place, options);
    Result<StageOutcome> outcome = run.Run();
    if (outcome.ok()) {
      AddAttempt(earlier, outcome->outcome.result);
      return outcome;
    }
    AddAttempt(run.done(), earlier);
    ARROW_ASSIGN_OR_RAISE(head, run.GiveWay(outcome.status()));
    if (attempt == kMostAttempts) return outcome;
    Log(LogLevel::kInfo, "refreshing '", column, "' anew, since ", outcome.status().message());
  }
}

}  // namespace pennon::job
