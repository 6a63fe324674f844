#include "job/ops/compact.h"

#include <algorithm>

#include "base/task.h"
#include "table/commit/row_changes.h"
#include "table/maintain/compaction_plan.h"
#include "table/maintain/rewrite_rows.h"

namespace pennon::job {
namespace {

constexpr uint32_t kGroupFragments = 1;

Result<Output> RewriteGroup(int64_t number, const table::FragmentGroup& group,
                            TaskContext& context) {
  Output output;
  ARROW_ASSIGN_OR_RAISE(
      output.fragments[number],
      table::RewriteRows(context.ForTable(), group, context.spec.fragment_rows, context.files));
  return output;
}

/// A task for each group of fragments.
class CompactOperation final : public Operation {
 public:
  CompactOperation(const Spec& spec, const CompactionOptions& options,
                   std::vector<table::FragmentGroup> groups)
      : spec_(spec), options_(options), groups_(std::move(groups)) {}

  /// Those of the last proposal.
  const CompactionMetrics& metrics() const { return metrics_; }

  Status Follow(const table::History& history, const StopCheck& /*stop*/) override {
    return history.CheckFields(spec_.targets, true);
  }

  Result<Step> Plan(const JobState& /*state*/) override {
    constexpr int kMostAtOnce = 4;
    if (std::exchange(planned_, true)) return Step();
    return Step{.tasks = std::ssize(groups_),
                .purpose = "rewrite groups of fragments",
                .width = std::min(Cores(), kMostAtOnce)};
  }

  Result<Output> Run(int64_t task, TaskContext& context) override {
    return RewriteGroup(task, groups_[task], context);
  }

  std::string Export(int64_t task) const override {
    proto::Writer out;
    for (const table::FragmentEntry& entry : groups_[task]) out.Sub(kGroupFragments, entry.bytes());
    return out.Finish();
  }

  Result<Proposal> Apply(const JobState& state) override {
    ARROW_ASSIGN_OR_RAISE(const auto rules, table::IndexRules::Of(state.head, options_));
    const auto is_untouched = [&](const table::FragmentEntry& entry) {
      const table::FragmentEntry* now = state.head.manifest().FindFragment(entry.id());
      return now != nullptr && now->bytes() == entry.bytes();
    };
    Proposal proposal;
    std::vector<table::RewriteGroup> standing;
    metrics_ = {};
    for (auto& [number, made] : state.outputs.fragments()) {
      const table::FragmentGroup& group = groups_.at(number);
      if (!std::ranges::all_of(group, is_untouched) || !rules.Allow(group)) continue;
      standing.push_back({group, made});
      std::ranges::copy(FilesOf(made), std::back_inserter(proposal.files));
      metrics_.fragments_removed += std::ssize(group);
      metrics_.files_added = metrics_.fragments_added += std::ssize(made);
      for (const table::FragmentEntry& entry : group) {
        ARROW_ASSIGN_OR_RAISE(const table::Fragment old, entry.Parse());
        metrics_.files_removed += std::ssize(old.files) + (old.deletions ? 1 : 0);
      }
    }
    if (standing.empty()) {
      return CommitConflict("other writers changed the fragments that were being compacted");
    }
    ARROW_ASSIGN_OR_RAISE(proposal.change,
                          table::Rewrite(state.head, standing, metrics_.indices_pruned));
    return proposal;
  }

 private:
  const Spec& spec_;
  const CompactionOptions& options_;
  const std::vector<table::FragmentGroup> groups_;
  bool planned_ = false;
  CompactionMetrics metrics_;
};

}  // namespace

Result<Compacted> Compact(const table::Snapshot& snapshot, const CompactionOptions& options,
                          const Executor& executor) {
  ARROW_RETURN_NOT_OK(snapshot.CheckWritable());
  ARROW_ASSIGN_OR_RAISE(auto groups, table::PlanCompaction(snapshot, options));
  if (groups.empty()) return Compacted{snapshot};
  const auto plan = [&](const table::Snapshot& start) {
    return Spec{.file_version = start.manifest().file_version,
                .targets = start.schema().fields,
                .fragment_rows = options.target_rows_per_fragment};
  };
  const JobRequest request{.operation = "compact_files", .shared = executor != nullptr};
  ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(snapshot, request, plan));
  Coordinator coordinator(std::move(job), {.work = Work::kCompact,
                                           .run = {.executor = executor, .stop = options.stop}});
  CompactOperation operation(coordinator.job().spec, options, std::move(groups));
  ARROW_ASSIGN_OR_RAISE(Outcome outcome, coordinator.Run(operation));
  return Compacted{std::move(outcome.snapshot), operation.metrics()};
}

Result<Output> RunCompactionTask(int64_t number, std::string_view task, TaskContext& context) {
  proto::Parser parser;
  table::FragmentGroup group;
  for (const proto::Message& entry : parser.Parse(task).Subs(kGroupFragments)) {
    ARROW_ASSIGN_OR_RAISE(group.emplace_back(), ParseEntry(entry.bytes()));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  return RewriteGroup(number, group, context);
}

}  // namespace pennon::job
