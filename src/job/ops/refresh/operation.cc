// `RefreshOperation`: planning and running its tasks. `proposing.cc` has its commits.

#include "job/ops/refresh/operation.h"

#include "base/task.h"
#include "job/ops/transform/transform.h"
#include "job/output/column_commit.h"
#include "job/state/checkpoint.h"

namespace pennon::job {
namespace {

enum RefreshTaskField : uint8_t { kRefreshSurvey = 1, kRefreshCompute = 2 };

int SurveysAtOnce(const Spec& spec, const table::Storage& storage, size_t tasks) {
  const int64_t wanted = storage.remote() ? 32 : std::min(Cores(), 16);
  return static_cast<int>(
      std::min({wanted, spec.memory().transform_tasks(), static_cast<int64_t>(tasks)}));
}

}  // namespace

RefreshOperation::RefreshOperation(Job& job, BoundSpec& bound, DefinitionKeeper& keeper,
                                   Settings settings)
    : spec_(job.spec),
      folder_(job.folder),
      bound_(bound),
      keeper_(keeper),
      settings_(std::move(settings)),
      tally_(spec_, settings_.elsewhere),
      allowance_(settings_.limit) {
  Bind();
}

void RefreshOperation::Bind() {
  watched_ids_.assign(bound_.watched.begin(), bound_.watched.end());
  runner_.emplace(
      bound_, TaskRunner::Settings{
                  .threads = settings_.threads, .shares_types = true, .duplicates = duplicates_});
  carry_.emplace(table::IdsOf(bound_.inputs.fields()), bound_.watched);
}

Status RefreshOperation::Follow(const table::History& history, const StopCheck& /*stop*/) {
  if (history.head().version() == followed_version_) return Status::OK();
  ARROW_RETURN_NOT_OK(keeper_.Follow(history.head()));
  ARROW_RETURN_NOT_OK(CheckStillFits(spec_, bound_.read, history));
  followed_version_ = history.head().version();
  return Status::OK();
}

Result<uint64_t> RefreshOperation::StateOf(const table::FragmentEntry& entry) const {
  return entry.HashOfFiles(watched_ids_);
}

Result<RefreshOperation::Work*> RefreshOperation::WorkFor(const table::FragmentEntry& entry) {
  const auto found = work_.find(entry.id());
  if (found == work_.end()) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const uint64_t state, StateOf(entry));
  return found->second.state == state ? &found->second : nullptr;
}

Result<std::vector<table::FragmentEntry>> RefreshOperation::Unplanned(const table::Snapshot& head) {
  std::vector<table::FragmentEntry> unplanned;
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const auto seal, keeper_.bound().SealOf(entry));
    if (!settings_.wishes.NeedLookAt(seal)) continue;
    ARROW_ASSIGN_OR_RAISE(const Work* work, WorkFor(entry));
    if (work == nullptr) unplanned.push_back(entry);
  }
  return unplanned;
}

Status RefreshOperation::BeginRound(const JobState& state) {
  ++rounds_;
  tally_.ForgetFailures();
  for (auto at = work_.begin(); at != work_.end();) {
    const table::FragmentEntry* entry = state.head.manifest().FindFragment(at->first);
    ARROW_ASSIGN_OR_RAISE(const Work* standing, entry != nullptr ? WorkFor(*entry) : nullptr);
    if (standing == nullptr && !at->second.finished) allowance_ += at->second.allotted.value_or(0);
    at = standing != nullptr ? std::next(at) : work_.erase(at);
  }
  ARROW_ASSIGN_OR_RAISE(const auto unplanned, Unplanned(state.head));
  for (const table::FragmentEntry& entry : unplanned) {
    if (state.history.IsAppended(entry.id())) continue;
    ARROW_ASSIGN_OR_RAISE(work_[entry.id()].state, StateOf(entry));
  }
  return Status::OK();
}

