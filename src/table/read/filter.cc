#include "table/read/filter.h"

#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

#include "codec/booleans.h"
#include "codec/levels.h"
#include "sql/memory_cap.h"

namespace pennon::table {
namespace {

/// Rows that may still match. Ruling one out only clears a bit, since reading a set of many short
/// ranges costs more than reading them with their gaps.
class Candidates {
 public:
  explicit Candidates(RowSet rows) : rows_(std::move(rows)) {}

  /// What the next step must read.
  const RowSet& rows() const { return rows_; }

  /// Takes a flag for each of `rows()`.
  void Keep(const ByteVector& flags) {
    Mask kept;
    kept.Fill(codec::MaskWords(flags.size()), 0);
    codec::BytesToBits(flags.data(), flags.size(), reinterpret_cast<uint8_t*>(kept.data()));
    std::transform(left_.begin(), left_.end(), kept.begin(), kept.begin(), std::bit_and());
    left_ = std::move(kept);
  }

  /// Takes from `rows()` what is ruled out, as far as that pays.
  void Narrow() {
    constexpr int64_t kBlockWords = 16;
    constexpr int64_t kSparse = 32;
    RowSet blocks;
    int64_t count = 0;
    int64_t words = 0;
    for (int64_t first = 0; first < left_.size(); first += kBlockWords) {
      const int64_t size = std::min(kBlockWords, left_.size() - first);
      const int64_t here = arrow::internal::CountSetBits(
          reinterpret_cast<const uint8_t*>(&left_[first]), 0, 64 * size);
      if (here == 0) continue;
      count += here;
      blocks.Add({64 * first, 64 * (first + size)});
      std::memmove(&left_[words], &left_[first], 8 * size);
      words += size;
    }
    if (!left_.empty()) rows_ = rows_.Select(blocks);
    left_.Truncate(words);
    if (count * kSparse < rows_.size()) NarrowFully();
  }

  void NarrowFully() {
    if (left_.empty()) return;
    RowSet positions;
    arrow::internal::VisitSetBitRunsVoid(
        reinterpret_cast<const uint8_t*>(left_.data()), 0, rows_.size(),
        [&](int64_t first, int64_t count) { positions.Add({first, first + count}); });
    rows_ = rows_.Select(positions);
    left_.Truncate(0);
  }

 private:
  using Mask = PoolVector<uint64_t>;

  RowSet rows_;
  /// A bit for each of `rows_`. Empty if all of them are left.
  Mask left_;
};

Result<ByteVector> TestAll(const FragmentReader& reader, const sql::Expression& condition,
                           const RowSet& rows, int64_t max_bytes) {
  const int64_t most = max_bytes / 4 / reader.row_bytes() + 1;
  sql::MemoryCap cap(max_bytes / 2);
  ByteVector all;
  for (RowSet next = rows.From(0, most); !next.empty();) {
    ARROW_ASSIGN_OR_RAISE(ByteVector flags, reader.Test(condition, next, max_bytes));
    if (flags.size() == rows.size()) return flags;
    all.Append(flags);
    next = rows.From(next.Slice(flags.size() - 1, 1).bounds().end, most);
  }
  return all;
}

}  // namespace

Result<std::optional<Filter>> Filter::Bind(std::string_view text, const file::Schema& schema) {
  if (text.empty()) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const sql::Expression whole,
                        In(sql::Expression::BindFilter(text, *SqlSchema(schema)), "filter"));
  ARROW_ASSIGN_OR_RAISE(const Projection all, Projection::Nested(schema, whole.columns()));
  Filter filter;
  filter.fields_ = all.fields();
  filter.numbers_ = all.numbers();
  for (sql::Expression& condition : whole.Steps()) {
    ARROW_ASSIGN_OR_RAISE(Projection inputs, Projection::Nested(schema, condition.columns()));
    filter.steps_.push_back({std::move(condition), std::move(inputs)});
  }
  return filter;
}

Result<RowSet> Filter::Match(RowSet rows, const OpenStep& open, int64_t max_bytes) const {
  Candidates candidates(std::move(rows));
  for (size_t step = 0; step < steps_.size(); ++step) {
    const sql::Expression& condition = steps_[step].condition;
    if (condition.can_fail()) {
      candidates.NarrowFully();
    } else {
      candidates.Narrow();
    }
    if (candidates.rows().empty()) break;
    ARROW_ASSIGN_OR_RAISE(const FragmentReader* reader, open(step));
    ARROW_ASSIGN_OR_RAISE(const ByteVector flags,
                          TestAll(*reader, condition, candidates.rows(), max_bytes));
    candidates.Keep(flags);
  }
  candidates.NarrowFully();
  return candidates.rows();
}

}  // namespace pennon::table
