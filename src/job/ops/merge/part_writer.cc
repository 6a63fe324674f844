#include "job/ops/merge/part_writer.h"

#include <numeric>

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/random.h"
#include "file/blob/form.h"
#include "file/conform.h"
#include "file/refused_row.h"
#include "file/row_hashes.h"
#include "job/ops/merge/keys.h"
#include "job/ops/merge/match.h"
#include "sql/column_path.h"

namespace pennon::job {
namespace {

/// Values with keys go straight to their file. Those with addresses are held, to be sorted.
class PartWriter {
 public:
  PartWriter(Scratch& scratch, std::vector<file::Field> key_fields,
             const AddressesOfOffsets& addresses_of, RunSizes sizes, bool hash_only)
      : hash_only_(hash_only),
        scratch_(scratch),
        spec_(scratch.spec()),
        key_fields_(std::move(key_fields)),
        addresses_of_(addresses_of),
        values_(scratch.ForValues(), scratch.files()),
        keys_(scratch.ForIndex(key_fields_), scratch.files()),
        part_{scratch.folder().record().nonce, RandomUuid()},
        run_bytes_(sizes == RunSizes::kGrowing ? scratch.EnoughFor(kFirstPieces, largest_run())
                                               : largest_run()) {
    for (const file::Field& target : scratch.value_fields()) {
      forms_.push_back(file::WithBlobsAs(target, file::BlobForm::kValues));
    }
  }

  Status Write(const BatchPtr& batch) {
    if (batch->num_rows() == 0) return Status::OK();
    ARROW_RETURN_NOT_OK(batch->Validate());
    const int64_t most = run_bytes_ / 8 / (BytesOf(*batch) / batch->num_rows() + kRowCost) + 1;
    for (int64_t first = 0; first < batch->num_rows(); first += most) {
      ARROW_RETURN_NOT_OK(scratch_.stop().Poll());
      const BatchPtr piece = batch->Slice(first, most);
      const RowSet given({part_.rows, part_.rows + piece->num_rows()});
      ARROW_RETURN_NOT_OK(file::InRowsOf(Add(piece), "the data", given));
      if (bytes_ >= run_bytes_) ARROW_RETURN_NOT_OK(UnlessCommitted(EndRun()));
    }
    return Status::OK();
  }

  Result<Part> Finish() {
    ARROW_RETURN_NOT_OK(UnlessCommitted(EndRun()));
    return std::move(part_);
  }

 private:
  /// Of sorting it.
  static constexpr int64_t kRowCost = 2 * sizeof(Pair);
  static constexpr int64_t kFirstPieces = 32;

  int64_t largest_run() const { return std::min<int64_t>(scratch_.memory().run, 256 << 20); }

  Status Add(BatchPtr batch) {
    const int64_t rows = batch->num_rows();
    arrow::ArrayVector given;
    for (const std::string& name : spec_.source_keys) {
      const int index = batch->schema()->GetFieldIndex(name);
      if (index < 0) return In(sql::UnknownColumn(name, batch->schema()->fields()), "the source");
      given.push_back(batch->column(index));
      ARROW_ASSIGN_OR_RAISE(batch, batch->RemoveColumn(index));
    }
    PoolVector<uint64_t> positions(rows);
    std::iota(positions.begin(), positions.end(), rows_);
    ARROW_ASSIGN_OR_RAISE(const BatchPtr keys,
                          NumberKeys(given, std::move(positions), key_fields_));
    ARROW_ASSIGN_OR_RAISE(auto arrays, file::Conform(*batch, forms_));
    batch = arrow::RecordBatch::Make(arrow::schema(file::ToArrow(forms_)), rows, std::move(arrays));
    part_.rows += rows;
    if (scratch_.folder().named()) ARROW_RETURN_NOT_OK(AddHashes(std::move(given), *batch));
    return hash_only_ ? Status::OK() : UnlessCommitted(Store(keys, batch));
  }

  /// Another driver that commits the job removes these files. Then only the hash is of use.
  Status UnlessCommitted(Status status) {
    if (status.ok() || !scratch_.folder().named()) return status;
    if (!scratch_.folder().Recheck().ValueOr(std::nullopt)) return status;
    hash_only_ = true;
    rows_ = bytes_ = 0;
    return Status::OK();
  }

