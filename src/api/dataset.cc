// `Dataset`: opening a version, and reading it.

#include "pennon/dataset.h"

#include <arrow/record_batch.h>

#include "api/fork_safe_reader.h"
#include "api/guard.h"
#include "table/computed/stamp.h"
#include "table/read/scan.h"
#include "table/read/take.h"
#include "table/snapshot.h"

namespace pennon {
namespace {

Result<table::ScanPlan> PlanScan(const table::Snapshot& snapshot, const ScanOptions& options) {
  if (options.offset < 0 || options.limit.value_or(0) < 0) {
    return Status::Invalid("offset and limit cannot be negative");
  }
  if (options.batch_size.value_or(1) < 1) return Status::Invalid("batch_size must be positive");
  table::ScanPlan plan{.storage = snapshot.storage(),
                       .offset = options.offset,
                       .limit = options.limit.value_or(INT64_MAX),
                       .batch_rows = options.batch_size,
                       .batch_bytes = std::max<int64_t>(options.memory_limit / 4, 1),
                       .ahead_bytes = options.memory_limit / 2,
                       .stop = options.stop};
  ARROW_ASSIGN_OR_RAISE(plan.projection, table::Projection::Of(snapshot.schema(), options));
  ARROW_ASSIGN_OR_RAISE(plan.filter, table::Filter::Bind(options.filter, snapshot.schema()));
  std::set<table::RowNumber> numbers = plan.projection.numbers();
  if (plan.filter) numbers.insert(plan.filter->numbers().begin(), plan.filter->numbers().end());
  ARROW_ASSIGN_OR_RAISE(plan.first_offsets, table::PrepareRowNumbers(snapshot, numbers));
  if (!options.fragments) {
    plan.fragments = snapshot.manifest().fragments;
    return plan;
  }
  for (const int64_t id : *options.fragments) {
    const table::FragmentEntry* entry = snapshot.manifest().FindFragment(id);
    if (entry == nullptr)
      return Status::Invalid("version ", snapshot.version(), " has no fragment ", id);
    plan.fragments.push_back(*entry);
  }
  return plan;
}

class ScanBatches final : public ForkSafeReader::Batches {
 public:
  ScanBatches(table::ScanPlan plan, int64_t skipped) : scan_(Skip(std::move(plan), skipped)) {}

  Result<std::shared_ptr<arrow::RecordBatch>> Next() override {
    ARROW_ASSIGN_OR_RAISE(auto next, scan_.Next());
    return next ? std::move(next->values) : nullptr;
  }

 private:
  static table::ScanPlan Skip(table::ScanPlan plan, int64_t rows) {
    plan.offset += rows;
    plan.limit -= rows;
    return plan;
  }

  table::Scan scan_;
};

}  // namespace

Result<Dataset> Dataset::Of(Result<table::Snapshot> snapshot) {
  ARROW_RETURN_NOT_OK(snapshot);
  Dataset dataset;
  dataset.snapshot_ = std::make_shared<table::Snapshot>(*std::move(snapshot));
  return dataset;
}

Result<Dataset> Dataset::Open(const std::string& uri, const VersionRef& version,
                              const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
  return Of(Guarded([&] { return table::Snapshot::Open(storage, version); }));
}

std::string Dataset::uri() const { return snapshot_->storage().root().name(); }
int64_t Dataset::version() const { return snapshot_->version(); }
std::shared_ptr<arrow::Schema> Dataset::schema() const {
  return table::WithoutStamps(snapshot_->schema()).ToArrow();
}

std::string Dataset::data_storage_version() const {
  return file::ToString(snapshot_->manifest().file_version);
}

Result<int64_t> Dataset::LatestVersion() const {
  ARROW_ASSIGN_OR_RAISE(const auto list, table::ListLatestVersions(snapshot_->storage()));
  if (list.versions.empty()) return Status::Invalid("there is no longer a table at ", uri());
  return list.versions.back();
}

Result<std::vector<VersionInfo>> Dataset::Versions() const {
  ARROW_ASSIGN_OR_RAISE(const auto list, table::ListVersions(snapshot_->storage()));
  std::vector<VersionInfo> versions(list.versions.size());
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(versions), kAtOnce, [&](int64_t i) {
    const auto snapshot = Guarded([&] { return snapshot_->At(list.versions[i]); });
    if (snapshot.ok()) versions[i] = {snapshot->version(), snapshot->manifest().timestamp};
    return io::IsNotFound(snapshot.status()) ? Status::OK() : snapshot.status();
  }));
  std::erase_if(versions, [](const VersionInfo& cleaned_up) { return cleaned_up.version == 0; });
  return versions;
}

Result<Dataset> Dataset::Checkout(const VersionRef& version) const {
  return Of(Guarded([&] { return table::Snapshot::Open(snapshot_->storage(), version); }));
}

Result<std::vector<FragmentInfo>> Dataset::Fragments() const {
  std::vector<FragmentInfo> fragments;
  for (const table::FragmentEntry& entry : snapshot_->manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(snapshot_->storage(), entry));
    fragments.push_back({fragment.id, fragment.physical_rows, fragment.physical_rows - live});
    for (const table::DataFile& file : fragment.files)
      fragments.back().data_files.push_back(file.path);
  }
  return fragments;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Dataset::Scan(const ScanOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(auto plan, Guarded([&] { return PlanScan(*snapshot_, options); }));
  auto schema = plan.projection.schema();
  return std::make_shared<ForkSafeReader>(std::move(schema),
                                          [plan = std::move(plan)](int64_t skipped) {
                                            return std::make_unique<ScanBatches>(plan, skipped);
                                          });
}

Result<int64_t> Dataset::CountRows(const ScanOptions& options) const {
  ARROW_ASSIGN_OR_RAISE(auto plan, Guarded([&] { return PlanScan(*snapshot_, options); }));
  return Guarded([&] { return table::CountRows(std::move(plan)); });
}

Result<std::shared_ptr<arrow::Table>> Dataset::Take(std::span<const int64_t> positions,
                                                    const Columns& columns) const {
  return Guarded([&]() -> Result<std::shared_ptr<arrow::Table>> {
    ARROW_ASSIGN_OR_RAISE(const auto projection,
                          table::Projection::Of(snapshot_->schema(), {.columns = columns}));
    ARROW_ASSIGN_OR_RAISE(const auto addresses, table::AddressesOfPositions(*snapshot_, positions));
    return table::Take(*snapshot_, projection, addresses);
  });
}

}  // namespace pennon
