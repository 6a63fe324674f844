#include "table/job_folder.h"

#include <algorithm>
#include <cctype>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "base/random.h"
#include "io/file_ops.h"

namespace pennon::table {
namespace {

enum RecordField : uint8_t {
  kRecordFormat = 1,
  kRecordNonce = 2,
  kRecordVersion = 3,
  kRecordBody = 4,
  kRecordResult = 5,
};

constexpr size_t kNonceSize = 13;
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

std::string MakeNonce() { return RandomUuid().substr(0, kNonceSize); }

}  // namespace

Result<JobFolder::Record> JobFolder::Record::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Record record{.nonce = std::string(root.Text(kRecordNonce)),
                .version = root.Count(kRecordVersion),
                .body = std::string(root.Text(kRecordBody)),
                .format = root.Count(kRecordFormat)};
  if (record.format > kFormat) {
    return Status::NotImplemented("a later release of Pennon wrote it, in format ", record.format);
  }
  if (root.Has(kRecordResult)) record.result = root.Text(kRecordResult);
  ARROW_RETURN_NOT_OK(parser.Check("the job's record"));
  // The nonce says which files may be deleted, so a short one would reach those of others.
  if (record.body.empty() || record.nonce.size() < kNonceSize ||
      record.nonce != NameOf(record.nonce)) {
    return Corrupt("the job's record is malformed");
  }
  return record;
}

std::string JobFolder::Record::Serialize() const {
  proto::Writer out;
  out.Int(kRecordFormat, format).Text(kRecordNonce, nonce);
  out.Int(kRecordVersion, version).Text(kRecordBody, body);
  if (result) out.Sub(kRecordResult, *result);
  return out.Finish();
}

JobFolder::JobFolder(const Storage& table, std::string id, Record record)
    : table_(table),
      id_(std::move(id)),
      record_(std::move(record)),
      home_(table.Below(std::string(kJobsDirectory) + "/" + NameOf(id_) + "/" + record_.nonce)
                .WithBases(table.bases())) {}

std::string JobFolder::MakeUpId() { return std::string("~").append(MakeNonce()); }

JobFolder JobFolder::Draft(const Storage& table, int64_t version, const std::string& id,
                           std::string body) {
  const std::string nonce = MakeNonce();
  return {table, id.empty() ? "~" + nonce : id, {nonce, version, std::move(body)}};
}

Result<JobFolder> JobFolder::Store() const {
  const io::Location place = FolderOf(table_, id_) / "job";
  // Each job that ends prunes the folders, perhaps just as they are being made.
  constexpr int kAttempts = 20;
  Result<bool> created = false;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    created = io::CreateOnce(place, record_.Serialize());
    if (created.ValueOr(false)) return *this;
    if (!created.ok() && !io::IsNotFound(created.status())) break;
    ARROW_ASSIGN_OR_RAISE(auto rival, named() ? Find(table_, id_) : std::nullopt);
    if (rival) return *std::move(rival);
  }
  Prune();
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
  ARROW_ASSIGN_OR_RAISE(Record record, In(Record::Parse(*content), place.name()));
  return JobFolder(table, id, std::move(record));
}

io::Location JobFolder::location() const { return FolderOf(table_, id_); }

JobFolder JobFolder::HomedIn(const Storage& root) const {
  JobFolder other = *this;
  other.home_ = root;
  return other;
}

Result<std::vector<JobFolder>> JobFolder::DeleteDamagedRecord(const Storage& table,
                                                              const std::string& id) {
  const io::Location folder = FolderOf(table, id);
  ARROW_ASSIGN_OR_RAISE(const auto entries, folder.store->List(folder.path));
  ARROW_RETURN_NOT_OK(folder.store->Delete((folder / "job").path));
  std::vector<JobFolder> remains;
  for (const auto& [nonce, is_folder] : entries) {
    if (is_folder && nonce.size() == kNonceSize) remains.emplace_back(table, id, Record{nonce});
  }
  folder.store->Prune(folder.path);
  PruneJobs(table);
  return remains;
}

std::string JobFolder::IdOf(std::string_view name) { return arrow::util::UriUnescape(name); }

Result<std::optional<std::string>> JobFolder::Recheck() const {
  ARROW_ASSIGN_OR_RAISE(const auto now, Find(table_, id_));
  if (now && now->record_.nonce == record_.nonce) return now->record_.result;
  return CommitConflict("the job '", id_, "' has ended, or was aborted");
}

Status JobFolder::EditRecord(const std::function<Status(Record&)>& edit) const {
  ARROW_ASSIGN_OR_RAISE(const auto now, Find(table_, id_));
  if (!now || now->record_.nonce != record_.nonce) return Status::OK();
  Record edited = now->record_;
  ARROW_RETURN_NOT_OK(edit(edited));
  const std::string content = edited.Serialize();
  if (content == now->record_.Serialize()) return Status::OK();
  const io::Location place = FolderOf(table_, id_) / "job";
  return place.store->Replace(place.path, AsBytes(content), true);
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
  Prune();
  return Status::OK();
}

void JobFolder::Prune() const {
  for (const io::Location& folder : {home_.root(), location()}) folder.store->Prune(folder.path);
  PruneJobs(table_);
}

void PruneJobs(const Storage& table) {
  for (const std::string_view directory : {"_pennon/jobs", "_pennon/leases", "_pennon"}) {
    table.root().store->Prune((table.root() / directory).path);
  }
}

}  // namespace pennon::table