  Status Store(const BatchPtr& keys, const BatchPtr& batch) {
    rows_ += batch->num_rows();
    bytes_ += BytesOf(*batch) + batch->num_rows() * kRowCost;
    if (spec_.join != Join::kKey) {
      ARROW_ASSIGN_OR_RAISE(held_.emplace_back(), Concatenate({batch}));
      return AddAddresses(*keys);
    }
    key_memory_ += KeyMemory(*keys);
    ARROW_RETURN_NOT_OK(keys_.Append(*keys));
    return values_.Append(*batch);
  }

  Status AddHashes(arrow::ArrayVector columns, const arrow::RecordBatch& values) {
    std::ranges::copy(values.columns(), std::back_inserter(columns));
    ARROW_ASSIGN_OR_RAISE(const auto hashes, file::HashRows(columns, values.num_rows()));
    part_.hash = std::reduce(hashes.begin(), hashes.end(), part_.hash);
    return Status::OK();
  }

  Status AddAddresses(const arrow::RecordBatch& keys) {
    const auto* given = keys.column_data(0)->GetValues<int64_t>(1);
    std::vector<int64_t> addresses(given, given + keys.num_rows());
    if (spec_.join == Join::kOffset) {
      ARROW_ASSIGN_OR_RAISE(addresses, In(addresses_of_(addresses), "_rowoffset"));
    }
    const auto positions = NumbersOf(keys);
    for (size_t i = 0; i < positions.size(); ++i) {
      route_.Push({static_cast<uint64_t>(addresses[i]), positions[i]});
    }
    return Status::OK();
  }

  Status EndRun() {
    if (rows_ == 0) return Status::OK();
    Run run{.key_memory = std::exchange(key_memory_, 0)};
    if (spec_.join == Join::kKey) {
      ARROW_ASSIGN_OR_RAISE(run.values, values_.Finish());
      ARROW_ASSIGN_OR_RAISE(run.index, keys_.Finish());
    } else {
      SortByKey(route_);
      ARROW_ASSIGN_OR_RAISE(run.values, WriteHeld());
      ARROW_ASSIGN_OR_RAISE(run.index, scratch_.WritePairs(std::exchange(route_, {})));
    }
    if (run.index.rows > 0) part_.runs.push_back(std::move(run));
    run_bytes_ = std::min(run_bytes_ + run_bytes_ / 8, largest_run());
    rows_ = bytes_ = 0;
    return Status::OK();
  }

  Result<SpillFile> WriteHeld() {
    if (bytes_ / rows_ < kLargeRow && !std::ranges::is_sorted(route_, {}, &Pair::value)) {
      ARROW_ASSIGN_OR_RAISE(const BatchPtr all, Concatenate(std::exchange(held_, {})));
      return scratch_.WriteInOrder(scratch_.ForValues(), all, route_);
    }
    for (const BatchPtr& batch : std::exchange(held_, {}))
      ARROW_RETURN_NOT_OK(values_.Append(*batch));
    return values_.Finish();
  }

  bool hash_only_;
  Scratch& scratch_;
  const Spec& spec_;
  const std::vector<file::Field> key_fields_;
  std::vector<file::Field> forms_;
  const AddressesOfOffsets& addresses_of_;
  SpillWriter values_;
  SpillWriter keys_;
  Part part_;
  /// The size at which the current run ends.
  int64_t run_bytes_;
  /// Of the current run.
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  int64_t key_memory_ = 0;
  arrow::RecordBatchVector held_;
  Pairs route_;
};

}  // namespace

Result<Part> WritePart(Scratch& scratch, arrow::RecordBatchReader& data,
                       const AddressesOfOffsets& addresses_of, RunSizes sizes, bool hash_only) {
  ARROW_ASSIGN_OR_RAISE(auto key_fields, KeyFields(scratch.spec()));
  PartWriter writer(scratch, std::move(key_fields), addresses_of, sizes, hash_only);
  while (true) {
    ARROW_RETURN_NOT_OK(scratch.stop().Poll());
    ARROW_ASSIGN_OR_RAISE(const BatchPtr batch, data.Next());
    if (!batch) return writer.Finish();
    ARROW_RETURN_NOT_OK(writer.Write(batch));
  }
}

}  // namespace pennon::job
