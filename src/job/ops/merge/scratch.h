#pragma once

#include "job/ops/merge/held_values.h"
#include "job/ops/merge/pairs.h"
#include "job/ops/merge/spill_file.h"
#include "job/spec.h"
#include "table/job_folder.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// A row this large is worth a request of its own, so such rows are never sorted.
inline constexpr int64_t kLargeRow = 32 << 10;

/// Reads and writes the spill files of one task of a merge, within its memory. Not thread-safe.
class Scratch {
 public:
  /// The names of new files start with `prefix`, and `files` owns them. The references must outlive
  /// it. `tasks_at_once` is for a step that runs more than a merge usually does.
  Scratch(const Spec& spec, const table::JobFolder& folder, std::string prefix, StopCheck stop,
          io::UncommittedFiles& files, int tasks_at_once = 0);

  const Spec& spec() const { return spec_; }
  const table::JobFolder& folder() const { return folder_; }
  const StopCheck& stop() const { return stop_; }
  io::UncommittedFiles& files() { return files_; }
  const MemoryBudget::MergeShares& memory() const { return memory_; }
  /// How much to hold at once, up to `most`, so that each of its pieces is worth a read of its own.
  /// Holding more would be slower: it touches fresh memory, and misses the caches.
  int64_t EnoughFor(int64_t pieces, int64_t most) const;

  /// The targets as the values are held on their way. Their dictionaries have wide keys, since a
  /// run may have more labels than any one fragment gets.
  const std::vector<file::Field>& value_fields() const { return value_fields_; }

  table::DataSettings ForValues() const;
  table::DataSettings ForIndex(std::vector<file::Field> fields) const;

  Result<table::StoredRows> OpenValues(const SpillFile& spill) const;
  /// Gives the rows a batch at a time.
  Status Read(const SpillRange& range, std::span<const file::Field> fields,
              const std::function<Status(const BatchPtr&)>& use) const;
  /// Appends them to `pairs`.
  Status ReadPairs(const SpillRange& range, Pairs& pairs) const;

  /// `pairs` are sorted by the upper halves of their keys, which make the sections.
  Result<SpillFile> WritePairs(const Pairs& pairs);
  /// Writes the rows of `values` that the values of `order` name, and numbers those anew.
  Result<SpillFile> WriteInOrder(table::DataSettings settings, const HeldValues& values,
                                 Pairs& order);

 private:
  int64_t worth_a_read() const;

  const Spec& spec_;
  const table::JobFolder& folder_;
  const std::string prefix_;
  const StopCheck stop_;
  const MemoryBudget::MergeShares memory_;
  std::vector<file::Field> value_fields_;
  io::UncommittedFiles& files_;
};

/// A spill file in the making. It creates no file before the first row, and none at all without
/// fields.
class SpillWriter {
 public:
  SpillWriter(table::DataSettings settings, io::UncommittedFiles& files)
      : settings_(std::move(settings)), files_(files) {}

  int64_t rows() const { return rows_; }
  Status Append(const arrow::RecordBatch& batch);
  /// Afterwards it writes another.
  Result<SpillFile> Finish();

 private:
  const table::DataSettings settings_;
  io::UncommittedFiles& files_;
  std::optional<table::DataWriter> writer_;
  int64_t rows_ = 0;
};

}  // namespace pennon::job
