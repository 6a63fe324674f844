#pragma once

#include <mutex>

#include "job/publisher.h"
#include "job/staged/sheet.h"
#include "pennon/merge_options.h"
#include "table/lease.h"

namespace pennon::job {

/// A staged job, until its alignment. Thread-safe.
class Staged {
 public:
  using Ptr = std::shared_ptr<const Staged>;

  struct Origin {
    /// A merge's new columns are all nullable, and its parts serve no later call.
    bool merge = false;
    /// For a dry run: a temporary table root that takes the job's folder.
    std::optional<table::Storage> scratch;
  };

  /// Plans on `current`, unless the options name a version.
  static Result<Ptr> Create(const table::Snapshot& current, const arrow::Schema& schema,
                            const StagedOptions& options, const Origin& origin);
  static Result<Ptr> Open(const table::Storage& storage, const std::string& job_id);
  static Result<Ptr> Parse(std::string_view message, const Access& access);
  std::string Serialize() const;

  Staged(Spec spec, table::JobFolder folder, std::string prefix = "")
      : spec_(std::move(spec)), folder_(std::move(folder)), prefix_(std::move(prefix)) {}

  const Spec& spec() const { return spec_; }
  const table::JobFolder& folder() const { return folder_; }

  /// A merge's own folder below the job's data directory, with a slash; else empty.
  const std::string& prefix() const { return prefix_; }

  /// Gives a serialized `Part`. For a job that has committed it reads nothing, and gives an empty
  /// one.
  Result<std::string> Write(arrow::RecordBatchReader& data, const StopCheck& stop,
                            RunSizes sizes = RunSizes::kLargest) const;
  Result<std::vector<std::string>> Parts() const;

  /// Nothing unless it has committed.
  Result<std::optional<Outcome>> FindOutcome() const;
  /// Does nothing if it has committed.
  Status Abort() const;
  /// Call when it has ended.
  void ReleaseLease() const;

 private:
  Result<std::vector<int64_t>> AddressesOfOffsets(std::span<const int64_t> offsets) const;

  const Spec spec_;
  const table::JobFolder folder_;
  const std::string prefix_;
  /// A job without an id counts as running for as long as the process that made it does.
  mutable std::unique_ptr<table::Lease> lease_;
  mutable std::mutex mutex_;
  mutable std::optional<table::Snapshot> planned_;
};

}  // namespace pennon::job
