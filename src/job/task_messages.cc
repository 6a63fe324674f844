#include "job/task_messages.h"

#include "base/roaring.h"

namespace pennon::job {
namespace {

enum HeaderField : uint8_t {
  kHeaderRelease = 1,
  kHeaderWork = 2,
  kHeaderSpec = 3,
  kHeaderUri = 4,
  kHeaderBases = 5,
  kHeaderJobId = 6,
  kHeaderNonce = 7,
  kHeaderStartVersion = 8,
  kHeaderRun = 9,
  kHeaderStep = 10,
  kHeaderTasks = 11,
};

enum TaskField : uint8_t { kTaskNumber = 1, kTaskBody = 2 };

enum BriefField : uint8_t {
  kBriefSharers = 1,
  kBriefTransformWorks = 2,
  kBriefFirstUnfinished = 3
};

enum ResultField : uint8_t {
  kResultRun = 1,
  kResultStep = 2,
  kResultNumber = 3,
  kResultReceipts = 4,
  kResultGroups = 5,
  kResultDetails = 6,
  kResultFoundStale = 7,
  kResultRowsScanned = 8,
  kResultRowsUpdated = 9,
  kResultCosts = 10,
  kResultRowsFailed = 11,
  kResultRetries = 12,
};

enum EditsField : uint8_t { kEditsDoubtful = 1, kEditsColumns = 2 };
enum EditedField : uint8_t { kEditedColumn = 1, kEditedRows = 2 };

/// `kMadeSidecars` has a count for each file of the fragments.
enum MadeField : uint8_t { kMadeGroup = 1, kMadeFragments = 2, kMadeSidecars = 3 };

}  // namespace

TaskHeader TaskHeader::For(Work work, const Spec& spec, const table::JobFolder& job,
                           std::string run, int64_t step) {
  return {.work = work,
          .spec = spec,
          .run = std::move(run),
          .step = step,
          .uri = job.table().root().name(),
          .bases = job.table().bases(),
          .job_id = job.id(),
          .nonce = job.record().nonce,
          .start_version = job.record().version};
}

Result<TaskHeader> TaskHeader::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  const std::string_view release = root.Text(kHeaderRelease);
  if (!parser.Check("").ok() || release.empty())
    return Status::Invalid("these bytes are not a job");
  if (release != PENNON_VERSION) {
    return Status::Invalid("the job comes from Pennon ", release, ", and this is ", PENNON_VERSION);
  }
  TaskHeader header{.work = static_cast<Work>(root.Count(kHeaderWork, 5)),
                    .run = std::string(root.Text(kHeaderRun)),
                    .step = root.Count(kHeaderStep),
                    .uri = std::string(root.Text(kHeaderUri)),
                    .job_id = std::string(root.Text(kHeaderJobId)),
                    .nonce = std::string(root.Text(kHeaderNonce)),
                    .start_version = root.Count(kHeaderStartVersion),
                    .tasks = root.Count(kHeaderTasks)};
  ARROW_ASSIGN_OR_RAISE(header.spec, Spec::Parse(root.Text(kHeaderSpec)));
  for (const auto& base : root.Subs(kHeaderBases)) {
    header.bases.push_back(table::BasePath::Parse(base));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a job"));
  if (header.job_id.empty() || header.nonce.empty()) return Corrupt("a job is cut short");
  return header;
}

std::string TaskHeader::Serialize() const {
  proto::Writer out;
  out.Text(kHeaderRelease, PENNON_VERSION)
      .Int(kHeaderWork, work)
      .Sub(kHeaderSpec, spec.Serialize());
  out.Text(kHeaderRun, run).Int(kHeaderStep, step).Text(kHeaderUri, uri);
  for (const table::BasePath& base : bases) out.Sub(kHeaderBases, base.Serialize());
  out.Text(kHeaderJobId, job_id).Int(kHeaderStartVersion, start_version);
  return out.Text(kHeaderNonce, nonce).Int(kHeaderTasks, tasks).Finish();
}

Result<table::JobFolder> TaskHeader::OpenFolder(const Access& access) const {
  ARROW_ASSIGN_OR_RAISE(const auto storage,
                        table::Storage::Open(uri, access, spec.memory().metadata_cache()));
  return table::JobFolder(storage.WithBases(bases), job_id, {nonce, start_version});
}

Result<TaskMessage> TaskMessage::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  TaskMessage task{root.Count(kTaskNumber), std::string(root.Text(kTaskBody))};
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  if (task.body.empty()) return Status::Invalid("these bytes are not a task");
  return task;
}

std::string TaskMessage::Serialize() const {
  return proto::Writer().Int(kTaskNumber, number).Text(kTaskBody, body).Finish();
}

