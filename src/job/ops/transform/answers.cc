#include "job/ops/transform/answers.h"

#include <arrow/record_batch.h>

#include "base/memory.h"

namespace pennon::job {

void Answers::Await(RowSet rows, int64_t input_bytes) {
  const int64_t first = rows.bounds().begin;
  awaited_.emplace(first, Batch{std::move(rows), input_bytes});
  input_bytes_ += input_bytes;
}

void Answers::Add(Computed answer) {
  // Arrow's own objects outweigh the value of a single row.
  constexpr int64_t kOverhead = 1024;
  const int64_t first = answer.rows.bounds().begin;
  const auto batch = std::prev(awaited_.upper_bound(first));
  batch->second.rows = batch->second.rows.Minus(answer.rows);
  if (batch->second.rows.empty()) {
    input_bytes_ -= batch->second.bytes;
    awaited_.erase(batch);
  }
  const int64_t bytes = kOverhead + (answer.values ? BytesOf(*answer.values) : 0);
  held_.emplace(first, Held{std::move(answer), bytes});
  answer_bytes_ += bytes;
}

int64_t Answers::frontier() const {
  return awaited_.empty() ? INT64_MAX : awaited_.begin()->second.rows.bounds().begin;
}

std::vector<Computed> Answers::TakeBefore(int64_t end) {
  std::vector<Computed> taken;
  while (!held_.empty() && held_.begin()->first < end) {
    auto node = held_.extract(held_.begin());
    Computed& whole = node.mapped().answer;
    // Carried values and computed ones may alternate within a batch.
    const int64_t next = std::min(end, held_.empty() ? INT64_MAX : held_.begin()->first);
    if (whole.rows.bounds().end <= next) {
      answer_bytes_ -= node.mapped().bytes;
      taken.push_back(std::move(whole));
      continue;
    }
    Computed& front = taken.emplace_back(Computed{whole.rows.Within({0, next})});
    whole.rows = whole.rows.Within({next, INT64_MAX});
    if (whole.values) {
      front.values = whole.values->Slice(0, front.rows.size());
      whole.values = whole.values->Slice(front.rows.size());
    }
    node.key() = whole.rows.bounds().begin;
    held_.insert(std::move(node));
  }
  return taken;
}

}  // namespace pennon::job
