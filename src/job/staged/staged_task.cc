#include "job/staged/staged_task.h"

#include "job/fragment_task.h"
#include "job/staged/align.h"
#include "job/staged/match.h"
#include "job/stopwatch.h"

namespace pennon::job {
namespace {

Result<KeySource> ParseSource(const proto::Message& message) {
  KeySource source;
  for (const auto& excerpt : message.Subs(1)) source.excerpts.push_back(Excerpt::Parse(excerpt));
  for (const auto& fragment : message.Subs(2)) {
    ARROW_ASSIGN_OR_RAISE(source.fragments.emplace_back(), ParseEntry(fragment.bytes()));
  }
  return source;
}

std::string SerializeSource(const KeySource& source) {
  proto::Writer out;
  for (const Excerpt& excerpt : source.excerpts) out.Sub(1, excerpt.Serialize());
  for (const table::FragmentEntry& fragment : source.fragments) out.Sub(2, fragment.bytes());
  return out.Finish();
}

}  // namespace

Result<StagedTask> StagedTask::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  StagedTask task{.step = static_cast<Step>(root.Count(1, 4)),
                  .partitions = root.Count(4, UINT32_MAX),
                  .values = Sheet::Parse(root.Sub(5))};
  ARROW_ASSIGN_OR_RAISE(task.source, ParseSource(root.Sub(2)));
  ARROW_ASSIGN_OR_RAISE(task.table, ParseSource(root.Sub(3)));
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  if (task.step == Step::kAlign && task.table.fragments.empty())
    return Corrupt("a task is cut short");
  return task;
}

std::string StagedTask::Serialize() const {
  proto::Writer out;
  out.Int(1, step).Text(2, SerializeSource(source)).Text(3, SerializeSource(table));
  return out.Int(4, partitions).Text(5, values.Serialize()).Finish();
}

Result<TaskResult> StagedTask::Run(const Spec& spec, const table::JobFolder& folder,
                                   const std::string& plan, const StopCheck& stop) const {
  const Stopwatch watch;
  Stage stage(spec, folder, plan + "/", stop);
  TaskResult result{{plan}};
  if (step == Step::kAlign) {
    ARROW_ASSIGN_OR_RAISE(const Receipt receipt, Align(stage, table.fragments[0], source.excerpts));
    result.items.push_back(receipt.Serialize());
    result.rows_scanned = table.fragments[0].physical_rows();
    result.costs.rows_updated = receipt.rows_updated;
  } else if (step == Step::kRoute) {
    ARROW_ASSIGN_OR_RAISE(const Routed routed, RouteRun(stage, values, source.excerpts));
    for (const job::Run& run : routed.runs) result.items.push_back(run.Serialize());
    result.costs.rows_updated = routed.matched;
  } else {
    ARROW_ASSIGN_OR_RAISE(
        const auto sheets,
        step == Step::kMatch
            ? MatchKeys(stage, source, table)
            : SpillKeys(stage, table.fragments.empty() ? source : table, partitions));
    for (const Sheet& sheet : sheets) result.items.push_back(sheet.Serialize());
  }
  stage.files().Release();
  (step == Step::kAlign ? result.costs.seconds.write : result.costs.seconds.plan) = watch.Elapsed();
  return result;
}

Envelope StagedEnvelope(const Spec& spec, const table::JobFolder& folder, const std::string& plan) {
  return Envelope::For(Envelope::Work::kStaged, folder,
                       proto::Writer().Sub(1, spec.Serialize()).Text(2, plan).Finish());
}

Result<std::pair<Spec, std::string>> ParseStagedBody(const Envelope& job) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(job.body);
  if (job.work != Envelope::Work::kStaged)
    return Status::Invalid("these bytes are not a staged job");
  ARROW_ASSIGN_OR_RAISE(Spec spec, Spec::Parse(root.Text(1)));
  std::string plan(root.Text(2));
  ARROW_RETURN_NOT_OK(parser.Check("a job"));
  return std::pair(std::move(spec), std::move(plan));
}

Result<TaskResult> RunStagedTask(const Envelope& job, std::string_view task, const Access& access,
                                 const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto body, ParseStagedBody(job));
  const auto& [spec, plan] = body;
  ARROW_ASSIGN_OR_RAISE(const auto folder, job.Open(access, spec.memory_limit / 8));
  ARROW_ASSIGN_OR_RAISE(const StagedTask parsed, StagedTask::Parse(task));
  const Meter meter(folder.table());
  Result<TaskResult> result = parsed.Run(spec, folder, plan, stop);
  if (io::IsNotFound(result.status())) ARROW_RETURN_NOT_OK(folder.Recheck());
  if (result.ok()) result->costs = meter.AddTo(result->costs);
  return result;
}

}  // namespace pennon::job
