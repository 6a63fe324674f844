#pragma once

#include <map>

#include "job/ops/transform/result_columns.h"
#include "table/computed/bound_definition.h"
#include "table/read/scan.h"

namespace pennon::job {

/// Gives the answers for one fragment of a computed column their stamps. Not thread-safe; `bound`
/// must outlive it.
class Stamper {
 public:
  static Result<Stamper> Open(const table::BoundDefinition& bound, const table::Storage& storage,
                              const table::Fragment& fragment, bool deduplicates);

  /// Hashes the inputs of a batch, and remembers them until all its rows are stamped.
  Status NoteInputs(const table::ScanBatch& batch, int64_t max_bytes);
  /// For rows of one such batch: hashes of all that the transform is given, and not of stand-ins.
  /// Only for a job that deduplicates.
  std::vector<uint64_t> KeysOf(const RowSet& rows) const;

  /// Those rows of stamped values from elsewhere that were computed from these very inputs. Their
  /// stamps are taken off.
  Result<Computed> Confirm(Computed carried) const;

  /// Adds the stamps to values in the types of `columns`. Rows without values get nulls: with the
  /// stamp of a failure if they have one, and else with none.
  Result<Computed> Stamp(Computed answer, const ResultColumns& columns);

 private:
  struct Batch {
    RowSet rows;
    std::vector<uint64_t> hashes;
    int64_t unstamped = 0;
    /// Empty if `hashes` serve.
    std::vector<uint64_t> keys;

    std::vector<uint64_t> Pick(const std::vector<uint64_t>& all, const RowSet& some) const;
  };

  const Batch& BatchOf(const RowSet& rows) const;
  std::vector<uint64_t> InputsOf(const RowSet& rows) const;

  const table::BoundDefinition* bound_ = nullptr;
  bool deduplicates_ = false;
  file::Field stamp_field_;
  std::shared_ptr<const file::ExternalBlobs> externals_;
  /// Set if other columns than the transform's inputs are hashed.
  std::optional<table::FragmentReader> stand_ins_;
  /// By the ends of their rows.
  std::map<int64_t, Batch> batches_;
};

}  // namespace pennon::job
