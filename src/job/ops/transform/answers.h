#pragma once

#include <map>

#include "job/calls/computed.h"

namespace pennon::job {

/// Puts the answers for one fragment back into the order of its rows. Not thread-safe.
class Answers {
 public:
  /// Notes a batch, which comes after all earlier ones. Its inputs count until it is answered.
  void Await(RowSet rows, int64_t input_bytes);
  /// Takes the answer for some of the awaited rows.
  void Add(Computed answer);

  /// The first row that is awaited. All answers before it can be written.
  int64_t frontier() const;
  /// The first row of the last answer that it holds, or -1.
  int64_t last_held() const { return held_.empty() ? -1 : held_.rbegin()->first; }

  int64_t input_bytes() const { return input_bytes_; }
  int64_t answer_bytes() const { return answer_bytes_; }

  /// Takes out the answers for the rows before `end`, each wholly after the one before it.
  std::vector<Computed> TakeBefore(int64_t end);

 private:
  struct Batch {
    RowSet rows;
    int64_t bytes;
  };
  struct Held {
    Computed answer;
    int64_t bytes;
  };

  /// Both by their first rows.
  std::map<int64_t, Batch> awaited_;
  std::map<int64_t, Held> held_;
  int64_t input_bytes_ = 0;
  int64_t answer_bytes_ = 0;
};

}  // namespace pennon::job
