#include "table/catalog/managed.h"

#include <algorithm>
#include <thread>

#include "base/random.h"
#include "pennon/catalog.h"

namespace pennon::table {
namespace {

constexpr int kMostSends = 5;

std::optional<Naming> NamingOf(const Storage& storage, const CatalogVersion& listed) {
  for (const Naming naming : {Naming::kV2, Naming::kV1}) {
    const std::string path = ManifestLocation(storage, naming, listed.version).path;
    if (listed.manifest_path.ends_with(path.substr(path.rfind(kVersionsDirectory)))) return naming;
  }
  return std::nullopt;
}

enum class Holder : uint8_t { kNobody, kUs, kOther };

Result<Holder> HolderOf(const Storage& storage, int64_t version, const std::string& content) {
  ARROW_ASSIGN_OR_RAISE(const VersionList list, ListManaged(storage, true));
  if (list.versions.empty() || list.versions.back() < version) return Holder::kNobody;
  ARROW_ASSIGN_OR_RAISE(const std::string stored,
                        ManifestLocation(storage, list.naming, version).ReadAll());
  return stored == content ? Holder::kUs : Holder::kOther;
}

/// Why the catalog may have acted on a request, though it answered no and lists no such version.
Status DoubtAbout(const Catalog::Reply& reply, const io::Location& upload) {
  if (reply.answer == Catalog::Answer::kTaken) {
    return Status::IOError("the catalog says that it is taken, but does not list it");
  }
  // A catalog removes the upload that it has taken.
  return In(upload.store->Stat(upload.path).status(), reply.reason.message());
}

Result<bool> Propose(const Storage& storage, const StagedVersion& staged,
                     const io::Location& upload, const std::string& content) {
  using Answer = Catalog::Answer;
  // Why an earlier request may have been acted on, or may yet be. Only the version's holder then
  // tells: a refusal or an absence is no proof.
  Status doubt;
  for (int attempt = 0; attempt < kMostSends; ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(std::chrono::milliseconds(25 << attempt));
    const Result<Catalog::Reply> reply = storage.access().catalog->CreateVersion(staged);
    if (reply.ok() && reply->answer == Answer::kCreated) return true;
    doubt &= reply.status();
    if (reply.status().IsCancelled()) break;
    // Even "taken" or a refusal may follow from our own request, if something repeated it.
    const Result<Holder> holder = HolderOf(storage, staged.version, content);
    if (holder.ok() && *holder != Holder::kNobody) return *holder == Holder::kUs;
    doubt &= holder.status();
    if (!holder.ok() && KindOf(holder.status()) == ErrorKind::kOther) break;  // As at Ctrl-C.
    if (doubt.ok()) doubt = DoubtAbout(*reply, upload);
    if (doubt.ok()) {
      return reply->reason.ok() ? Status::IOError("the catalog refused the commit") : reply->reason;
    }
  }
  return CommitUnknown("cannot tell whether version ", staged.version, " of ",
                       storage.root().name(),
                       " was committed, so no file was deleted: ", doubt.message());
}

}  // namespace

bool IsManaged(const Storage& storage) {
  const auto& catalog = storage.access().catalog;
  return catalog != nullptr && catalog->manages_versions();
}

Status CheckNotManaged(const Storage& storage, std::string_view action) {
  if (!IsManaged(storage)) return Status::OK();
  return Status::NotImplemented("Pennon cannot ", action,
                                " a table whose versions its namespace manages");
}

Result<VersionList> ListManaged(const Storage& storage, bool only_latest) {
  ARROW_ASSIGN_OR_RAISE(const auto listed, storage.access().catalog->ListVersions(only_latest));
  VersionList list;
  for (const CatalogVersion& each : listed) {
    const std::optional<Naming> naming = NamingOf(storage, each);
    if (!naming || each.version < 1 || (!list.versions.empty() && naming != list.naming)) {
      return Status::NotImplemented("the catalog keeps version ", each.version, " of ",
                                    storage.root().name(), " at '", each.manifest_path,
                                    "', and Pennon reads manifests only under their usual names");
    }
    list.naming = *naming;
    list.versions.push_back(each.version);
  }
  std::ranges::sort(list.versions);
  return list;
}

Result<bool> PublishManaged(const Snapshot& head, const std::string& content) {
  const int64_t version = head.version() + 1;
  io::Location upload = ManifestLocation(head.storage(), head.naming(), version);
  upload.path.append("-").append(RandomUuid());
  ARROW_RETURN_NOT_OK(upload.WriteAll(content));
  Result<bool> landed = Propose(head.storage(),
                                {.version = version,
                                 .manifest_path = upload.path.substr(upload.path.starts_with('/')),
                                 .manifest_size = std::ssize(content),
                                 .naming_scheme = head.naming() == Naming::kV1 ? "V1" : "V2"},
                                upload, content);
  // Once the catalog has taken the upload, it is the catalog's to remove.
  if (landed.ok() ? !*landed : KindOf(landed.status()) != ErrorKind::kCommitUnknown) {
    ARROW_UNUSED(upload.store->Delete(upload.path));
  }
  return landed;
}

}  // namespace pennon::table
