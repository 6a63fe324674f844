#include "job/envelope.h"

namespace pennon::job {

Envelope Envelope::For(Work work, const table::JobFolder& folder, std::string body) {
  return {work,        std::move(body),       folder.table().root().name(), folder.table().bases(),
          folder.id(), folder.record().nonce, folder.record().version};
}

Result<Envelope> Envelope::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  const std::string_view release = root.Text(1);
  if (!parser.Check("").ok() || release.empty())
    return Status::Invalid("these bytes are not a job");
  if (release != PENNON_VERSION) {
    return Status::Invalid("the job comes from Pennon ", release, ", and this is ", PENNON_VERSION);
  }
  Envelope envelope{.work = static_cast<Work>(root.Count(2, 4)),
                    .body = std::string(root.Text(3)),
                    .uri = std::string(root.Text(4)),
                    .job_id = std::string(root.Text(6)),
                    .nonce = std::string(root.Text(7)),
                    .version = root.Count(8)};
  for (const auto& base : root.Subs(5)) envelope.bases.push_back(table::BasePath::Parse(base));
  ARROW_RETURN_NOT_OK(parser.Check("a job"));
  if (envelope.job_id.empty() || envelope.nonce.empty()) return Corrupt("a job is cut short");
  return envelope;
}

std::string Envelope::Serialize() const {
  proto::Writer out;
  out.Text(1, PENNON_VERSION).Int(2, work).Text(3, body).Text(4, uri);
  for (const table::BasePath& base : bases) out.Sub(5, base.Serialize());
  return out.Text(6, job_id).Text(7, nonce).Int(8, version).Finish();
}

Result<table::JobFolder> Envelope::Open(const Access& access, int64_t cache_bytes) const {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access, cache_bytes));
  return table::JobFolder(storage.WithBases(bases), job_id, {nonce, version});
}

Result<TaskResult> TaskResult::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  TaskResult result{.rows_scanned = root.Count(2), .task = root.Count(4)};
  for (const proto::Message& item : root.Subs(1)) result.items.emplace_back(item.bytes());
  if (!root.Has(3)) return Status::Invalid("these bytes are not a task's result");
  ARROW_ASSIGN_OR_RAISE(result.costs, ParseResult(root.Text(3)));
  ARROW_RETURN_NOT_OK(parser.Check("a task's result"));
  return result;
}

std::string TaskResult::Serialize() const {
  proto::Writer out;
  for (const std::string& item : items) out.Sub(1, item);
  return out.Int(2, rows_scanned).Int(4, task).Sub(3, job::Serialize(costs)).Finish();
}

}  // namespace pennon::job
