#pragma once

#include "job/envelope.h"
#include "job/staged/keys.h"

namespace pennon::job {

/// A share of an alignment. Running it twice is safe, since each attempt has its own files.
struct StagedTask {
  enum class Step : uint8_t {
    /// Gives the sheets of `SpillKeys`, for `source` or for `table`.
    kSpill,
    /// Gives the sheets of `MatchKeys`.
    kMatch,
    /// Gives the runs of `RouteRun`, for `values` and the matches in `source`.
    kRoute,
    /// Gives the receipt of `Align`, for the fragment in `table` and the routes in `source`.
    kAlign,
  };

  Step step = Step::kAlign;
  KeySource source;
  KeySource table;
  int64_t partitions = 0;
  Sheet values;

  static Result<StagedTask> Parse(std::string_view message);
  std::string Serialize() const;

  /// Its files go into the folder of the plan named `plan`. The first item of the result is that
  /// name, and the rows that it updates are those of the source that it has placed.
  Result<TaskResult> Run(const Spec& spec, const table::JobFolder& folder, const std::string& plan,
                         const StopCheck& stop) const;
};

/// What the tasks of a plan share; or with its prefix for a plan, the job itself.
Envelope StagedEnvelope(const Spec& spec, const table::JobFolder& folder, const std::string& plan);
/// The spec and the plan's name.
Result<std::pair<Spec, std::string>> ParseStagedBody(const Envelope& job);

Result<TaskResult> RunStagedTask(const Envelope& job, std::string_view task, const Access& access,
                                 const StopCheck& stop);

}  // namespace pennon::job
