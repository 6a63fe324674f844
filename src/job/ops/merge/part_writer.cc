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
#include "sql/column_path.h"

namespace pennon::job {
namespace {

/// Takes rows in one of three ways:
///
/// - A sole writer first holds rows with keys, since all of them may fit in memory.
/// - Rows whose addresses are known are sorted a run at a time. With keys, a sole writer knows them
///   if the table's keys fit in memory. Their order then spares routing its rewrite of the values.
/// - Other rows go straight to their file.
class PartWriter {
 public:
  PartWriter(Scratch& scratch, std::vector<file::Field> key_fields,
             const AddressesOfOffsets& addresses_of, SoleWriter* sole, bool hash_only)
      : hash_only_(hash_only),
        sole_(sole),
        holding_(sole != nullptr && sole->before_spill),
        scratch_(scratch),
        spec_(scratch.spec()),
        key_fields_(std::move(key_fields)),
        addresses_of_(addresses_of),
        values_(scratch.ForValues(), scratch.files()),
        keys_(scratch.ForIndex(key_fields_), scratch.files()),
        part_{scratch.folder().record().nonce, RandomUuid()},
        // Small runs are quicker to sort, but each costs a record for every fragment that it
        // covers. So only a job's sole part starts with small ones.
        run_bytes_(sole ? scratch.EnoughFor(kFirstPieces, largest_run()) : largest_run()) {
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
      if (kept_bytes_ > spec_.memory().held_source()) ARROW_RETURN_NOT_OK(UnlessCommitted(Spill()));
      if (bytes_ >= run_bytes_) ARROW_RETURN_NOT_OK(UnlessCommitted(EndRun()));
    }
    return Status::OK();
  }

  Result<Part> Finish() {
    if (!kept_.empty()) ARROW_RETURN_NOT_OK(UnlessCommitted(HandOver()));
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
    std::iota(positions.begin(), positions.end(), part_.rows);
    ARROW_ASSIGN_OR_RAISE(const BatchPtr keys,
                          NumberKeys(given, std::move(positions), key_fields_));
    ARROW_ASSIGN_OR_RAISE(auto arrays, file::Conform(*batch, forms_));
    batch = arrow::RecordBatch::Make(arrow::schema(file::ToArrow(forms_)), rows, std::move(arrays));
    part_.rows += rows;
    if (scratch_.folder().named()) ARROW_RETURN_NOT_OK(AddHashes(std::move(given), *batch));
    if (hash_only_) return Status::OK();
    return holding_ ? Keep(keys, batch) : UnlessCommitted(Store(keys, batch));
  }

  /// The source may write its next batch over this one.
  Result<BatchPtr> Lasting(const BatchPtr& batch) const {
    return sole_ != nullptr && sole_->batches_last ? batch : Concatenate({batch});
  }

  Status Keep(const BatchPtr& keys, const BatchPtr& values) {
    // Arrow's own objects outweigh a batch of a few rows.
    constexpr int64_t kOverhead = 1024;
    kept_bytes_ += KeyIndex::MemoryFor(*keys) + HeldValues::MemoryFor(*values) +
                   kOverhead * (values->num_columns() + 2);
    ARROW_ASSIGN_OR_RAISE(kept_keys_.emplace_back(), Lasting(keys));
    return Lasting(values).Value(&kept_.emplace_back());
  }

  Status HandOver() {
    // Arrow cannot join some columns: 2 GiB of text, or dictionaries that hold a null.
    Result<HeldValues> values = HeldValues::Make(kept_);
    int64_t key_bytes = 0;
    for (const BatchPtr& keys : kept_keys_) key_bytes += BytesOf(*keys);
    if (!values.ok() || std::max(key_bytes, part_.rows) > INT32_MAX) return Spill();
    kept_.clear();
    ARROW_ASSIGN_OR_RAISE(auto index,
                          KeyIndex::Build(std::move(kept_keys_), KeyIndex::Repeats::kRefuse));
    sole_->held = std::make_shared<HeldSource>(std::move(index), *std::move(values),
                                               spec_.memory().held_matches());
    return Status::OK();
  }

  /// Stops holding rows, and stores those that it has held.
  Status Spill() {
    holding_ = false;
    kept_bytes_ = 0;
    arrow::RecordBatchVector keys = std::exchange(kept_keys_, {});
    arrow::RecordBatchVector values = std::exchange(kept_, {});
    ARROW_RETURN_NOT_OK(sole_->before_spill());
    ARROW_RETURN_NOT_OK(IndexTable());
    for (size_t i = 0; i < values.size(); ++i) {
      ARROW_RETURN_NOT_OK(scratch_.stop().Poll());
      ARROW_RETURN_NOT_OK(
          Store(std::exchange(keys[i], nullptr), std::exchange(values[i], nullptr), true));
      if (bytes_ >= run_bytes_) ARROW_RETURN_NOT_OK(EndRun());
    }
    return Status::OK();
  }

  /// Fills `addresses_`, unless the table's keys are too many.
  Status IndexTable() {
    const std::vector<table::FragmentEntry>& fragments = sole_->head.manifest().fragments;
    int64_t room = std::min<int64_t>(spec_.memory().table_keys(), INT32_MAX);
    int64_t rows = 0;
    for (const table::FragmentEntry& entry : fragments) rows += entry.physical_rows();
    if (rows * kRowCost > room) return Status::OK();
    arrow::RecordBatchVector keys;
    const Status read = KeySource{.fragments = fragments}.Read(scratch_, [&](const BatchPtr& some) {
      room -= KeyIndex::MemoryFor(*keys.emplace_back(some));
      return room < 0 ? Status::CapacityError("the keys do not fit") : Status::OK();
    });
    // The order is only a gain. A fault of the table shows again when the keys are matched.
    if (!read.ok() || keys.empty()) return scratch_.stop().Poll();
    return KeyIndex::Build(std::move(keys), KeyIndex::Repeats::kKeepFirst).Value(&addresses_);
  }

