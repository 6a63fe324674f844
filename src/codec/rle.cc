#include "codec/rle.h"

#include <algorithm>

#include "codec/bit_words.h"

namespace pennon::codec {
namespace {

constexpr int64_t kLongestRun = 255;

/// Calls `visit(first, starts)`, where bit i of `starts` says that value `first + i` differs from
/// the one before it. Skips the blocks in which none does.
template <typename T, typename Isa, typename Visit>
PENNON_KERNEL inline void ForEachChange(Isa isa, const uint8_t* values, int64_t count,
                                        Visit visit) {
  ForEachBlock(count - 1, [=](int64_t first, int64_t size) PENNON_KERNEL {
    const uint8_t* block = values + first * sizeof(T);
    const uint64_t starts = BitsWhere(isa, size, [=](int64_t i) {
      return Load<T>(block + i * sizeof(T)) != Load<T>(block + (i + 1) * sizeof(T));
    });
    if (starts != 0) visit(first + 1, starts);
  });
}

/// Expands runs until `count` values are written, and returns how many were.
template <typename Isa, typename T>
PENNON_KERNEL inline int64_t Expand(const uint8_t* run_values, Bytes run_lengths, int64_t count,
                                    uint8_t* values) {
  using Words = typename Isa::Words;
  constexpr int64_t kVector = sizeof(Words) / sizeof(T);
  // Whole strides are written past a run's end, for the next run to overwrite: a short run then
  // takes no branch that depends on its length.
  constexpr int64_t kStride = std::max<int64_t>(kVector, 8);
  int64_t done = 0;
  for (size_t run = 0; run < run_lengths.size() && done < count; ++run) {
    const T value = Load<T>(run_values + run * sizeof(T));
    const int64_t end = std::min(done + run_lengths[run], count);
    if (end + kStride <= count) [[likely]] {
      const Words repeated = Words{} + Repeat<T>(value);
      do {
        for (int64_t i = 0; i < kStride; i += kVector) {
          std::memcpy(values + (done + i) * sizeof(T), &repeated, sizeof repeated);
        }
        done += kStride;
      } while (done < end);
    } else {
      for (; done < end; ++done) Store(values + done * sizeof(T), value);
    }
    done = end;
  }
  return done;
}

}  // namespace

int64_t CountRuns(const uint8_t* values, int64_t count, int value_bytes) {
  if (count == 0) return 0;
  return Dispatch(value_bytes, [=]<typename T>(auto isa, T) PENNON_KERNEL {
    int64_t runs = 0;
    int64_t open = 0;  // Where the unfinished run starts.
    ForEachChange<T>(isa, values, count, [&](int64_t first, uint64_t starts) PENNON_KERNEL {
      // Only a run that began in an earlier block can be long enough to be split.
      runs += CeilDiv(first + std::countr_zero(starts) - open, kLongestRun);
      runs += std::popcount(starts) - 1;
      open = first + 63 - std::countl_zero(starts);
    });
    return runs + CeilDiv(count - open, kLongestRun);
  });
}

int64_t EncodeRuns(const uint8_t* values, int64_t count, int value_bytes, uint8_t* run_values,
                   uint8_t* run_lengths) {
  if (count == 0) return 0;
  return Dispatch(value_bytes, [=]<typename T>(auto isa, T) PENNON_KERNEL {
    int64_t runs = 0;
    int64_t open = 0;
    const auto close = [&](int64_t end) PENNON_KERNEL {
      Store(run_values + runs * sizeof(T), Load<T>(values + open * sizeof(T)));
      run_lengths[runs++] = static_cast<uint8_t>(end - open);
      open = end;
    };
    const auto split_before = [&](int64_t end) PENNON_KERNEL {
      while (end - open > kLongestRun) close(open + kLongestRun);
    };
    ForEachChange<T>(isa, values, count, [&](int64_t first, uint64_t starts) PENNON_KERNEL {
      split_before(first + std::countr_zero(starts));
      for (; starts != 0; starts &= starts - 1) close(first + std::countr_zero(starts));
    });
    split_before(count);
    close(count);
    return runs;
  });
}

Status DecodeRuns(Bytes run_values, Bytes run_lengths, int value_bytes, int64_t count,
                  uint8_t* values) {
  if (run_values.size() != run_lengths.size() * value_bytes) {
    return Corrupt("run-length data has ", run_lengths.size(), " lengths, but ", run_values.size(),
                   " bytes of ", value_bytes, "-byte values");
  }
  if (AsText(run_lengths).find('\0') != std::string_view::npos) {
    return Corrupt("run-length data has an empty run");
  }
  // Wide unaligned stores often cross a cache line, which costs a short run more than they save.
  const bool short_runs = count * value_bytes < 32 * std::ssize(run_lengths);
  const int64_t written =
      Dispatch(value_bytes, [=]<typename Isa, typename T>(Isa, T) PENNON_KERNEL {
        return short_runs ? Expand<Portable, T>(run_values.data(), run_lengths, count, values)
                          : Expand<Isa, T>(run_values.data(), run_lengths, count, values);
      });
  if (written != count) return Corrupt("run-length data holds ", written, " values, not ", count);
  return Status::OK();
}

}  // namespace pennon::codec
