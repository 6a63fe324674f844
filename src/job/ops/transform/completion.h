// A refresh commits while its tasks run, so a task makes its own fragment ready for that.
#pragma once

#include "job/operation.h"
#include "job/ops/transform/fragment_task.h"

namespace pennon::job {

/// The task that joins the pieces which `task` began with and those that it has made, if they cover
/// the fragment and none completes it.
std::optional<FragmentTask> JoinAfter(const FragmentTask& task, std::vector<Receipt> made);

/// If `receipt` gives each row the outputs that its stamp describes already, this writes just the
/// new stamps. Committing that receipt instead leaves the outputs' files, and so their indexes.
Result<std::optional<Receipt>> WithStampsOnly(const Receipt& receipt,
                                              const table::Fragment& fragment,
                                              const table::FieldIds& watched, TaskContext& context);

}  // namespace pennon::job
