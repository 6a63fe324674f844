#include "job/ops/merge/merge_task.h"

#include "base/stopwatch.h"
#include "job/ops/merge/align.h"
#include "job/ops/merge/match.h"
#include "job/stale_files.h"
#include "job/task_messages.h"

namespace pennon::job {
namespace {

enum MergeTaskField : uint8_t {
  kMergeMode = 1,
  kMergeSource = 2,
  kMergeTable = 3,
  kMergePartitions = 4,
  kMergeValues = 5,
  kMergeEdits = 6,
};

enum KeySourceField : uint8_t { kKeyRanges = 1, kKeyFragments = 2 };
enum DetailsField : uint8_t { kDetailsSpills = 1, kDetailsRuns = 2, kDetailsMatched = 3 };

Result<KeySource> ParseSource(const proto::Message& message) {
  KeySource source;
  for (const auto& range : message.Subs(kKeyRanges))
    source.ranges.push_back(SpillRange::Parse(range));
  for (const auto& fragment : message.Subs(kKeyFragments)) {
    ARROW_ASSIGN_OR_RAISE(source.fragments.emplace_back(), ParseEntry(fragment.bytes()));
  }
  return source;
}

std::string SerializeSource(const KeySource& source) {
  proto::Writer out;
  for (const SpillRange& range : source.ranges) out.Sub(kKeyRanges, range.Serialize());
  for (const table::FragmentEntry& entry : source.fragments) out.Sub(kKeyFragments, entry.bytes());
  return out.Finish();
}

Result<Output> Attempt(const MergeTask& task, TaskContext& context, HeldSource* held,
                       int tasks_at_once) {
  using Mode = MergeTask::Mode;
  const auto& [mode, source, table, partitions, values, edits] = task;
  const Stopwatch watch;
  Scratch scratch(context.spec, context.folder, context.run + "/", context.stop, context.files,
                  tasks_at_once);
  Output output;
  MergeDetails details;
  if (mode == Mode::kAlign) {
    const auto& entry = table.fragments[0];
    ARROW_ASSIGN_OR_RAISE(Aligned aligned,
                          held ? held->Align(scratch, context.ForTable(), entry, edits)
                               : Align(scratch, context.ForTable(), entry, edits, source.ranges));
    context.meter.Add(
        {.rows_scanned = entry.physical_rows(), .rows_updated = aligned.receipt.rows_updated});
    output.receipts.push_back(std::move(aligned.receipt));
    details.matched = aligned.matched;
  } else if (held != nullptr) {
    ARROW_RETURN_NOT_OK(held->Match(scratch, table.fragments));
  } else if (mode == Mode::kRoute) {
    ARROW_ASSIGN_OR_RAISE(Routed routed, RouteRun(scratch, values, source.ranges));
    details = {.runs = std::move(routed.runs), .matched = routed.matched};
  } else {
    ARROW_ASSIGN_OR_RAISE(
        details.spills,
        mode == Mode::kMatch
            ? MatchKeys(scratch, source, table)
            : SpillKeys(scratch, table.fragments.empty() ? source : table, partitions));
  }
  output.details = details.Serialize();
  JobResult costs;
  (mode == Mode::kAlign ? costs.seconds.write : costs.seconds.plan) = watch.Elapsed();
  context.meter.AddCosts(costs);
  return output;
}

}  // namespace

Result<MergeDetails> MergeDetails::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  MergeDetails details{.matched = root.Count(kDetailsMatched)};
  for (const auto& spill : root.Subs(kDetailsSpills))
    details.spills.push_back(SpillFile::Parse(spill));
  for (const auto& run : root.Subs(kDetailsRuns)) details.runs.push_back(Run::Parse(run));
  ARROW_RETURN_NOT_OK(parser.Check("a task's result"));
  return details;
}

std::string MergeDetails::Serialize() const {
  proto::Writer out;
  for (const SpillFile& spill : spills) out.Sub(kDetailsSpills, spill.Serialize());
  for (const Run& run : runs) out.Sub(kDetailsRuns, run.Serialize());
  return out.Int(kDetailsMatched, matched).Finish();
}

Result<MergeTask> MergeTask::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  MergeTask task{.mode = static_cast<Mode>(root.Count(kMergeMode, 4)),
                 .partitions = root.Count(kMergePartitions, UINT32_MAX),
                 .values = SpillFile::Parse(root.Sub(kMergeValues))};
  ARROW_ASSIGN_OR_RAISE(task.source, ParseSource(root.Sub(kMergeSource)));
  ARROW_ASSIGN_OR_RAISE(task.table, ParseSource(root.Sub(kMergeTable)));
  ARROW_ASSIGN_OR_RAISE(task.edits, ParseEdits(root.Text(kMergeEdits)));
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  if (task.mode == Mode::kAlign && task.table.fragments.empty())
    return Corrupt("a task is cut short");
  return task;
}

std::string MergeTask::Serialize() const {
  proto::Writer out;
  out.Int(kMergeMode, mode).Text(kMergeSource, SerializeSource(source));
  out.Text(kMergeTable, SerializeSource(table)).Int(kMergePartitions, partitions);
  return out.Sub(kMergeValues, values.Serialize())
      .Text(kMergeEdits, SerializeEdits(edits))
      .Finish();
}

Result<Output> MergeTask::Execute(TaskContext& context, HeldSource* held, int tasks_at_once) const {
  return UnlessStale(Attempt(*this, context, held, tasks_at_once), table.fragments, context);
}

Result<Output> RunMergeTask(std::string_view task, TaskContext& context) {
  ARROW_ASSIGN_OR_RAISE(const MergeTask parsed, MergeTask::Parse(task));
  return parsed.Execute(context);
}

}  // namespace pennon::job
