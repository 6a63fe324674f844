#include "job/ops/transform/duplicates.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/memory.h"

namespace pennon::job {

std::shared_ptr<Duplicates> Duplicates::For(const Spec& spec) {
  return spec.deduplicate ? std::make_shared<Duplicates>(spec.memory().shared_answers()) : nullptr;
}

bool Duplicates::Followers::answered() const {
  return std::ranges::all_of(answers, [](auto& each) { return each->values || each->failure; });
}

Result<std::vector<Computed>> Duplicates::Followers::Gather() const {
  std::vector<Computed> gathered;
  RowSet valued;
  arrow::RecordBatchVector values;
  auto next = answers.begin();
  rows.ForEach([&](int64_t row) {
    const Answer& answer = **next++;
    if (answer.failure) {
      gathered.push_back({RowSet({row, row + 1}), nullptr, answer.failure});
      return;
    }
    valued.Add(row);
    values.push_back(answer.values->Slice(answer.position, 1));
  });
  if (valued.empty()) return gathered;
  ARROW_ASSIGN_OR_RAISE(auto all, arrow::ConcatenateRecordBatches(values, Pool()));
  gathered.push_back({std::move(valued), std::move(all)});
  return gathered;
}

Duplicates::Followers Duplicates::Claim(const RowSet& rows, std::span<const uint64_t> inputs) {
  Followers followers;
  auto hash = inputs.begin();
  rows.ForEach([&](int64_t row) {
    std::shared_ptr<Answer>& answer = answers_[*hash++];
    if (!answer) {
      answer = std::make_shared<Answer>();
      return;
    }
    followers.rows.Add(row);
    followers.answers.push_back(answer);
  });
  return followers;
}

void Duplicates::Note(const Computed& computed, std::span<const uint64_t> inputs) {
  constexpr int64_t kBytesOfAnEntry = 160;
  Noted noted;
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    const auto found = answers_.find(inputs[i]);
    if (found == answers_.end() || found->second->values || found->second->failure) continue;
    *found->second = {computed.values, i, computed.failure};
    noted.inputs.push_back(inputs[i]);
  }
  if (noted.inputs.empty()) return;
  noted.bytes =
      kBytesOfAnEntry * std::ssize(inputs) + (computed.values ? BytesOf(*computed.values) : 0);
  bytes_ += noted.bytes;
  noted_.push_back(std::move(noted));
  for (; bytes_ > max_bytes_; noted_.pop_front()) {
    for (const uint64_t hash : noted_.front().inputs) answers_.erase(hash);
    bytes_ -= noted_.front().bytes;
  }
}

}  // namespace pennon::job
