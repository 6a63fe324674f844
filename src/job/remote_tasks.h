// A transform job's tasks, in other processes.
#pragma once

#include "job/envelope.h"
#include "job/fragment_task.h"
#include "job/spec.h"

namespace pennon::job {

/// Without its two functions. `tasks` are all of one step.
TaskSet Pack(const Spec& spec, const table::JobFolder& folder, std::span<const FragmentTask> tasks);

/// The items of the result are receipts.
Result<TaskResult> RunTransformTask(const Envelope& job, std::string_view task,
                                    const Access& access, const PerWorker& transform,
                                    const StopCheck& stop);

}  // namespace pennon::job
