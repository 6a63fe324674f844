// Members are grouped by their high 16 bits, the key, into containers of the low 16 bits.
//
//   without runs:  u32 12346 | u32 count
//   with runs:     u16 12347 | u16 count - 1 | a bit for each container: whether it holds runs
//   then:          (u16 key, u16 members - 1)[count] | u32 position[count] | the containers
//
// With runs and under four containers, the positions are left out. A container is a u16 number of
// runs and (u16 first, u16 length - 1) for each; else up to 4096 sorted u16; else 65536 bits.
#include "base/roaring.h"

#include <algorithm>
#include <array>
#include <vector>

namespace pennon {
namespace {

constexpr uint32_t kPlainCookie = 12346;
constexpr uint16_t kRunCookie = 12347;
constexpr int64_t kContainerSpan = 1 << 16;
constexpr int64_t kLargestArray = 4096;
constexpr int64_t kBitsetBytes = kContainerSpan / 8;

bool HasPositions(bool with_runs, int64_t containers) { return !with_runs || containers >= 4; }

Status ReadRuns(Cursor& cursor, int64_t base, RowSet& members) {
  Cursor runs(cursor.Take(uint64_t{4} * cursor.Read<uint16_t>()));
  for (int64_t end = 0; runs.remaining() > 0;) {
    const int64_t first = runs.Read<uint16_t>();
    if (first < end) return Corrupt("Roaring bitmap has runs that overlap or are out of order");
    end = first + runs.Read<uint16_t>() + 1;
    if (end > kContainerSpan) return Corrupt("Roaring bitmap has a run that leaves its container");
    members.Add({base + first, base + end});
  }
  return Status::OK();
}

Status ReadArray(Cursor& cursor, int64_t base, int64_t size, RowSet& members) {
  Cursor values(cursor.Take(2 * size));
  for (int64_t previous = -1; values.remaining() > 0;) {
    const int64_t value = values.Read<uint16_t>();
    if (value <= previous) return Corrupt("Roaring bitmap has members out of order");
    members.Add(base + value);
    previous = value;
  }
  return Status::OK();
}

void ReadBitset(Cursor& cursor, int64_t base, RowSet& members) {
  for (Cursor words(cursor.Take(kBitsetBytes)); words.remaining() > 0; base += 64) {
    for (auto word = words.Read<uint64_t>(); word != 0;) {
      const int first = std::countr_zero(word);
      members.Add({base + first, base + first + std::countr_one(word >> first)});
      word &= word + (uint64_t{1} << first);  // The carry clears the lowest run of ones.
    }
  }
}

struct Container {
  uint16_t key = 0;
  int64_t size = 0;
  bool holds_runs = false;
  std::string body;
};

/// Stores `lows`, which is not empty, in whichever form is smallest.
Container MakeContainer(int64_t key, const RowSet& lows) {
  Container container{.key = static_cast<uint16_t>(key), .size = lows.size()};
  std::string& body = container.body;
  const int64_t runs = std::ssize(lows.ranges());
  container.holds_runs = 2 + 4 * runs < std::min(2 * lows.size(), kBitsetBytes);
  if (container.holds_runs) {
    AppendInteger(body, static_cast<uint16_t>(runs));
    for (const Range run : lows.ranges()) {
      AppendInteger(body, static_cast<uint16_t>(run.begin));
      AppendInteger(body, static_cast<uint16_t>(run.size() - 1));
    }
  } else if (lows.size() <= kLargestArray) {
    for (const Range run : lows.ranges()) {
      for (int64_t low = run.begin; low < run.end; ++low) {
        AppendInteger(body, static_cast<uint16_t>(low));
      }
    }
  } else {
    std::array<uint8_t, kBitsetBytes> bits{};
    for (const Range run : lows.ranges()) {
      for (int64_t low = run.begin; low < run.end; ++low) bits[low / 8] |= 1 << low % 8;
    }
    body = AsText(bits);
  }
  return container;
}

std::vector<Container> MakeContainers(const RowSet& members) {
  std::vector<Container> containers;
  int64_t done = 0;
  for (const Range range : members.ranges()) {
    while (done < range.end) {
      const int64_t key = std::max(done, range.begin) / kContainerSpan;
      const int64_t base = key * kContainerSpan;
      done = base + kContainerSpan;
      containers.push_back(MakeContainer(key, members.Within({base, done}, -base)));
    }
  }
  return containers;
}

}  // namespace

Result<RowSet> ParseRoaring(Bytes bytes) {
  Cursor cursor(bytes);
  const auto cookie = cursor.Read<uint32_t>();
  const bool with_runs = (cookie & 0xFFFF) == kRunCookie;
  if (cursor.ok() && !with_runs && cookie != kPlainCookie) {
    return Corrupt("Roaring bitmap starts with the unknown cookie ", cookie);
  }
  const int64_t count = with_runs ? (cookie >> 16) + 1 : cursor.Read<uint32_t>();
  const Bytes run_flags = cursor.Take(with_runs ? CeilDiv(count, 8) : 0);
  Cursor headers(cursor.Take(4 * count));
  Cursor positions(cursor.Take(HasPositions(with_runs, count) ? 4 * count : 0));
  ARROW_RETURN_NOT_OK(cursor.Check("Roaring bitmap"));

  RowSet members;
  for (int64_t i = 0, previous_key = -1; i < count; ++i) {
    const int64_t key = headers.Read<uint16_t>();
    const int64_t size = headers.Read<uint16_t>() + 1;
    if (key <= previous_key) return Corrupt("Roaring bitmap has containers out of order");
    previous_key = key;
    if (positions.remaining() > 0 && positions.Read<uint32_t>() != cursor.position()) {
      return Corrupt("Roaring bitmap gives a wrong position for container ", i);
    }
    const int64_t base = key * kContainerSpan;
    const int64_t before = members.size();
    if (with_runs && (run_flags[i / 8] >> i % 8 & 1) != 0) {
      ARROW_RETURN_NOT_OK(ReadRuns(cursor, base, members));
    } else if (size <= kLargestArray) {
      ARROW_RETURN_NOT_OK(ReadArray(cursor, base, size, members));
    } else {
      ReadBitset(cursor, base, members);
    }
    ARROW_RETURN_NOT_OK(cursor.Check("Roaring bitmap"));
    if (members.size() - before != size) {
      return Corrupt("Roaring bitmap has ", members.size() - before, " members in container ", i,
                     ", which claims ", size);
    }
  }
  if (cursor.remaining() > 0) {
    return Corrupt("Roaring bitmap is followed by ", cursor.remaining(), " stray bytes");
  }
  return members;
}

std::string SerializeRoaring(const RowSet& members) {
  const std::vector<Container> containers = MakeContainers(members);
  const int64_t count = std::ssize(containers);
  const bool with_runs = std::ranges::any_of(containers, &Container::holds_runs);
  std::string out;
  if (with_runs) {
    AppendInteger(out, kRunCookie);
    AppendInteger(out, static_cast<uint16_t>(count - 1));
    std::vector<uint8_t> run_flags(CeilDiv(count, 8));
    for (int64_t i = 0; i < count; ++i) run_flags[i / 8] |= int{containers[i].holds_runs} << i % 8;
    out += AsText(run_flags);
  } else {
    AppendInteger(out, kPlainCookie);
    AppendInteger(out, static_cast<uint32_t>(count));
  }
  for (const Container& container : containers) {
    AppendInteger(out, container.key);
    AppendInteger(out, static_cast<uint16_t>(container.size - 1));
  }
  if (HasPositions(with_runs, count)) {
    size_t position = out.size() + 4 * containers.size();
    for (const Container& container : containers) {
      AppendInteger(out, static_cast<uint32_t>(position));
      position += container.body.size();
    }
  }
  for (const Container& container : containers) out += container.body;
  return out;
}

}  // namespace pennon