  /// Another driver that commits the job removes these files. Then only the hash is of use.
  Status UnlessCommitted(Status status) {
    if (status.ok() || !scratch_.folder().named()) return status;
    if (!scratch_.folder().Recheck().ValueOr(std::nullopt)) return status;
    hash_only_ = true;
    rows_ = bytes_ = 0;
    return Status::OK();
  }

  /// The numbers in `keys` count from the start of the part.
  Status Store(BatchPtr keys, const BatchPtr& batch, bool lasts = false) {
    keys = Renumbered(*keys, [&](uint64_t number) { return number - run_start_; });
    rows_ += batch->num_rows();
    bytes_ += BytesOf(*batch) + batch->num_rows() * kRowCost;
    if (spec_.join == Join::kKey) key_memory_ += KeyIndex::MemoryFor(*keys);
    if (spec_.join == Join::kKey && !addresses_) {
      ARROW_RETURN_NOT_OK(keys_.Append(*keys));
      return values_.Append(*batch);
    }
    ARROW_ASSIGN_OR_RAISE(held_.emplace_back(), lasts ? batch : Lasting(batch));
    if (!addresses_) return AddAddresses(*keys);
    addresses_->Find(*keys, route_);
    bytes_ += BytesOf(*keys);
    return (lasts ? keys : Lasting(keys)).Value(&held_keys_.emplace_back());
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
    if (addresses_) {
      ARROW_ASSIGN_OR_RAISE(run.values, WriteHeldWithKeys());
      ARROW_ASSIGN_OR_RAISE(run.index, keys_.Finish());
    } else if (spec_.join == Join::kKey) {
      ARROW_ASSIGN_OR_RAISE(run.values, values_.Finish());
      ARROW_ASSIGN_OR_RAISE(run.index, keys_.Finish());
    } else {
      SortByKey(route_);
      ARROW_ASSIGN_OR_RAISE(run.values, WriteHeld());
      ARROW_ASSIGN_OR_RAISE(run.index, scratch_.WritePairs(std::exchange(route_, {})));
    }
    if (run.index.rows > 0) part_.runs.push_back(std::move(run));
    run_bytes_ = std::min(run_bytes_ + run_bytes_ / 8, largest_run());
    run_start_ += rows_;
    rows_ = bytes_ = 0;
    return Status::OK();
  }

  Result<SpillFile> WriteHeld() {
    if (bytes_ / rows_ < kLargeRow && !std::ranges::is_sorted(route_, {}, &Pair::value)) {
      ARROW_ASSIGN_OR_RAISE(const auto all, HeldValues::Make(std::exchange(held_, {})));
      return scratch_.WriteInOrder(scratch_.ForValues(), all, route_);
    }
    for (const BatchPtr& batch : std::exchange(held_, {}))
      ARROW_RETURN_NOT_OK(values_.Append(*batch));
    return values_.Finish();
  }

  /// The rows that have no address come last. They may yet match, after another writer's commit.
  Result<SpillFile> WriteHeldWithKeys() {
    SortByKey(route_);
    std::vector<bool> routed(rows_);
    for (const Pair& pair : route_) routed[pair.value] = true;
    for (int64_t row = 0; row < rows_; ++row) {
      if (!routed[row]) route_.Push({UINT64_MAX, static_cast<uint64_t>(row)});
    }
    PoolVector<uint64_t> before(rows_);
    std::ranges::transform(route_, before.begin(), &Pair::value);
    ARROW_ASSIGN_OR_RAISE(SpillFile values, WriteHeld());
    PoolVector<uint64_t> after(rows_);
    for (int64_t i = 0; i < rows_; ++i) after[static_cast<int64_t>(before[i])] = route_[i].value;
    route_.Truncate(0);
    for (const BatchPtr& keys : std::exchange(held_keys_, {})) {
      ARROW_RETURN_NOT_OK(
          keys_.Append(*Renumbered(*keys, [&](uint64_t old) { return after.data()[old]; })));
    }
    return values;
  }

  bool hash_only_;
  SoleWriter* const sole_;
  bool holding_;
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
  /// While it is holding rows.
  arrow::RecordBatchVector kept_keys_;
  arrow::RecordBatchVector kept_;
  int64_t kept_bytes_ = 0;
  /// The table's keys, with their addresses as their numbers.
  std::optional<KeyIndex> addresses_;
  /// Of the current run.
  int64_t run_start_ = 0;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  int64_t key_memory_ = 0;
  arrow::RecordBatchVector held_;
  arrow::RecordBatchVector held_keys_;
  Pairs route_;
};

}  // namespace

Result<Part> WritePart(Scratch& scratch, arrow::RecordBatchReader& data,
                       const AddressesOfOffsets& addresses_of, SoleWriter* sole, bool hash_only) {
  ARROW_ASSIGN_OR_RAISE(auto key_fields, KeyFields(scratch.spec()));
  PartWriter writer(scratch, std::move(key_fields), addresses_of, sole, hash_only);
  while (true) {
    ARROW_RETURN_NOT_OK(scratch.stop().Poll());
    ARROW_ASSIGN_OR_RAISE(const BatchPtr batch, data.Next());
    if (!batch) return writer.Finish();
    ARROW_RETURN_NOT_OK(writer.Write(batch));
  }
}

}  // namespace pennon::job
