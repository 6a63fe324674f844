#include "table/snapshot.h"

#include <algorithm>
#include <charconv>

#include "table/catalog/managed.h"
#include "table/format/schema_rules.h"
#include "table/refs.h"

namespace pennon::table {
namespace {

constexpr std::string_view kSuffix = ".manifest";
constexpr size_t kV2Digits = 20;

Status NoTable(const Storage& storage) {
  return Status::Invalid("there is no Lance table at ", storage.root().name());
}

Result<VersionList> VersionsAmong(std::span<const io::Entry> entries,
                                  const io::Location& directory) {
  VersionList list;
  for (const io::Entry& entry : entries) {
    const std::string_view name = entry.name;
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
    if (error != std::errc() || std::string_view(end, name.end()) != kSuffix) continue;
    const Naming naming = name.size() == kV2Digits + kSuffix.size() ? Naming::kV2 : Naming::kV1;
    if (naming == Naming::kV2) number = ~number;
    if (number == 0 || number > INT64_MAX) continue;
    if (!list.versions.empty() && naming != list.naming) {
      return Corrupt(directory.name(), " mixes two ways of naming manifests");
    }
    list.naming = naming;
    list.versions.push_back(static_cast<int64_t>(number));
  }
  std::ranges::sort(list.versions);
  return list;
}

}  // namespace

Result<VersionList> ListVersions(const Storage& storage) {
  if (IsManaged(storage)) return ListManaged(storage, false);
  const io::Location directory = storage.root() / kVersionsDirectory;
  ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->List(directory.path));
  return VersionsAmong(entries, directory);
}

Result<VersionList> ListLatestVersions(const Storage& storage) {
  if (IsManaged(storage)) return ListManaged(storage, true);
  constexpr size_t kSurelyAll = 100;
  const io::Location directory = storage.root() / kVersionsDirectory;
  ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->ListFirst(directory.path));
  ARROW_ASSIGN_OR_RAISE(VersionList list, VersionsAmong(entries, directory));
  const bool newest_first = list.naming == Naming::kV2 && !list.versions.empty();
  if (newest_first || entries.size() < kSurelyAll) return list;
  return ListVersions(storage);
}

io::Location ManifestLocation(const Storage& storage, Naming naming, int64_t version) {
  const auto number = static_cast<uint64_t>(version);
  std::string name = std::to_string(naming == Naming::kV1 ? number : ~number);
  if (naming == Naming::kV2) name.insert(0, kV2Digits - name.size(), '0');
  return storage.root() / kVersionsDirectory / name.append(kSuffix);
}

Snapshot::Snapshot(const Storage& storage, Naming naming, Manifest manifest)
    : storage_(storage.WithBases(manifest.bases)),
      naming_(naming),
      manifest_(std::make_shared<Manifest>(std::move(manifest))) {}

Result<Snapshot> Snapshot::Open(const Storage& storage, const VersionRef& version) {
  if (const auto* name = std::get_if<std::string>(&version)) {
    ARROW_ASSIGN_OR_RAISE(const Branch own, Branch::InFolder(storage));
    const Result<Ref> tag = ReadTag(own.table, *name);
    if (!tag.ok()) ARROW_RETURN_NOT_OK(Open(storage, {}));  // There may be no table at all.
    ARROW_RETURN_NOT_OK(tag);
    return Open(own.table, BranchVersion(Branch{.name = tag->branch}.label(), tag->version));
  }
  if (const auto* both = std::get_if<BranchVersion>(&version)) {
    ARROW_ASSIGN_OR_RAISE(const Branch own, Branch::InFolder(storage));
    ARROW_ASSIGN_OR_RAISE(const Branch wanted, own.Sibling(both->first));
    return Open(wanted.folder(), both->second ? VersionRef(*both->second) : VersionRef());
  }
  if (!std::holds_alternative<int64_t>(version)) {
    ARROW_ASSIGN_OR_RAISE(Snapshot latest, OpenLatestOrEmpty(storage));
    if (latest.version() == 0) return NoTable(storage);
    return latest;
  }
  ARROW_ASSIGN_OR_RAISE(VersionList list, ListLatestVersions(storage));
  if (list.versions.empty()) return NoTable(storage);
  const int64_t number = std::get<int64_t>(version);
  if (!std::ranges::binary_search(list.versions, number)) {
    ARROW_ASSIGN_OR_RAISE(list, ListVersions(storage));
    if (list.versions.empty()) return NoTable(storage);
  }
  if (!std::ranges::binary_search(list.versions, number)) {
    return Status::Invalid(storage.root().name(), " has no version ", number, "; the oldest is ",
                           list.versions.front(), " and the latest ", list.versions.back());
  }
  return Snapshot(storage, list.naming, {}).At(number);
}

