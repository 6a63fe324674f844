#include "job/ops/compact.h"

#include <algorithm>

#include "base/log.h"
#include "base/task.h"
#include "table/commit/row_changes.h"
#include "table/maintain/compaction_plan.h"
#include "table/maintain/rewrite_rows.h"

namespace pennon::job {
namespace {

constexpr uint32_t kGroupFragments = 1;

Result<Output> RewriteGroup(int64_t number, const table::FragmentGroup& group,
                            TaskContext& context) {
  const Spec& spec = context.spec;
  const table::RewriteSizes sizes{spec.fragment_rows, spec.fragment_bytes,
                                  spec.inline_lineage_bytes.value_or(INT64_MAX)};
  Output output;
  ARROW_ASSIGN_OR_RAISE(output.fragments[number],
                        table::RewriteRows(context.ForTable(), group, sizes, context.files));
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
    ARROW_ASSIGN_OR_RAISE(const auto rules,
                          table::IndexRules::Of(state.head, options_.compact_indexed));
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
      metrics_.fragments_added += std::ssize(made);
      metrics_.files_added = std::ssize(proposal.files);
      for (const table::FragmentEntry& entry : group) {
        ARROW_ASSIGN_OR_RAISE(const table::Fragment old, entry.Parse());
        metrics_.files_removed +=
            std::ssize(old.files) + (old.deletions && !old.deletions->inline_bitmap ? 1 : 0);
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
  ARROW_ASSIGN_OR_RAISE(const auto settings,
                        table::CompactionSettings::Of(snapshot.manifest(), options));
  ARROW_ASSIGN_OR_RAISE(auto planned, table::PlanCompaction(snapshot, settings, options.stop));
  for (const auto& [index, fragments] : planned.held_back_by) {
    Log(LogLevel::kInfo, "the index '", index, "' keeps ", fragments,
        " fragments from being compacted");
  }
  if (planned.groups.empty()) return Compacted{snapshot, {.held_back_by = planned.held_back_by}};
  const auto plan = [&](const table::Snapshot& start) {
    return Spec{.file_version = start.manifest().file_version,
                .targets = start.schema().fields,
                .fragment_rows = settings.target_rows,
                .fragment_bytes = settings.most_bytes,
                .inline_lineage_bytes = settings.most_inline_lineage_bytes};
  };
  const JobRequest request{.operation = "compact_files", .shared = executor != nullptr};
  ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(snapshot, request, plan));
  Coordinator coordinator(std::move(job), {.work = Work::kCompact,
                                           .run = {.executor = executor, .stop = options.stop}});
  CompactOperation operation(coordinator.job().spec, options, std::move(planned.groups));
  ARROW_ASSIGN_OR_RAISE(Outcome outcome, coordinator.Run(operation));
  CompactionMetrics metrics = operation.metrics();
  metrics.held_back_by = std::move(planned.held_back_by);
  return Compacted{std::move(outcome.snapshot), std::move(metrics)};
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
