#include "job/staged/alignment.h"

#include <algorithm>

#include "base/random.h"
#include "base/task.h"
#include "io/file_ops.h"
#include "job/committer.h"
#include "job/registry.h"
#include "job/staged/routing.h"
#include "job/stopwatch.h"
#include "job/workers.h"
#include "table/read/fragment_files.h"
#include "table/read/scan.h"

namespace pennon::job {
namespace {

using table::Snapshot;

std::vector<file::Field> KeyColumns(const Spec& spec) {
  std::vector<file::Field> keys = spec.schema.fields;
  std::erase_if(keys, [&](const file::Field& field) {
    return std::ranges::count(spec.read_columns, field.name) == 0;
  });
  return keys;
}

}  // namespace

Alignment::Alignment(Staged::Ptr job, const Snapshot& head)
    : job_(std::move(job)),
      spec_(job_->spec()),
      planned_(head),
      name_(job_->prefix() + "plan-" + RandomUuid().substr(0, 8)),
      meter_(head.storage()),
      packed_{StagedEnvelope(spec_, job_->folder(), name_).Serialize()} {}

Result<std::unique_ptr<Alignment>> Alignment::Plan(Staged::Ptr job,
                                                   std::span<const std::string> parts,
                                                   const TaskPlace& place) {
  const Stopwatch watch;
  const table::JobFolder& folder = job->folder();
  ARROW_ASSIGN_OR_RAISE(const Snapshot head, Snapshot::Open(folder.table(), {}));
  ARROW_ASSIGN_OR_RAISE(auto outcome,
                        job->spec().dry_run ? std::nullopt : FindOutcome(folder, head, true));
  std::unique_ptr<Alignment> plan(new Alignment(std::move(job), head));
  if (outcome) {
    plan->end_ = *std::move(outcome);
  } else if (const Status status = plan->PlanTasks(parts, place); !status.ok()) {
    plan->DeleteFiles();
    return status;
  }
  plan->result_.seconds.total = plan->result_.seconds.plan = watch.Elapsed();
  return plan;
}

Status Alignment::PlanTasks(std::span<const std::string> parts, const TaskPlace& place) {
  ARROW_ASSIGN_OR_RAISE(const Snapshot start, StartOf(job_->folder(), spec_, planned_));
  table::History history(start);
  if (start.version() > job_->folder().record().version)
    ARROW_RETURN_NOT_OK(history.IncludeStart());
  ARROW_RETURN_NOT_OK(CheckStillFits(spec_, KeyColumns(spec_), planned_, history));
  std::vector<Run> runs;
  std::set<std::string> names;
  for (const std::string& message : parts) {
    ARROW_ASSIGN_OR_RAISE(Part part, Part::Parse(message));
    if (part.nonce != job_->folder().record().nonce)
      return Status::Invalid("a part is another job's");
    if (!names.insert(part.name).second) continue;
    result_.rows_unmatched += part.rows;
    std::ranges::move(part.runs, std::back_inserter(runs));
  }
  const auto& fragments = planned_.manifest().fragments;
  if (spec_.join == Join::kKey) {
    const auto run = [&](std::span<const StagedTask> tasks) -> Result<std::vector<TaskResult>> {
      ARROW_ASSIGN_OR_RAISE(const auto messages, Execute(tasks, place));
      std::vector<TaskResult> results;
      for (const std::string& message : messages) {
        ARROW_ASSIGN_OR_RAISE(results.emplace_back(), Unpack(message, result_));
      }
      return results;
    };
    ARROW_ASSIGN_OR_RAISE(Routes routes, RouteKeys(spec_, runs, fragments, run));
    runs = std::move(routes.runs);
    result_.rows_unmatched -= routes.matched;
  } else {
    result_.rows_pending = history.appended_rows() + history.moved_rows();
  }
  std::map<int64_t, std::vector<Excerpt>> routes;
  for (const Run& run : runs) AddSections(run.index, routes, run.values);
  ARROW_RETURN_NOT_OK(CheckFragmentsExist(start, history, routes));
  for (const table::FragmentEntry& entry : fragments) {
    if (!routes.contains(entry.id()) && !spec_.needs_every_fragment()) continue;
    tasks_.push_back({StagedTask::Step::kAlign, {std::move(routes[entry.id()])}, {{}, {entry}}});
    packed_.tasks.push_back(tasks_.back().Serialize());
    progress_.rows_total += entry.physical_rows();
  }
  progress_.fragments_total = std::ssize(tasks_);
  return Status::OK();
}

Status Alignment::CheckFragmentsExist(const Snapshot& start, const table::History& history,
                                      const std::map<int64_t, std::vector<Excerpt>>& routes) const {
  for (const auto& [id, excerpts] : routes) {
    if (planned_.manifest().FindFragment(id) != nullptr) continue;
    const bool before_the_log = start.version() > job_->folder().record().version &&
                                id <= start.manifest().max_fragment_id &&
                                start.manifest().FindFragment(id) == nullptr;
    if (history.MayBeCompacted(id) || before_the_log) {
      return CommitConflict("another writer compacted fragment ", id,
                            ", so the source's addresses no longer say which rows they mean");
    }
    if (start.manifest().FindFragment(id) != nullptr) continue;
    return Status::Invalid("the source has an address in fragment ", id, ", which the table lacks");
  }
  return Status::OK();
}

Result<std::vector<std::string>> Alignment::Execute(std::span<const StagedTask> tasks,
                                                    const TaskPlace& place) {
  std::mutex mutex;
  std::vector<std::string> results;
  const auto accept = [&](std::string_view message) {
    ARROW_ASSIGN_OR_RAISE(const TaskResult result, TaskResult::Parse(message));
    const std::lock_guard lock(mutex);
    results.emplace_back(message);
    if (tasks[0].step != StagedTask::Step::kAlign) return Status::OK();
    progress_.rows_scanned += result.rows_scanned;
    progress_.rows_updated += result.costs.rows_updated;
    ++progress_.fragments_done;
    return Status::OK();
  };
  const auto tick = [&] {
    std::unique_lock lock(mutex);
    const Progress now = progress_;
    lock.unlock();
    return place.tick ? place.tick(now) : Status::OK();
  };
  if (tasks.empty()) return results;
  if (place.executor && !spec_.dry_run) {
    TaskSet set{.job = packed_.job, .accept = accept, .tick = tick};
    for (const StagedTask& task : tasks) set.tasks.push_back(task.Serialize());
    ARROW_RETURN_NOT_OK(place.executor(set));
    if (results.size() != tasks.size()) {
      return Status::Invalid(tasks.size(), " tasks gave ", results.size(), " results");
    }
  } else {
    Workers workers({}, 1);
    const int width =
        std::min(TasksThatFit(spec_), place.concurrency.value_or(std::max(Cores(), 2)));
    const auto run = [&](int64_t i) {
      const auto result = CatchOutOfMemory(
          [&] { return tasks[i].Run(spec_, job_->folder(), name_, workers.stop()); });
      if (!result.ok()) workers.Fail(result.status());
      return result.ok() ? accept(result->Serialize()) : result.status();
    };
    ARROW_RETURN_NOT_OK(workers.Run(
        [&] { return ParallelFor(Threads::kWaiting, std::ssize(tasks), width, run); }, tick));
  }
  ARROW_RETURN_NOT_OK(tick());
  return results;
}

Result<std::vector<std::string>> Alignment::RunTasks(const TaskPlace& place) {
  return Execute(tasks_, place);
}

Result<TaskResult> Alignment::Unpack(std::string_view message, JobResult& total) const {
  ARROW_ASSIGN_OR_RAISE(TaskResult result, TaskResult::Parse(message));
  if (result.items.empty() || result.items[0] != name_)
    return Status::Invalid("a result is another plan's");
  result.items.erase(result.items.begin());
  AddCosts(result.costs, total);
  return result;
}

Result<Outcome> Alignment::Commit(std::span<const std::string> results, const StopCheck& stop,
                                  bool require_full_coverage) {
  if (end_) return *end_;
  JobResult result = meter_.AddTo(result_);
  std::vector<Receipt> receipts;
  std::set<int64_t> done;
  int64_t placed = 0;
  for (const std::string& message : results) {
    ARROW_ASSIGN_OR_RAISE(const TaskResult each, Unpack(message, result));
    if (each.items.size() != 1)
      return Status::Invalid("a result is not that of one of the plan's tasks");
    if (!spec_.dry_run) {
      ARROW_ASSIGN_OR_RAISE(Receipt receipt, Receipt::Parse(each.items[0]));
      if (!done.insert(receipt.fragment_id).second) continue;
      receipts.push_back(std::move(receipt));
    }
    placed += each.costs.rows_updated;
    result.fragments_written += each.costs.rows_updated > 0 ? 1 : 0;
  }
  if (spec_.join != Join::kKey) result.rows_unmatched -= placed;
  for (const StagedTask& task : tasks_) {
    if (spec_.dry_run || done.contains(task.table.fragments[0].id())) continue;
    return Status::Invalid("there is no result for the task of fragment ",
                           task.table.fragments[0].id());
  }
  if (require_full_coverage) {
    ARROW_ASSIGN_OR_RAISE(const int64_t live,
                          table::CountRows({planned_.storage(), planned_.manifest().fragments}));
    if (placed < live) {
      return Status::Invalid("the source covers ", placed, " of the table's ", live,
                             " rows, and require_full_coverage is set");
    }
  }
  Snapshot head = planned_;
  if (spec_.dry_run) {
    result.version = head.version();
    result.dry_run = true;
    result.rows_updated = placed;
    return Outcome{std::move(result), head};
  }
  std::ranges::sort(receipts, {}, &Receipt::fragment_id);
  table::History history(planned_);
  const auto committed =
      Publisher(spec_, job_->folder())
          .TryCommit(
              head, [&](const Snapshot& now) { return Propose(now, history, receipts, result); },
              stop);
  if (committed.ok()) {
    job_->ReleaseLease();
    return *(end_ = Outcome{**committed, head});
  }
  if (KindOf(committed.status()) != ErrorKind::kCommitConflict) return committed.status();
  if (const auto by_another = job_->FindOutcome(); by_another.ok() && *by_another) {
    return *(end_ = **by_another);
  }
  DeleteFiles();
  return *(end_ = committed.status());
}

Result<std::optional<Proposal>> Alignment::Propose(const Snapshot& head, table::History& history,
                                                   std::span<const Receipt> receipts,
                                                   JobResult result) const {
  ARROW_RETURN_NOT_OK(CheckStillFits(spec_, KeyColumns(spec_), head, history));
  if (spec_.join == Join::kKey && history.moved_rows() > 0) {
    return CommitConflict("another writer moved rows since the alignment was planned");
  }
  ARROW_RETURN_NOT_OK(CheckKeysUnchanged(head));
  result.rows_pending += history.appended_rows() + history.moved_rows();
  Proposal proposal{.result = std::move(result)};
  const table::FieldIds overwritten = OverwrittenIds(spec_);
  for (const Receipt& receipt : receipts) {
    if (!receipt.file) continue;
    const table::FragmentEntry* entry = head.manifest().FindFragment(receipt.fragment_id);
    if (entry == nullptr && !history.MayBeCompacted(receipt.fragment_id)) continue;
    if (entry == nullptr) {
      return CommitConflict("another writer compacted fragment ", receipt.fragment_id,
                            " since the alignment was planned");
    }
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry->Parse());
    ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(head.storage(), *entry));
    if (fragment.Signature(overwritten) != receipt.signature ||
        fragment.physical_rows - live < receipt.deleted_rows) {
      return CommitConflict("another writer changed the job's columns in fragment ", fragment.id,
                            " since the alignment was planned");
    }
    proposal.receipts.push_back(&receipt);
  }
  if (spec_.needs_every_fragment() && proposal.receipts.size() < head.manifest().fragments.size()) {
    return CommitConflict("another writer added rows, and the new columns are not all nullable");
  }
  return proposal;
}

Status Alignment::CheckKeysUnchanged(const Snapshot& head) const {
  const table::FieldIds keys = table::IdsOf(KeyColumns(spec_));
  for (const table::FragmentEntry& entry : planned_.manifest().fragments) {
    const table::FragmentEntry* now = head.manifest().FindFragment(entry.id());
    if (keys.empty() || now == nullptr || now->bytes() == entry.bytes()) continue;
    ARROW_ASSIGN_OR_RAISE(const table::Fragment before, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const table::Fragment after, now->Parse());
    if (before.Signature(keys) == after.Signature(keys)) continue;
    return CommitConflict("another writer changed the keys in fragment ", entry.id(),
                          " since the alignment was planned");
  }
  return Status::OK();
}

void Alignment::DeleteFiles() const {
  // Or else the end of the job does it.
  ARROW_UNUSED(io::DeleteTree(job_->folder().home().root() / table::kDataDirectory / name_));
}

}  // namespace pennon::job