Result<Snapshot> Snapshot::OpenOnBranch(const Storage& storage, const VersionRef& version) {
  ARROW_ASSIGN_OR_RAISE(Snapshot found, Open(storage, version));
  if (found.storage().root().name() == storage.root().name()) return found;
  return Status::Invalid("version ", found.version(), " of the branch '",
                         Branch{.name = found.manifest().branch}.label(), "' is no version of ",
                         storage.root().name());
}

Result<Snapshot> Snapshot::Read(const Storage& storage, Naming naming, const io::Location& file) {
  ARROW_ASSIGN_OR_RAISE(std::string content, file.ReadAll());
  ARROW_ASSIGN_OR_RAISE(Manifest manifest,
                        In(Manifest::Parse(std::move(content), file.name()), file.name()));
  return Snapshot(storage, naming, std::move(manifest));
}

Result<Snapshot> Snapshot::OpenLatestOrEmpty(const Storage& storage) {
  return Snapshot(storage, Naming::kV2, {}).Latest();
}

Result<Snapshot> Snapshot::At(int64_t version) const {
  const io::Location place = ManifestLocation(storage_, naming_, version);
  ARROW_ASSIGN_OR_RAISE(Snapshot found, Read(storage_, naming_, place));
  if (found.version() == version) return found;
  return Corrupt(place.name(), " holds version ", found.version(), ", not ", version);
}

Status Snapshot::CheckStillThere() const {
  ARROW_ASSIGN_OR_RAISE(const Snapshot again, Open(storage_, version()));
  if (again.manifest().transaction_file == manifest_->transaction_file) return Status::OK();
  return CommitConflict(storage_.root().name(), " was deleted and made anew meanwhile");
}

Result<std::optional<Snapshot>> Snapshot::AtIfPresent(int64_t version) const {
  Result<Snapshot> snapshot = At(version);
  if (io::IsNotFound(snapshot.status())) return std::nullopt;
  return snapshot;
}

Result<Operation> Snapshot::PeekOperation(int64_t version) const {
  const io::Location place = ManifestLocation(storage_, naming_, version);
  const auto peek = [&]() -> Result<Operation> {
    ARROW_ASSIGN_OR_RAISE(const auto file, place.store->Open(place.path, std::nullopt));
    // The transaction is the first section, or follows that of the indices.
    constexpr int64_t kPeekBytes = 4096;
    constexpr int64_t kLengthBytes = sizeof(uint32_t);
    int64_t position = 0;
    for (int section = 0; section < 2 && position + kLengthBytes < file->size(); ++section) {
      std::string bytes(std::min(kPeekBytes, file->size() - position), '\0');
      const io::Target target{reinterpret_cast<uint8_t*>(bytes.data()), std::ssize(bytes)};
      ARROW_RETURN_NOT_OK(file->Read(position, {&target, 1}));
      const int64_t length = Load<uint32_t>(bytes.data());
      const auto transaction =
          Transaction::Parse(std::string_view(bytes).substr(kLengthBytes, length));
      if (transaction.ok() && kLengthBytes + length <= target.size) return transaction->operation;
      position += kLengthBytes + length;
    }
    return Operation::kUnknown;
  };
  Result<Operation> operation = peek();
  return io::IsNotFound(operation.status()) ? Operation::kUnknown : operation;
}

Result<Snapshot> Snapshot::Latest() const {
  // A cleanup may remove the listed version before it is read. Then there is a newer one.
  for (int64_t tried = 0;;) {
    ARROW_ASSIGN_OR_RAISE(const VersionList list, ListLatestVersions(storage_));
    if (list.versions.empty() && version() > 0) return NoTable(storage_);
    if (list.versions.empty() || (list.versions.back() == version() && list.naming == naming_)) {
      return *this;
    }
    const int64_t newest = list.versions.back();
    Result<Snapshot> latest = Snapshot(storage_, list.naming, {}).At(newest);
    if (!io::IsNotFound(latest.status()) || newest <= std::exchange(tried, newest)) return latest;
  }
}

Result<std::optional<Transaction>> Snapshot::ReadTransaction() const {
  if (!manifest_->transaction.empty()) {
    return In(Transaction::Parse(manifest_->transaction),
              ManifestLocation(storage_, naming_, version()).name());
  }
  if (manifest_->transaction_file.empty()) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const io::Location place,
                        storage_.Resolve({}, kTransactionsDirectory, manifest_->transaction_file));
  const Result<std::string> content = place.ReadAll();
  if (io::IsNotFound(content.status())) return std::nullopt;
  ARROW_RETURN_NOT_OK(content);
  return In(Transaction::Parse(*content), place.name());
}

Status Snapshot::CheckWritable() const {
  ARROW_RETURN_NOT_OK(storage_.root().store->CheckWritable());
  ARROW_RETURN_NOT_OK(manifest_->CheckWritable());
  return In(CheckStoredSchema(schema()), storage_.root().name());
}

}  // namespace pennon::table
