// The records in a job's folder. Each is written in one step, and all but two are protobuf
// messages.
//
//     start                                         the manifest of the version that it began on
//     targets                                       the new columns, if a first batch gave them
//     receipts/{fragment}/{begin}-{end}-{uuid}      a `Receipt`; with `.open` if it leaves rows
//     open parts/{rows}-{uuid}                           a staged job's `Part` attempts/{run} a
//     `CommitIntent` failed                                        empty; a driver has given up
//     data/                                         scratch files, parts, and sheltered data files
#pragma once

#include "io/uncommitted_files.h"
#include "job/output/receipt.h"
#include "job/state/job_record.h"
#include "table/commit/history.h"

namespace pennon::job {

Result<JobDefinition> DefinitionOf(const table::JobFolder& job);

/// Writes a record, to which `files` pass once it is durable. After a failure they are still
/// `files`' own, unless the record may exist.
Status WriteRecord(const table::JobFolder& job, std::string_view name, std::string_view content,
                   io::UncommittedFiles& files);
/// All the records below a directory, by their paths from it.
Result<std::map<std::string, std::string>> ReadRecords(const table::JobFolder& job,
                                                       std::string_view directory);

/// On a disk, where that is free, it also shelters the receipt's file.
Status RecordReceipt(const table::JobFolder& job, const Receipt& receipt,
                     io::UncommittedFiles& files);
/// All of them or one fragment's, but for those whose files are lost.
Result<std::vector<Receipt>> ReadReceipts(const table::JobFolder& job,
                                          std::optional<int64_t> fragment_id = {});

/// Records the new columns, unless others are recorded already. Gives those that count.
Result<std::vector<file::Field>> AgreeOnTargets(const table::JobFolder& job,
                                                std::vector<file::Field> proposed);
/// Empty if there are none.
Result<std::vector<file::Field>> ReadTargets(const table::JobFolder& job);

/// Keeps the job's first version beyond the reach of a cleanup.
Status RecordStart(const table::JobFolder& job, const table::Snapshot& start);
/// The history from the version that the job began on. If that is gone and was not recorded, it is
/// from the oldest version after it, which must still have the columns of `spec`.
Result<table::History> HistoryFromStart(const table::JobFolder& job, const Spec& spec,
                                        const table::Snapshot& any, table::FieldIds watched);

/// A failure never removes the record of a job with an id, since another driver may be committing
/// it. It only notes that this one has given up.
void NoteFailure(const table::JobFolder& job);

}  // namespace pennon::job
