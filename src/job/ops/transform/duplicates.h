#pragma once

#include <deque>
#include <unordered_map>

#include "job/calls/computed.h"
#include "job/spec.h"

namespace pennon::job {

/// Lets rows with equal inputs share one call. It remembers the newest answers that fit into its
/// memory. Not thread-safe.
class Duplicates {
 public:
  /// The answer for some inputs. It is awaited until it has values or a failure.
  struct Answer {
    std::shared_ptr<arrow::RecordBatch> values;
    int64_t position = 0;
    std::optional<std::string> failure;
  };

  /// Rows of one batch that take the answers of other rows, each its own.
  struct Followers {
    RowSet rows;
    std::vector<std::shared_ptr<const Answer>> answers;

    bool answered() const;
    /// Call once they are answered.
    Result<std::vector<Computed>> Gather() const;
  };

  /// Null unless the job deduplicates.
  static std::shared_ptr<Duplicates> For(const Spec& spec);
  explicit Duplicates(int64_t max_bytes) : max_bytes_(max_bytes) {}

  /// `inputs` has a hash for each of `rows`. Gives those rows that need no call.
  Followers Claim(const RowSet& rows, std::span<const uint64_t> inputs);
  /// Takes the answer for rows that did need one.
  void Note(const Computed& computed, std::span<const uint64_t> inputs);

 private:
  struct Noted {
    std::vector<uint64_t> inputs;
    int64_t bytes = 0;
  };

  const int64_t max_bytes_;
  std::unordered_map<uint64_t, std::shared_ptr<Answer>> answers_;
  /// Oldest first.
  std::deque<Noted> noted_;
  int64_t bytes_ = 0;
};

}  // namespace pennon::job
