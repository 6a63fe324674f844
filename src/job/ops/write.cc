#include "job/ops/write.h"

#include <algorithm>

#include "base/random.h"
#include "table/job_files.h"
#include "table/write/write_table.h"

namespace pennon::job {
namespace {

/// One task, which waits for the caller to have all the parts written.
class WriteOperation final : public Operation {
 public:
  WriteOperation(const table::TableWrite& write, const WriteElsewhere& write_parts)
      : write_(write), write_parts_(write_parts) {}

  Status Follow(const table::History& /*history*/, const StopCheck& /*stop*/) override {
    return Status::OK();
  }

  Result<Step> Plan(const JobState& /*state*/) override {
    if (std::exchange(planned_, true)) return Step();
    return Step{.tasks = 1, .purpose = "have the rows written", .on_calling_thread = true};
  }

  Result<Output> Run(int64_t /*task*/, TaskContext& context) override {
    const auto header = TaskHeader::For(Work::kWrite, context.spec, context.folder, context.run);
    ARROW_ASSIGN_OR_RAISE(const auto parts, write_parts_(header.Serialize()));
    Output output;
    std::vector<table::Fragment>& all = output.fragments[0];
    for (const std::string& part : parts) {
      ARROW_ASSIGN_OR_RAISE(TaskResult result, TaskResult::Parse(part));
      if (result.run != context.run) return Status::Invalid("a part is another write's");
      std::ranges::move(result.output.fragments[0], std::back_inserter(all));
    }
    return output;
  }

  Result<Proposal> Apply(const JobState& state) override {
    const auto made = state.outputs.fragments().find(0);
    if (made == state.outputs.fragments().end()) {
      return Status::IOError("a new file was removed before its commit");
    }
    Proposal proposal{.files = FilesOf(made->second)};
    for (const table::Fragment& each : made->second)
      proposal.result.rows_updated += each.physical_rows;
    ARROW_ASSIGN_OR_RAISE(proposal.change,
                          write_.ChangeOn(state.head, state.history, made->second));
    return proposal;
  }

 private:
  const table::TableWrite& write_;
  const WriteElsewhere& write_parts_;
  bool planned_ = false;
};

/// Removes the job's files under these bases that it has not committed. No cleanup looks there.
Status SweepBases(const table::JobFolder& job, std::span<const uint32_t> bases,
                  const Result<Outcome>& outcome) {
  if (!outcome.ok() && KindOf(outcome.status()) == ErrorKind::kCommitUnknown) return Status::OK();
  for (const uint32_t base : bases) {
    ARROW_ASSIGN_OR_RAISE(auto files,
                          table::SweepUploadsAndList(job.table(), job.file_prefix(), base));
    if (outcome.ok()) {
      ARROW_ASSIGN_OR_RAISE(const auto committed, table::CommittedFiles(job, outcome->snapshot));
      for (const std::string& name : committed) files.erase(name);
    }
    ARROW_RETURN_NOT_OK(table::DeleteDataFiles(job.table(), files, base));
  }
  return Status::OK();
}

}  // namespace

Result<table::Snapshot> WriteFromParts(const table::Storage& storage, const arrow::Schema& schema,
                                       const WriteElsewhere& write_parts,
                                       const WriteOptions& options) {
  io::UncommittedFiles folders;
  ARROW_ASSIGN_OR_RAISE(const auto write,
                        table::TableWrite::Plan(storage, schema, options, folders));
  const auto plan = [&](const table::Snapshot&) {
    return Spec{.file_version = write.table.file_version,
                .targets = write.settings.fields,
                .blobs = options.blobs,
                .fragment_rows = write.placement.most_rows,
                .fragment_bytes = write.placement.most_bytes,
                .target_bases = write.placement.bases};
  };
  ARROW_ASSIGN_OR_RAISE(Job job,
                        OpenJob(write.start, {.operation = "write", .shared = true}, plan));
  // A new table's bases are in no version yet.
  job.folder = table::JobFolder(write.settings.storage, job.folder.id(), job.folder.record());
  Coordinator coordinator(std::move(job),
                          {.run = {.stop = options.stop}, .follows_writers = write.append});
  WriteOperation operation(write, write_parts);
  Result<Outcome> outcome = coordinator.Run(operation);
  // The write's own outcome is the one to report.
  ARROW_UNUSED(SweepBases(coordinator.job().folder, write.placement.bases, outcome));
  ARROW_RETURN_NOT_OK(outcome);
  folders.Release();
  return std::move(outcome->snapshot);
}

Result<Output> WriteRows(arrow::RecordBatchReader& data, TaskContext& context) {
  const Spec& spec = context.spec;
  table::FragmentPlacement placement{spec.fragment_rows, spec.fragment_bytes, spec.target_bases};
  // Many tasks write only one file, so they must not all begin with the same base.
  if (std::vector<uint32_t>& bases = placement.bases; !bases.empty()) {
    std::ranges::rotate(bases, bases.begin() + static_cast<int64_t>(RandomNumber() % bases.size()));
  }
  Output output;
  ARROW_ASSIGN_OR_RAISE(output.fragments[0],
                        table::WriteFragments(context.ForTable(), data, placement, context.files));
  return output;
}

}  // namespace pennon::job
