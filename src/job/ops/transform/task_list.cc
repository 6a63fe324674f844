#include "job/ops/transform/task_list.h"

namespace pennon::job {
namespace {

constexpr uint32_t kGroupTasks = 1;

std::string_view PurposeOf(FragmentTask::Mode mode) {
  constexpr auto kPurposes = std::to_array<std::string_view>(
      {"compute values", "learn the types of the new columns", "probe the filter",
       "join the pieces of fragments", "save the values that are still right", "count rows"});
  return kPurposes[static_cast<size_t>(mode)];
}

}  // namespace

Step TaskList::Assign(FragmentTask::Mode mode, std::vector<FragmentTask> tasks) {
  // A probe may take less time than sending it does, so several go together.
  constexpr int64_t kProbedRows = 4 << 20;
  constexpr int64_t kLeastCharge = kProbedRows / 64;
  groups_.clear();
  untaken_ = 0;
  int64_t room = 0;
  for (FragmentTask& task : tasks) {
    if (room <= 0) {
      groups_.emplace_back();
      room = mode == FragmentTask::Mode::kProbe ? kProbedRows : 0;
    }
    room -= std::max(task.rows.size(), kLeastCharge);
    task.mode = mode;
    groups_.back().push_back(std::move(task));
  }
  return {.tasks = std::ssize(groups_),
          .purpose = PurposeOf(mode),
          .calls_transform = FragmentTask{.mode = mode}.calls_transform(),
          .more_calls_follow = mode == FragmentTask::Mode::kFirstBatch};
}

Result<Output> TaskList::Run(TaskRunner& runner, TaskContext& context) {
  const auto take = [this]() -> const FragmentTask* {
    const size_t next = untaken_++;
    return next < groups_.size() ? groups_[next].data() : nullptr;
  };
  if (untaken_ < groups_.size()) ARROW_RETURN_NOT_OK(runner.Run(take, context));
  return Output();
}

std::string TaskList::Export(int64_t task) const {
  proto::Writer out;
  for (const FragmentTask& each : groups_[task]) out.Sub(kGroupTasks, each.Serialize());
  return out.Finish();
}

Result<std::vector<FragmentTask>> ParseTaskGroup(std::string_view message) {
  proto::Parser parser;
  std::vector<FragmentTask> tasks;
  for (const proto::Message& task : parser.Parse(message).Subs(kGroupTasks)) {
    ARROW_ASSIGN_OR_RAISE(tasks.emplace_back(), FragmentTask::Parse(task.bytes()));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  return tasks;
}

int64_t CountFragments(std::span<const FragmentTask> tasks) {
  std::set<int64_t> ids;
  for (const FragmentTask& task : tasks) ids.insert(task.fragment.id());
  return std::ssize(ids);
}

Progress ProgressOf(std::span<const FragmentTask> tasks) {
  Progress progress{.fragments_total = CountFragments(tasks)};
  for (const FragmentTask& task : tasks) progress.rows_total += task.size();
  return progress;
}

}  // namespace pennon::job
