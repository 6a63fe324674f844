#pragma once

#include "job/committer.h"

namespace pennon::job {

/// Has the committer's tasks run, on this process's threads or by `options.executor`, and commits;
/// again and again while other writers void some of the work. It sets the targets of `spec` if they
/// are unknown.
Result<JobResult> Drive(Spec& spec, const BoundSpec& bound, const Transform& transform,
                        const JobOptions& options, const std::optional<table::JobFolder>& folder,
                        Committer& committer);

}  // namespace pennon::job
