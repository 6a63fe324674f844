#include "table/lease.h"

#include <charconv>

#include <arrow/util/string.h>

#include "base/periodic.h"
#include "base/process.h"
#include "table/catalog/managed.h"

namespace pennon::table {
namespace {

using Clock = std::chrono::system_clock;

constexpr std::string_view kOwnDirectory = "_pennon";
constexpr std::string_view kLeases = "_pennon/leases";
constexpr std::string_view kFormat = "v1";
constexpr auto kRenewal = std::chrono::minutes(5);
constexpr auto kLifetime = std::chrono::hours(1);

Status Touch(const io::Location& file) { return file.store->Replace(file.path, {}, false); }

bool ParseNumber(std::string_view text, int64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number < int64_t{1} << 33;
}

}  // namespace

Result<std::unique_ptr<Lease>> Lease::Take(const Snapshot& snapshot, const std::string& job_id) {
  const io::Location& root = snapshot.storage().root();
  const std::string name =
      arrow::internal::JoinToString(kFormat, "-", snapshot.version(), "-",
                                    Clock::to_time_t(Clock::now()), "-", ProcessTag(), "-", job_id);
  std::unique_ptr<Lease> lease(new Lease(root, root / kLeases / name));
  // Long work starts here, and should not be done for a commit that will be refused.
  Status status =
      IsManaged(snapshot.storage())
          ? Touch(lease->file_)
          : root.store->CheckAndTouch((root / kVersionsDirectory).path, lease->file_.path);
  // Each lease that ends prunes the folders, perhaps just as they are being made.
  constexpr int kAttempts = 20;
  for (int i = 1; i < kAttempts && io::IsNotFound(status); ++i) status = Touch(lease->file_);
  ARROW_RETURN_NOT_OK(status);
  return lease;
}

Lease::Lease(io::Location root, io::Location file)
    : root_(std::move(root)),
      file_(std::move(file)),
      process_(ProcessTag()),
      renewer_(std::make_unique<std::jthread>(RunPeriodically(kRenewal, [this] {
        ARROW_UNUSED(Touch(file_));  // There are many more chances before it expires.
      }))) {}

Lease::~Lease() {
  // A forked child has neither the thread nor the lease.
  if (process_ != ProcessTag()) {
    std::ignore = renewer_.release();
    return;
  }
  renewer_.reset();
  ARROW_UNUSED(file_.store->Delete(file_.path));  // Or else it expires.
  for (const std::string_view directory : {kLeases, kOwnDirectory})
    root_.store->Prune((root_ / directory).path);
}

Result<Leases> ReadLeases(const Storage& storage) {
  const io::Location directory = storage.root() / kLeases;
  ARROW_ASSIGN_OR_RAISE(const auto files, directory.store->ListTree(directory.path));
  Leases leases;
  for (const auto& [name, status] : files) {
    if (status.modified < Clock::now() - kLifetime) {
      leases.expired.push_back(directory / name);
      continue;
    }
    if (name.starts_with('.')) continue;  // One that is being written.
    const auto parts = arrow::internal::SplitString(name, '-');
    int64_t version = 0;
    int64_t start = 0;
    if (parts.size() < 4 || parts[0] != kFormat || !ParseNumber(parts[1], version) ||
        !ParseNumber(parts[2], start)) {
      return Status::NotImplemented((directory / name).name(),
                                    " is not a lease that this release knows");
    }
    if (HasEnded(parts[3])) {
      leases.expired.push_back(directory / name);
      continue;
    }
    const std::string job_id =
        arrow::internal::JoinStrings(std::vector(parts.begin() + 4, parts.end()), "-");
    leases.versions[job_id.empty() ? name : job_id] = version;
    leases.earliest_start = std::min(leases.earliest_start, Clock::from_time_t(start));
  }
  return leases;
}

}  // namespace pennon::table
