#include "job/state/checkpoint.h"

#include <algorithm>

#include <arrow/util/string.h>

#include "base/random.h"
#include "base/task.h"
#include "file/fields_by_name.h"
#include "io/file_ops.h"
#include "table/job_files.h"

namespace pennon::job {
namespace {

constexpr uint32_t kTargetFields = 1;

Result<table::Snapshot> OldestSinceStart(const table::JobFolder& job, const Spec& spec,
                                         const table::Snapshot& any) {
  ARROW_ASSIGN_OR_RAISE(const table::VersionList list, table::ListVersions(any.storage()));
  const auto oldest = std::ranges::lower_bound(list.versions, job.record().version);
  if (oldest == list.versions.end()) {
    return CommitConflict("the table was deleted and made anew meanwhile");
  }
  ARROW_ASSIGN_OR_RAISE(table::Snapshot start, any.At(*oldest));
  // Ids get reused, so across a gap in the log only the name tells a field from its successor.
  const file::FieldsByName columns(start.schema().fields);
  for (const file::Field& field : spec.schema.fields) {
    const file::Field* now = columns.Find(field.name);
    if (now != nullptr && now->id == field.id) continue;
    return CommitConflict("another writer dropped, renamed or retyped column '", field.name, "'");
  }
  return start;
}

}  // namespace

Result<JobDefinition> DefinitionOf(const table::JobFolder& job) {
  return In(JobDefinition::Parse(job.record().body), job.home().root().name());
}

Status WriteRecord(const table::JobFolder& job, std::string_view name, std::string_view content,
                   io::UncommittedFiles& files) {
  const io::Location place = job.home().root() / name;
  files.Release();
  const Status status = place.store->Replace(place.path, AsBytes(content), true);
  if (!status.ok() && place.store->Delete(place.path).ok()) files.Reclaim();
  return In(status, "cannot write a checkpoint");
}

Result<std::map<std::string, std::string>> ReadRecords(const table::JobFolder& job,
                                                       std::string_view directory) {
  constexpr int kAtOnce = 32;
  const io::Location place = job.home().root() / directory;
  ARROW_ASSIGN_OR_RAISE(const auto files, place.store->ListTree(place.path));
  std::vector<std::optional<std::string>> contents(files.size());
  const int width = job.home().remote() ? kAtOnce : 1;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(files), width, [&](int64_t i) {
    const std::string& path = files[i].path;
    if (path[path.rfind('/') + 1] == '.') return Status::OK();  // One that is being written.
    return io::ReadIfPresent(place / path).Value(&contents[i]);
  }));
  std::map<std::string, std::string> records;
  for (size_t i = 0; i < files.size(); ++i) {
    if (contents[i] && !contents[i]->empty()) records[files[i].path] = *std::move(contents[i]);
  }
  return records;
}

Status RecordReceipt(const table::JobFolder& job, const Receipt& receipt,
                     io::UncommittedFiles& files) {
  if (receipt.file && !receipt.in_job_folder() && !job.table().remote()) {
    ARROW_RETURN_NOT_OK(table::ShelterFile(job, *receipt.file, files));
  }
  const std::string name = arrow::internal::JoinToString(
      "receipts/", receipt.fragment_id, "/", receipt.rows.begin, "-", receipt.rows.end, "-",
      RandomUuid(), receipt.open.empty() ? "" : ".open");
  return WriteRecord(job, name, receipt.Serialize(), files);
}

Result<std::vector<Receipt>> ReadReceipts(const table::JobFolder& job,
                                          std::optional<int64_t> fragment_id) {
  const std::string directory =
      fragment_id ? "receipts/" + std::to_string(*fragment_id) : "receipts";
  ARROW_ASSIGN_OR_RAISE(const auto records, ReadRecords(job, directory));
  std::vector<Receipt> receipts;
  for (const auto& [path, record] : records) {
    ARROW_ASSIGN_OR_RAISE(
        receipts.emplace_back(),
        In(Receipt::Parse(record), (job.home().root() / directory / path).name()));
  }
  std::vector<table::DataFile*> files;
  for (Receipt& receipt : receipts) {
    if (receipt.file) files.push_back(&*receipt.file);
  }
  ARROW_ASSIGN_OR_RAISE(const table::FileNames lost, table::FindLostFiles(job, files));
  std::erase_if(receipts,
                [&](const Receipt& each) { return each.file && lost.contains(each.file->path); });
  return receipts;
}

Result<std::vector<file::Field>> AgreeOnTargets(const table::JobFolder& job,
                                                std::vector<file::Field> proposed) {
  proto::Writer out;
  file::Schema{proposed}.Serialize(out, kTargetFields, 0);
  const Result<bool> created = io::CreateOnce(job.home().root() / "targets", out.Finish());
  if (!created.ok()) {
    return Status::IOError("cannot write a checkpoint: ", created.status().message());
  }
  return *created ? std::move(proposed) : ReadTargets(job);
}

Result<std::vector<file::Field>> ReadTargets(const table::JobFolder& job) {
  const io::Location place = job.home().root() / "targets";
  ARROW_ASSIGN_OR_RAISE(const auto content, io::ReadIfPresent(place));
  if (!content) return std::vector<file::Field>();
  proto::Parser parser;
  const auto fields = parser.Parse(*content).Subs(kTargetFields);
  ARROW_ASSIGN_OR_RAISE(file::Schema schema, In(file::Schema::Parse(fields, {}), place.name()));
  ARROW_RETURN_NOT_OK(parser.Check(place.name()));
  return std::move(schema.fields);
}

Status RecordStart(const table::JobFolder& job, const table::Snapshot& start) {
  io::UncommittedFiles none;
  return WriteRecord(job, "start", start.manifest().Serialize(), none);
}

Result<table::History> HistoryFromStart(const table::JobFolder& job, const Spec& spec,
                                        const table::Snapshot& any, table::FieldIds watched) {
  const int64_t began = job.record().version;
  if (any.version() == began) return table::History(any, std::move(watched));
  ARROW_ASSIGN_OR_RAISE(const auto start, any.AtIfPresent(began));
  if (start) return table::History(*start, std::move(watched));
  const io::Location place = job.home().root() / "start";
  ARROW_ASSIGN_OR_RAISE(auto recorded, io::ReadIfPresent(place));
  if (recorded) {
    ARROW_ASSIGN_OR_RAISE(
        auto manifest,
        In(table::Manifest::Parse(*std::move(recorded), place.name()), place.name()));
    return table::History({any.storage(), any.naming(), std::move(manifest)}, std::move(watched));
  }
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot oldest, OldestSinceStart(job, spec, any));
  table::History history(oldest, std::move(watched));
  ARROW_RETURN_NOT_OK(history.IncludeStart());
  return history;
}

void NoteFailure(const table::JobFolder& job) {
  const io::Location note = job.home().root() / "failed";
  ARROW_UNUSED(note.store->Replace(note.path, {}, false));  // Or else the job must be aborted.
}

}  // namespace pennon::job
