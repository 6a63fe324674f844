#include "table/job_folder.h"

#include <algorithm>
#include <cctype>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "base/random.h"
#include "io/file_ops.h"

namespace pennon::table {
namespace {

constexpr int kFormat = 1;
constexpr size_t kLongestName = 200;

std::string NameOf(std::string_view id) {
  std::string name;
  for (const char c : id) {
    const bool plain = (c > 0 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '~';
    name += plain ? c : '%';
    if (!plain) name += arrow::HexEncode(&c, 1);
  }
  return name;
}

io::Location FolderOf(const Storage& table, std::string_view id) {
  return table.root() / kJobsDirectory / NameOf(id);
}

std::string Serialize(const JobFolder::Record& record) {
  proto::Writer out;
  out.Int(1, kFormat).Text(2, record.nonce).Int(3, record.version).Text(4, record.body);
  if (record.result) out.Sub(5, *record.result);
  return out.Finish();
}

Result<JobFolder::Record> Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  if (root.Int(1) > kFormat) {
    return Status::NotImplemented("a later release of Pennon wrote it, in format ", root.Int(1));
  }
  JobFolder::Record record{std::string(root.Text(2)), root.Count(3), std::string(root.Text(4))};
  if (root.Has(5)) record.result = root.Text(5);
  ARROW_RETURN_NOT_OK(parser.Check("the job's record"));
  if (record.body.empty() || record.nonce.empty() || record.nonce != NameOf(record.nonce)) {
    return Corrupt("the job's record is malformed");
  }
  return record;
}

}  // namespace

JobFolder::JobFolder(const Storage& table, std::string id, Record record)
    : table_(table),
      id_(std::move(id)),
      record_(std::move(record)),
      home_(table.Below(std::string(kJobsDirectory) + "/" + NameOf(id_) + "/" + record_.nonce)
                .WithBases(table.bases())) {}

Result<JobFolder> JobFolder::Create(const Storage& table, int64_t version, const std::string& id,
                                    std::string body) {
  if (id.starts_with('~')) return Status::Invalid("a job_id cannot start with '~'");
  const std::string nonce = RandomUuid().substr(0, 13);
  JobFolder fresh(table, id.empty() ? "~" + nonce : id, {nonce, version, std::move(body)});
  const io::Location place = FolderOf(table, fresh.id_) / "job";
  // Each job that ends prunes the folders, perhaps just as they are being made.
  constexpr int kAttempts = 20;
  Result<bool> created = false;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    ARROW_ASSIGN_OR_RAISE(auto rival, id.empty() ? std::nullopt : Find(table, id));
    if (rival) return *std::move(rival);
    created = io::CreateOnce(place, Serialize(fresh.record_));
    if (created.ValueOr(false)) return fresh;
    if (!created.ok() && !io::IsNotFound(created.status())) break;
  }
  place.store->Prune(FolderOf(table, fresh.id_).path);
  PruneJobs(table);
  if (created.status().IsNotImplemented()) return created.status();
  // Not an unknown commit, since the table itself has not changed.
  return Status::IOError("cannot create ", place.name(), ": ", created.status().message());
}

Result<std::optional<JobFolder>> JobFolder::Find(const Storage& table, const std::string& id) {
  if (id.empty()) return Status::Invalid("the job_id is empty");
  if (NameOf(id).size() > kLongestName) return Status::Invalid("the job_id is too long");
  const io::Location place = FolderOf(table, id) / "job";
  ARROW_ASSIGN_OR_RAISE(const auto content, io::ReadIfPresent(place));
  if (!content) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(Record record, In(Parse(*content), place.name()));
  return JobFolder(table, id, std::move(record));
}

JobFolder JobFolder::HomedIn(const Storage& root) const {
  JobFolder other = *this;
  other.home_ = root;
  return other;
}

Status JobFolder::DeleteUnread(const Storage& table, const std::string& id) {
  ARROW_RETURN_NOT_OK(io::DeleteTree(FolderOf(table, id)));
  PruneJobs(table);
  return Status::OK();
}

std::string JobFolder::IdOf(std::string_view name) { return arrow::util::UriUnescape(name); }

Result<std::optional<std::string>> JobFolder::Recheck() const {
  ARROW_ASSIGN_OR_RAISE(const auto now, Find(table_, id_));
  if (now && now->record_.nonce == record_.nonce) return now->record_.result;
  return CommitConflict("the job '", id_, "' has ended, or was aborted");
}

Status JobFolder::RecordResult(std::string result) const {
  // A folder that came as bytes does not know its body.
  ARROW_ASSIGN_OR_RAISE(const auto now, Find(table_, id_));
  if (!now || now->record_.nonce != record_.nonce || now->record_.result) return Status::OK();
  Record ended = now->record_;
  ended.result = std::move(result);
  const io::Location place = FolderOf(table_, id_) / "job";
  return place.store->Replace(place.path, AsBytes(Serialize(ended)), true);
}

Status JobFolder::DeleteRecord() const {
  // The id may be another job's by now.
  const Status ours = Recheck().status();
  if (!ours.ok()) return KindOf(ours) == ErrorKind::kCommitConflict ? Status::OK() : ours;
  const io::Location folder = FolderOf(table_, id_);
  ARROW_RETURN_NOT_OK(io::DeleteSpentTemporaries(folder));
  return folder.store->Delete((folder / "job").path);
}

Status JobFolder::DeleteFiles() const {
  const io::Location folder = FolderOf(table_, id_);
  ARROW_RETURN_NOT_OK(io::DeleteTree(home_.root()));
  ARROW_RETURN_NOT_OK(io::DeleteSpentTemporaries(folder));
  folder.store->Prune(folder.path);
  PruneJobs(table_);
  return Status::OK();
}

void PruneJobs(const Storage& table) {
  for (const std::string_view directory : {"_pennon/jobs", "_pennon/leases", "_pennon"}) {
    table.root().store->Prune((table.root() / directory).path);
  }
}

}  // namespace pennon::table