Status RefreshOperation::PlanSurvey(const table::FragmentEntry& entry, Work& work,
                                    Tasks& tasks) const {
  const bool limited = settings_.limit < INT64_MAX;
  if (limited && (allowance_ == 0 || tasks.survey.size() == wave_)) return Status::OK();
  SurveyTask task{entry, settings_.wishes};
  for (const table::BoundDefinition& ancestor : settings_.ancestors) {
    ARROW_ASSIGN_OR_RAISE(const auto seal, ancestor.SealOf(entry));
    if (!seal) task.ancestors.push_back(ancestor.definition.Serialize());
  }
  ARROW_ASSIGN_OR_RAISE(const bool has_values, keeper_.bound().HasValuesIn(entry));
  if (has_values || !task.ancestors.empty() || bound_.computed->filter ||
      !settings_.wishes.filter.empty() || entry.has_deletions()) {
    tasks.survey.push_back(std::move(task));
  } else {
    work.choice = {.rows = RowSet({0, entry.physical_rows()})};
  }
  return Status::OK();
}

void RefreshOperation::Allot(Work& work) {
  Choice& choice = *work.choice;
  const RowSet called = choice.rows.Minus(choice.cleared).Slice(0, allowance_);
  allowance_ -= *(work.allotted = called.size());
  const RowSet rows = settings_.can_compute ? called.Union(choice.cleared) : RowSet();
  if (!settings_.can_compute) uncomputable_ += called.size() + choice.cleared.size();
  choice.left += choice.rows.size() - rows.size();
  choice.rows = rows;
}

Status RefreshOperation::PlanComputing(const JobState& state, const table::FragmentEntry& entry,
                                       Work& work, Tasks& tasks) {
  ARROW_ASSIGN_OR_RAISE(const auto standing,
                        state.outputs.Standing(state.head.storage(), entry, bound_.watched));
  const auto completes = [&](const Receipt* each) { return each->Completes(entry); };
  for (const Receipt* each : standing) tally_.NoteValues(*each, work.choice->cleared);
  if (work.choice->rows.empty() || std::ranges::any_of(standing, completes)) return Status::OK();
  const bool most_are_stale = 2 * work.choice->rows.size() > entry.physical_rows();
  ARROW_ASSIGN_OR_RAISE(const int64_t most_rows,
                        settings_.task_size.MostRows(
                            entry, most_are_stale && spec_.update_mode != UpdateMode::kRows));
  // Copying a first batch costs less than writing all other rows as a piece, and then again.
  const bool copies_piece =
      !spec_.targets.empty() && standing.size() == 1 && standing[0]->failures.empty() &&
      standing[0]->rows_updated <= spec_.batch_size && entry.physical_rows() <= most_rows &&
      standing[0]->Answered().size() < entry.physical_rows();
  ARROW_ASSIGN_OR_RAISE(const auto carried,
                        carry_->Offer(state.head.storage(), entry, state.outputs));
  auto remaining =
      RemainingTasks(entry, copies_piece ? std::vector<Receipt*>() : standing, most_rows);
  for (FragmentTask& task : remaining) {
    if (task.mode == FragmentTask::Mode::kJoin) {
      tasks.join.push_back(std::move(task));
      continue;
    }
    task.chosen = work.choice->rows.Within(task.rows);
    task.cleared = work.choice->cleared.Within(task.rows);
    task.outputs_intact = work.choice->outputs_intact && remaining.size() == 1;
    ClipRanges(carried, task.rows, 0, task.carried);
    for (const Receipt* piece : remaining.size() == 1 ? standing : std::vector<Receipt*>()) {
      task.pieces.push_back(*piece);
    }
    tasks.compute.push_back(std::move(task));
  }
  return Status::OK();
}

Result<Step> RefreshOperation::Plan(const JobState& state) {
  const std::lock_guard lock(mutex_);
  if (spec_.targets.empty()) ARROW_RETURN_NOT_OK(ReadTargets(folder_).Value(&spec_.targets));
  if (spec_.kind == Kind::kAdd && !spec_.targets.empty()) return Step();
  const auto reach = bound_.computation ? Carry::Reach::kRepacks : Carry::Reach::kCompactions;
  ARROW_RETURN_NOT_OK(carry_->CatchUp(state.history, state.outputs, reach));
  if (std::exchange(round_is_over_, false)) ARROW_RETURN_NOT_OK(BeginRound(state));

  Tasks tasks;
  for (const table::FragmentEntry& entry : state.head.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(Work * work, WorkFor(entry));
    if (work == nullptr || work->finished) continue;
    if (work->choice && work->choice->adopted > 0) {
      ARROW_ASSIGN_OR_RAISE(const Receipt* stamps,
                            state.outputs.Completing(state.head.storage(), entry, bound_.watched));
      if (stamps != nullptr) continue;
      work->choice.reset();  // A cleanup has removed their file.
    }
    if (!work->choice) ARROW_RETURN_NOT_OK(PlanSurvey(entry, *work, tasks));
    // The limit goes to the first stale rows, so none is given out beyond a pending survey.
    if (!work->choice || !tasks.survey.empty()) continue;
    if (!work->allotted) Allot(*work);
    ARROW_RETURN_NOT_OK(PlanComputing(state, entry, *work, tasks));
  }
  return StepOf(std::move(tasks));
}

