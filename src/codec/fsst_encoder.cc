// Finding a symbol is a chain of dependent loads, and the next search cannot start before it ends.
// So the text is cut into lanes that advance in turn, and the processor overlaps their chains. As
// in the decoder, a lane runs across strings, and where each ended is looked up afterwards.
#include <algorithm>

#include "codec/fsst.h"
#include "codec/fsst_matcher.h"
#include "codec/fsst_wide_encoder.h"

namespace pennon::codec {
namespace {

constexpr int64_t kLanes = 4;
constexpr int64_t kLaneBytes = 2048;
constexpr int64_t kBlockBytes = kLanes * kLaneBytes;
constexpr int64_t kWord = fsst::kLongestSymbol;

/// Where to end a piece of text that should end near `wanted`: at the end of a string, unless that
/// takes away more than `slack` bytes. A cut inside a string costs a code or two.
int64_t CutNear(std::span<const int64_t> string_ends, int64_t wanted, int64_t slack) {
  const auto after = std::ranges::upper_bound(string_ends, wanted);
  return after != string_ends.begin() && wanted - after[-1] <= slack ? after[-1] : wanted;
}

/// Encodes up to `kBlockBytes` of text. Positions count from the block's start.
class Block {
 public:
  /// Takes the text from `begin` to `end` of `bytes`, in which strings end at `string_ends`.
  PENNON_KERNEL void Fill(const uint8_t* bytes, int64_t begin, int64_t end,
                          std::span<const int64_t> string_ends) {
    const int64_t size = end - begin;
    std::memcpy(text_.data(), bytes + begin, size);
    Store(&text_[size], uint64_t{0});
    std::memset(stops_.data(), 0, size + kWord + 1);
    const int64_t share = size / kLanes;
    cuts_[0] = 0;
    cuts_[kLanes] = size;
    for (int64_t lane = 1; lane < kLanes; ++lane) {
      // A little text stays in the last lane: cuts would cost more space than they save time.
      cuts_[lane] = share < 128 ? 0 : CutNear(string_ends, begin + lane * share, share / 4) - begin;
    }
    for (const int64_t string_end : string_ends) stops_[string_end - begin] = fsst::kStop;
    for (const int64_t cut : cuts_) stops_[cut] = fsst::kStop;
  }

  PENNON_KERNEL void Encode(const fsst::Matcher& matcher) {
    std::array<Lane, kLanes> lanes;
    for (int64_t i = 0; i < kLanes; ++i) lanes[i] = {cuts_[i], CodesStart(i)};
    static_assert(kLanes == 4);
    while (lanes[0].read < cuts_[1] && lanes[1].read < cuts_[2] && lanes[2].read < cuts_[3] &&
           lanes[3].read < cuts_[4]) {
      Step<kLanes>(matcher, lanes.data());
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < kLanes; ++i) {
      while (lanes[i].read < cuts_[i + 1]) Step<1>(matcher, &lanes[i]);
      codes_ends_[i] = lanes[i].written;
    }
  }

  /// Joins the lanes' codes at `out + written`, fills `ends`, and returns the new `written`.
  PENNON_KERNEL int64_t Drain(int64_t begin, std::span<const int64_t> string_ends, uint8_t* out,
                              int64_t written, int64_t* ends) const {
    size_t string = 0;
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const int64_t cut = cuts_[lane + 1];
      const int64_t first = CodesStart(lane);
      const int64_t size = codes_ends_[lane] - first;
      for (; string < string_ends.size() && string_ends[string] - begin < cut; ++string) {
        ends[string] = written + reached_[string_ends[string] - begin] - first;
      }
      std::memcpy(out + written, &codes_[first], size);
      written += size;
    }
    std::fill(ends + string, ends + string_ends.size(), written);
    return written;
  }

 private:
  struct Lane {
    int64_t read;
    int64_t written;
  };

  int64_t CodesStart(int64_t lane) const { return 2 * cuts_[lane]; }

  /// Encodes one symbol in each of `kCount` lanes. The searches come before all stores: where
  /// speculative store bypass is off, a load waits for the addresses of earlier stores.
  template <int kCount>
  PENNON_KERNEL void Step(const fsst::Matcher& matcher, Lane* lanes) {
    std::array<uint64_t, kCount> words;
    std::array<size_t, kCount> codes;
    for (int i = 0; i < kCount; ++i) {
      const int64_t at = lanes[i].read;
      words[i] = Load<uint64_t>(&text_[at]) | Load<uint64_t>(&stops_[at + 1]) << 8;
    }
    for (int i = 0; i < kCount; ++i) codes[i] = matcher.Find(words[i]);
    for (int i = 0; i < kCount; ++i) {
      Lane& lane = lanes[i];
      reached_[lane.read] = static_cast<uint16_t>(lane.written);
      // The byte after the code counts only if that is an escape.
      Store(&codes_[lane.written], static_cast<uint16_t>(words[i] << 8 | codes[i]));
      lane.written += codes[i] == fsst::kEscape ? 2 : 1;
      lane.read += static_cast<int64_t>(matcher.size(codes[i]));
    }
  }

  std::array<int64_t, kLanes + 1> cuts_;
  std::array<uint8_t, kBlockBytes + kWord> text_;
  /// `kStop` where a string or a lane has just ended, and 0 elsewhere.
  std::array<uint8_t, kBlockBytes + kWord + 1> stops_;
  std::array<uint8_t, 2 * kBlockBytes> codes_;
  std::array<int64_t, kLanes> codes_ends_;
  /// For each position at which a symbol starts, the place of its code in `codes_`.
  std::array<uint16_t, kBlockBytes> reached_;
};

}  // namespace

std::string FsstEncoder::table() const { return fsst::SerializeSymbols(matcher_->symbols()); }

double FsstEncoder::ratio() const { return ratio_; }

void FsstEncoder::Encode(const uint8_t* bytes, const int64_t* offsets, int64_t count, uint8_t* out,
                         int64_t* ends) const {
  if (count == 0) return;
  if (wide_) return wide_->Encode(bytes, offsets, count, out, ends);
  Dispatch([=, &matcher = *matcher_](auto) PENNON_KERNEL {
    Block block;
    std::span<const int64_t> pending(offsets + 1, count);
    int64_t* next_end = ends;
    int64_t written = 0;
    for (int64_t begin = offsets[0];;) {
      for (; !pending.empty() && pending[0] == begin; pending = pending.subspan(1)) {
        *next_end++ = written;
      }
      if (pending.empty()) return;
      const int64_t end =
          CutNear(pending, std::min(begin + kBlockBytes, pending.back()), kLaneBytes);
      const auto here = pending.first(std::ranges::upper_bound(pending, end) - pending.begin());
      block.Fill(bytes, begin, end, here);
      block.Encode(matcher);
      written = block.Drain(begin, here, out, written, next_end);
      next_end += here.size();
      pending = pending.subspan(here.size());
      begin = end;
    }
  });
}

}  // namespace pennon::codec
