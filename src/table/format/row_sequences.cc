#include "table/format/row_sequences.h"

#include <algorithm>

#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bit_util.h>

namespace pennon::table {
namespace {

using proto::Message;
using proto::Writer;

/// The cases of a U64Segment.
enum Segment : uint8_t { kRange = 1, kHoles = 2, kBitmap = 3, kSorted = 4, kUnsorted = 5 };

/// An EncodedU64Array: offsets of 2 or 4 bytes from a base, or plain values. A sum that overflows
/// becomes `UINT64_MAX`.
std::vector<uint64_t> ParseArray(const Message& array) {
  std::vector<uint64_t> values;
  for (const uint32_t form : {1, 2, 3}) {
    const uint64_t base = form == 3 ? 0 : array.Sub(form).Int(1);
    const size_t width = size_t{1} << form;
    for (Cursor in(AsBytes(array.Sub(form).Text(2))); in.remaining() >= width;) {
      const uint64_t offset = in.ReadUnsigned(static_cast<int64_t>(width));
      values.push_back(base + std::min(offset, UINT64_MAX - base));
    }
  }
  return values;
}

/// Appends a U64Segment, which has at most `most` values.
Status ParseSegment(const Message& segment, int64_t most, RowSequence& out) {
  for (const proto::Field& form : segment) {
    const Message body = form.Sub();
    if (form.number() == kSorted || form.number() == kUnsorted) {
      for (const uint64_t value : ParseArray(body)) {
        // No range can hold it, so it could not be written again.
        if (value == UINT64_MAX) return Corrupt("a row sequence has a number that is too large");
        out.Append(value, 1);
      }
      continue;
    }
    uint64_t next = body.Int(1);
    const uint64_t end = body.Int(2);
    if (form.number() > kUnsorted || end < next) return Corrupt("a row sequence is malformed");
    if (form.number() == kBitmap) {
      const Bytes bitmap = AsBytes(body.Text(3));
      if (end - next > 8 * bitmap.size()) return Corrupt("a row sequence's bitmap is cut short");
      if (end == next) continue;
      arrow::internal::VisitSetBitRunsVoid(
          bitmap.data(), 0, static_cast<int64_t>(end - next),
          [&](int64_t first, int64_t count) { out.Append(next + first, count); });
      continue;
    }
    std::vector<uint64_t> holes =
        form.number() == kHoles ? ParseArray(body.Sub(3)) : std::vector<uint64_t>();
    holes.push_back(end);
    for (const uint64_t hole : holes) {
      if (hole < next || std::cmp_greater(hole - next, most - out.size())) {
        return Corrupt("a row sequence is out of order, or longer than its fragment");
      }
      out.Append(next, static_cast<int64_t>(hole - next));
      next = hole + 1;
    }
  }
  return Status::OK();
}

Result<RowSequence> Checked(RowSequence sequence, int64_t rows, const proto::Parser& parser) {
  ARROW_RETURN_NOT_OK(parser.Check("a row sequence"));
  if (sequence.size() == rows) return sequence;
  return Corrupt("a row sequence has ", sequence.size(), " entries for ", rows, " rows");
}

Writer RangeOf(uint64_t first, uint64_t end) { return Writer().Int(1, first).Int(2, end); }

}  // namespace

Result<RowSequence> RowSequence::ParseIds(std::string_view message, int64_t rows) {
  proto::Parser parser;
  RowSequence ids = Ids();
  for (const Message& segment : parser.Parse(message).Subs(1)) {
    ARROW_RETURN_NOT_OK(ParseSegment(segment, rows, ids));
    if (ids.size() > rows) break;
  }
  return Checked(std::move(ids), rows, parser);
}

Result<RowSequence> RowSequence::ParseVersions(std::string_view message, int64_t rows) {
  proto::Parser parser;
  RowSequence versions = Versions();
  for (const Message& run : parser.Parse(message).Subs(1)) {
    // Only the number of values in a run's span means anything.
    RowSequence span = Ids();
    ARROW_RETURN_NOT_OK(ParseSegment(run.Sub(1), rows, span));
    versions.Append(run.Int(2), span.size());
  }
  return Checked(std::move(versions), rows, parser);
}

std::string RowSequence::Serialize() const {
  if (step_ != 0) return SerializeIds();
  Writer out;
  for (const auto& [rows, version] : runs_) {
    out.Sub(1,
            Writer().Sub(1, Writer().Sub(kRange, RangeOf(rows.begin, rows.end))).Int(2, version));
  }
  return out.Finish();
}

// Runs that ascend in small steps share a bitmap. Any other run is a range.
std::string RowSequence::SerializeIds() const {
  constexpr uint64_t kBitsForARange = 128;
  Writer out;
  for (auto first = runs_.begin(); first != runs_.end();) {
    const auto last = std::adjacent_find(first, runs_.end(), [](const Run& run, const Run& next) {
      return next.first < run.first + run.rows.size() || next.first - run.first > kBitsForARange;
    });
    const std::span<const Run> group(first, last == runs_.end() ? last : last + 1);
    const uint64_t start = first->first;
    const uint64_t end = group.back().first + group.back().rows.size();
    first += std::ssize(group);
    if (group.size() == 1) {
      out.Sub(1, Writer().Sub(kRange, RangeOf(start, end)));
      continue;
    }
    std::vector<uint8_t> bitmap((end - start + 7) / 8);
    for (const Run& run : group) {
      arrow::bit_util::SetBitsTo(bitmap.data(), static_cast<int64_t>(run.first - start),
                                 run.rows.size(), true);
    }
    out.Sub(1, Writer().Sub(kBitmap, RangeOf(start, end).Text(3, AsText(bitmap))));
  }
  return out.Finish();
}

RowSequence& RowSequence::Append(uint64_t first, int64_t count) {
  if (count == 0) return *this;
  if (!runs_.empty() && runs_.back().first + step_ * runs_.back().rows.size() == first) {
    runs_.back().rows.end += count;
  } else {
    runs_.push_back({{size(), size() + count}, first});
  }
  return *this;
}

template <typename Visit>
void RowSequence::ForRuns(Range rows, const Visit& visit) const {
  auto run =
      std::ranges::partition_point(runs_, [&](const Run& r) { return r.rows.end <= rows.begin; });
  for (; rows.size() > 0; rows.begin = run++->rows.end) {
    visit(run->first + step_ * (rows.begin - run->rows.begin),
          std::min(rows.end, run->rows.end) - rows.begin);
  }
}

void RowSequence::Append(const RowSequence& other, Range rows) {
  other.ForRuns(rows, [&](uint64_t first, int64_t count) { Append(first, count); });
}

void RowSequence::Get(const RowSet& rows, uint64_t* out) const {
  for (const Range range : rows.ranges()) {
    ForRuns(range, [&](uint64_t first, int64_t count) {
      for (int64_t i = 0; i < count; ++i) *out++ = first + step_ * i;
    });
  }
}

}  // namespace pennon::table
