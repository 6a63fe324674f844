// The records in a job's folder. Each is a protobuf message that is written once, in one step.
//
//     targets                                       the new columns, if a first batch gave them
//     receipts/{fragment}/{begin}-{end}-{uuid}      a `Receipt` for those rows
//     parts/{rows}-{uuid}                           a staged job's `Part`
//     attempts/{name}                               see `Attempt`
//     failed                                        empty; a driver has given up
//     data/                                         the files that they name
#pragma once

#include "io/uncommitted_files.h"
#include "job/receipt.h"
#include "job/spec.h"
#include "table/job_folder.h"

namespace pennon::job {

/// What a call asked for, by the names of its arguments.
using Identity = file::Metadata;

/// The body of a job's record.
struct Charter {
  /// Such as `update_columns`.
  std::string operation;
  Identity identity;
  Spec spec;

  static Result<Charter> Of(const table::JobFolder& folder);
  std::string Serialize() const;

  /// Refuses, saying what differs, unless `asked` is the same call.
  Status CheckSame(const Charter& asked, const std::string& job_id) const;
};

/// Writes a record, to which `files` pass once it is durable. After a failure they are still
/// `files`' own, unless the record may exist.
Status Record(const table::JobFolder& folder, std::string_view name, std::string_view content,
              io::UncommittedFiles& files);
Status RecordReceipt(const table::JobFolder& folder, const Spec& spec, Receipt receipt,
                     io::UncommittedFiles& files);

/// The content of all the records below a directory.
Result<std::vector<std::string>> ReadRecords(const table::JobFolder& folder,
                                             std::string_view directory);
/// All of them or one fragment's, but for those whose files are not all there.
Result<std::vector<Receipt>> ReadReceipts(const table::JobFolder& folder,
                                          std::optional<int64_t> fragment_id = {});

/// Records the new columns, unless others are recorded already. Gives those that count.
Result<std::vector<file::Field>> AgreeOnTargets(const table::JobFolder& folder,
                                                std::vector<file::Field> proposed);
/// Empty if there are none.
Result<std::vector<file::Field>> ReadTargets(const table::JobFolder& folder);

}  // namespace pennon::job
