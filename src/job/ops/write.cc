#include "job/ops/write.h"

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
                .fragment_rows = options.max_rows_per_file,
                .fragment_bytes = options.max_bytes_per_file};
  };
  ARROW_ASSIGN_OR_RAISE(Job job,
                        OpenJob(write.start, {.operation = "write", .shared = true}, plan));
  // A new table's bases are in no version yet.
  job.folder = table::JobFolder(write.settings.storage, job.folder.id(), job.folder.record());
  Coordinator coordinator(std::move(job),
                          {.run = {.stop = options.stop}, .follows_writers = write.append});
  WriteOperation operation(write, write_parts);
  ARROW_ASSIGN_OR_RAISE(Outcome outcome, coordinator.Run(operation));
  folders.Release();
  return std::move(outcome.snapshot);
}

Result<Output> WriteRows(arrow::RecordBatchReader& data, TaskContext& context) {
  const WriteOptions sizes{.max_rows_per_file = context.spec.fragment_rows,
                           .max_bytes_per_file = context.spec.fragment_bytes};
  Output output;
  ARROW_ASSIGN_OR_RAISE(output.fragments[0],
                        table::WriteFragments(context.ForTable(), data, sizes, context.files));
  return output;
}

}  // namespace pennon::job