Result<TaskBrief> TaskBrief::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  const TaskBrief brief{root.Count(kBriefSharers), root.Int(kBriefTransformWorks) != 0,
                        root.Count(kBriefFirstUnfinished)};
  ARROW_RETURN_NOT_OK(parser.Check("a brief"));
  if (brief.sharers == 0) return Status::Invalid("these bytes are not a brief");
  return brief;
}

std::string TaskBrief::Serialize() const {
  return proto::Writer()
      .Int(kBriefSharers, sharers)
      .Int(kBriefTransformWorks, transform_works)
      .Int(kBriefFirstUnfinished, first_unfinished)
      .Finish();
}

Result<TaskResult> TaskResult::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  TaskResult result{.run = std::string(root.Text(kResultRun)),
                    .step = root.Count(kResultStep),
                    .number = root.Count(kResultNumber),
                    .output = {.details = std::string(root.Text(kResultDetails)),
                               .found_stale = root.Int(kResultFoundStale) != 0},
                    .progress = {.rows_scanned = root.Count(kResultRowsScanned),
                                 .rows_updated = root.Count(kResultRowsUpdated),
                                 .rows_failed = root.Count(kResultRowsFailed),
                                 .retries = root.Count(kResultRetries)}};
  if (!root.Has(kResultCosts)) return Status::Invalid("these bytes are not a task's result");
  ARROW_ASSIGN_OR_RAISE(CommitRecord costs, CommitRecord::Parse(root.Text(kResultCosts)));
  result.costs = std::move(costs.result);
  for (const proto::Message& receipt : root.Subs(kResultReceipts)) {
    ARROW_ASSIGN_OR_RAISE(result.output.receipts.emplace_back(), Receipt::Parse(receipt.bytes()));
  }
  for (const proto::Message& group : root.Subs(kResultGroups)) {
    std::vector<table::Fragment> made;
    for (const proto::Message& fragment : group.Subs(kMadeFragments)) {
      ARROW_ASSIGN_OR_RAISE(made.emplace_back(), table::Fragment::Parse(fragment.bytes()));
    }
    const auto files = FilesOf(made);
    const auto sidecars = group.Ints<uint32_t>(kMadeSidecars);
    if (files.size() != sidecars.size()) return Corrupt("a task's result is malformed");
    for (size_t i = 0; i < files.size(); ++i) files[i]->sidecars = sidecars[i];
    result.output.fragments[group.Count(kMadeGroup)] = std::move(made);
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task's result"));
  return result;
}

std::string TaskResult::Serialize() const {
  proto::Writer out;
  out.Text(kResultRun, run).Int(kResultStep, step).Int(kResultNumber, number);
  for (const Receipt& receipt : output.receipts) out.Sub(kResultReceipts, receipt.Serialize());
  for (const auto& [group_number, made] : output.fragments) {
    proto::Writer group;
    std::vector<int64_t> sidecars;
    for (const table::Fragment& fragment : made) {
      group.Sub(kMadeFragments, fragment.Serialize());
      for (const table::DataFile& file : fragment.files) sidecars.push_back(file.sidecars);
    }
    out.Sub(kResultGroups, group.Int(kMadeGroup, group_number).Ints(kMadeSidecars, sidecars));
  }
  out.Text(kResultDetails, output.details).Int(kResultFoundStale, output.found_stale);
  out.Int(kResultRowsScanned, progress.rows_scanned).Int(kResultRowsUpdated, progress.rows_updated);
  out.Int(kResultRowsFailed, progress.rows_failed).Int(kResultRetries, progress.retries);
  return out.Sub(kResultCosts, CommitRecord{costs}.Serialize()).Finish();
}

Result<table::FragmentEntry> ParseEntry(std::string_view message) {
  ARROW_ASSIGN_OR_RAISE(const auto fragment, In(table::Fragment::Parse(message), "a task"));
  return table::FragmentEntry(fragment);
}

Result<table::Edits> ParseEdits(std::string_view message) {
  table::Edits edits;
  if (message.empty()) return edits;
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  ARROW_ASSIGN_OR_RAISE(edits.doubtful, ParseRoaring(AsBytes(root.Text(kEditsDoubtful))));
  for (const proto::Message& column : root.Subs(kEditsColumns)) {
    const auto id = static_cast<int32_t>(column.Count(kEditedColumn, INT32_MAX));
    ARROW_ASSIGN_OR_RAISE(edits.edited[id], ParseRoaring(AsBytes(column.Text(kEditedRows))));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  return edits;
}

std::string SerializeEdits(const table::Edits& edits) {
  if (edits.Marked().empty()) return {};
  proto::Writer out;
  for (const auto& [id, rows] : edits.edited) {
    out.Sub(kEditsColumns,
            proto::Writer().Int(kEditedColumn, id).Text(kEditedRows, SerializeRoaring(rows)));
  }
  return out.Text(kEditsDoubtful, SerializeRoaring(edits.doubtful)).Finish();
}

}  // namespace pennon::job
