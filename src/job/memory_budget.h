// How a job's `memory_limit` is shared out. An eighth is always for the cache of metadata.
#pragma once

#include <algorithm>

#include "base/error.h"

namespace pennon::job {

class MemoryBudget {
 public:
  /// The shares of a transform. Its rows have half of the limit, from their reading until they are
  /// written, and its writers three eighths.
  struct TransformShares {
    /// These three are for one thread. Beside what it reads ahead, it holds its next batch.
    int64_t read_ahead;
    int64_t batch;
    int64_t writer;
    /// The rest of the rows' half, for the inputs and unwritten answers of all threads' calls.
    int64_t in_flight;
  };

  /// The shares of one task of a merge. A task does not use them all at once.
  struct MergeShares {
    int64_t all;
    /// A hash table of the source's keys, or the keys that are about to be spilled.
    int64_t keys = all / 2;
    /// The values of one run of the source, which are sorted in memory.
    int64_t run = all / 4;
    int64_t value_writer = all / 4;
    int64_t index_writer = all / 8;
    /// The pairs of addresses and positions that are sorted together.
    int64_t pairs = all / 8;
    int64_t matches = all / 16;
    int64_t read_ahead = all / 16;
    int64_t batch = all / 32;
  };

  explicit MemoryBudget(int64_t limit) : limit_(limit) {}

  Status Check() const {
    constexpr int64_t kLeast = 1 << 20;
    if (limit_ >= kLeast) return Status::OK();
    return Status::Invalid("memory_limit is in bytes, and must be at least ", kLeast);
  }

  int64_t metadata_cache() const { return limit_ / 8; }
  /// For finding out which of the rows that another writer moved were edited.
  int64_t edit_tracking() const { return limit_ / 4; }

  /// For the writers of the fragments that rows move to.
  int64_t row_moves() const { return limit_ / 4; }
  /// For the answers that rows with equal inputs may share.
  int64_t shared_answers() const { return limit_ / 4; }
  /// For one of `tasks` that look for stale rows, while nothing is computed.
  int64_t survey(int tasks) const { return limit_ / 2 / tasks; }

  int64_t transform_tasks() const { return std::max<int64_t>(1, limit_ / (32 << 20)); }
  /// For `tasks` threads that together keep `batches` in or near the transform.
  TransformShares ForTransform(int tasks, int batches) const {
    const int64_t rows = limit_ / 2;
    const int64_t batch = rows / std::max(4, batches + 2 * tasks);
    const int64_t read_ahead = std::max(batch, rows / 3 / tasks - batch);
    return {.read_ahead = read_ahead,
            .batch = batch,
            .writer = limit_ / 8 * 3 / tasks,
            .in_flight = rows - tasks * (read_ahead + batch)};
  }

  int merge_tasks() const {
    return static_cast<int>(std::clamp<int64_t>(limit_ / (512 << 20), 2, 16));
  }
  /// How many tasks of a merge can each write a file of this size to an object store, in whole
  /// pages and parts.
  int remote_merge_tasks(int64_t file_bytes) const {
    constexpr int64_t kPartBytes = 8 << 20;
    const int64_t each = std::clamp(2 * file_bytes, kPartBytes, 6 * kPartBytes);
    return static_cast<int>(
        std::clamp<int64_t>(merge_tasks() * ForMerge().value_writer / each, merge_tasks(), 32));
  }
  /// For a source that is not spilled, and for its matches. The tasks then use under a quarter.
  int64_t held_source() const { return limit_ / 16 * 9 + limit_ / 32; }
  /// For the keys of the table, by which the runs of a larger source are sorted.
  int64_t table_keys() const { return limit_ / 6; }
  int64_t held_matches() const { return limit_ / 32; }
  /// For one of `tasks` that run at once, but never more than for one of `merge_tasks()`.
  MergeShares ForMerge(int tasks = 0) const {
    return {(limit_ - metadata_cache()) / std::max(tasks, merge_tasks())};
  }

 private:
  int64_t limit_;
};

}  // namespace pennon::job