Step RefreshOperation::StepOf(Tasks tasks) {
  constexpr size_t kWidestWave = 256;
  using Mode = FragmentTask::Mode;
  surveys_ = std::move(tasks.survey);
  if (!surveys_.empty()) {
    wave_ = std::min(2 * wave_, kWidestWave);
    Step step{.tasks = std::ssize(surveys_),
              .purpose = "find the stale rows",
              .width = SurveysAtOnce(spec_, folder_.table(), surveys_.size())};
    for (const SurveyTask& task : surveys_)
      step.progress.rows_total += task.fragment.physical_rows();
    return step;
  }
  const bool computes = !tasks.compute.empty();
  Progress progress = ProgressOf(tasks.compute);
  if (computes && spec_.targets.empty()) {
    tasks.compute.resize(1);
    progress = {.rows_total = std::min(tasks.compute[0].size(), spec_.batch_size.value_or(1))};
  }
  Step step = !computes               ? tasks_.Assign(Mode::kJoin, std::move(tasks.join))
              : spec_.targets.empty() ? tasks_.Assign(Mode::kFirstBatch, std::move(tasks.compute))
                                      : tasks_.Assign(Mode::kCompute, std::move(tasks.compute));
  step.width = settings_.threads;
  step.progress = progress;
  step.rows_failed = std::max(tally_.rows_failed(), std::ssize(committed_.errors));
  // Rows that have failed before are no evidence against the transform.
  step.transform_works =
      tally_.transform_works() ||
      (settings_.wishes.retry_failed && keeper_.bound().definition.proof() != nullptr);
  return step;
}

Result<Output> RefreshOperation::Run(int64_t task, TaskContext& context) {
  if (surveys_.empty()) return tasks_.Run(*runner_, context);
  return surveys_[task].Run(*bound_.computed, bound_.watched,
                            SurveysAtOnce(spec_, folder_.table(), surveys_.size()), context);
}

std::string RefreshOperation::Export(int64_t task) const {
  proto::Writer out;
  if (surveys_.empty()) return out.Sub(kRefreshCompute, tasks_.Export(task)).Finish();
  return out.Sub(kRefreshSurvey, surveys_[task].Serialize()).Finish();
}

Status RefreshOperation::Accept(int64_t task, const Output& output) {
  const std::lock_guard lock(mutex_);
  for (const Receipt& receipt : output.receipts) {
    if (first_failure_.empty() && !receipt.failures.empty())
      first_failure_ = receipt.failures[0].message;
  }
  if (surveys_.empty()) {
    const auto work =
        output.receipts.empty() ? work_.end() : work_.find(output.receipts[0].fragment_id);
    return tally_.Accept(
        task, output,
        work != work_.end() && work->second.choice ? work->second.choice->cleared : RowSet());
  }
  if (output.found_stale) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(work_[surveys_[task].fragment.id()].choice, Choice::Parse(output.details));
  return Status::OK();
}

Result<Output> RunRefreshTask(std::string_view task, const BoundSpec& bound, TaskContext& context) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(task);
  const std::string_view compute = root.Text(kRefreshCompute);
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  if (!bound.computed) return Corrupt("a refresh lacks its definition");
  if (!compute.empty()) return RunTransformTask(compute, bound, context);
  ARROW_ASSIGN_OR_RAISE(const auto survey, SurveyTask::Parse(root.Text(kRefreshSurvey)));
  return survey.Run(*bound.computed, bound.watched, 1, context);
}

}  // namespace pennon::job
