// What the operations share that give existing rows new values.
#pragma once

#include "job/operation.h"
#include "table/schema/alter.h"

namespace pennon::job {

/// A conflict unless the columns that the job reads and writes, and the way in which the table is
/// stored, are still as it planned.
Status CheckStillFits(const Spec& spec, std::span<const file::Field> read,
                      const table::History& history);

/// Commits `receipts`, each of which completes one of the head's fragments. The counts leave out
/// the rows that were deleted since. A cast needs `commit_cast`.
Result<Proposal> ProposeColumns(const Spec& spec, const table::JobFolder& job,
                                const table::Snapshot& head, std::span<Receipt* const> receipts,
                                const table::CommitCast& commit_cast = {});

/// The conflict of a job that has used up its rounds, and cannot commit what stands.
Status OutOfRounds(std::string_view reason);

}  // namespace pennon::job
