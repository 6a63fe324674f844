// What the operations share that give existing rows new values.
#pragma once

#include "job/operation.h"
#include "table/schema/alter.h"

namespace pennon::job {

/// Sets the targets of a job that adds `given`, as columns or as fields of structs. `declared` is
/// as for `table::NewFields`.
Status PlanNewColumns(const table::Manifest& table, const arrow::Schema& given, bool declared,
                      Spec& spec);

/// A conflict unless the columns that the job reads and writes, and the way in which the table is
/// stored, are still as it planned.
Status CheckStillFits(const Spec& spec, std::span<const file::Field> read,
                      const table::History& history);

/// How some operations add to the commit of their columns.
struct CommitHooks {
  /// A cast needs it.
  table::CommitCast cast;
  /// For an update: changes more than the receipts do.
  std::function<Status(const table::Snapshot& head, table::Update& update)> amend;
};

/// Commits `receipts`, each of which completes one of the head's fragments. The counts leave out
/// the rows that were deleted since.
Result<Proposal> ProposeColumns(const Spec& spec, const table::JobFolder& job,
                                const JobState& state, std::span<Receipt* const> receipts,
                                const CommitHooks& hooks = {});

/// The conflict of a job that has used up its rounds, and cannot commit what stands.
Status OutOfRounds(std::string_view reason);

}  // namespace pennon::job
