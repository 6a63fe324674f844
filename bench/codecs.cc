// Each codec's speed in plain bytes a second, on data that fits the second-level cache, beside
// `memcpy`. `PENNON_SIMD=portable` or `avx2` shows what the vector instructions give.

#include <benchmark/benchmark.h>

#include <cstring>
#include <random>
#include <string>
#include <vector>

#include <arrow/util/logging.h>

#include "codec/bitpack.h"
#include "codec/booleans.h"
#include "codec/byte_split.h"
#include "codec/compare.h"
#include "codec/compression.h"
#include "codec/fsst.h"
#include "codec/gather.h"
#include "codec/levels.h"
#include "codec/rle.h"
#include "codec/utf8.h"

namespace pennon::codec {
namespace {

constexpr int64_t kBytes = 256 << 10;
constexpr int64_t kWords = kBytes / 4;

using Buffer = std::vector<uint8_t>;

/// Integers of 4 bytes below `limit`, each repeated `run` times.
Buffer Integers(uint32_t limit, int run = 1) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
  Buffer bytes(kBytes);
  uint32_t value = 0;
  for (int64_t i = 0; i < kWords; ++i) {
    if (i % run == 0) value = random() % limit;
    Store(&bytes[4 * i], value);
  }
  return bytes;
}

/// Strings of seven words.
struct Text {
  Text() {
    std::mt19937 random(2);  // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
    std::vector<std::string> words(500);
    for (std::string& word : words) {
      for (uint32_t left = 2 + random() % 8; left > 0; --left)
        word += "etaoinshrdlucmfw"[random() % 16];
    }
    while (std::ssize(bytes) < kBytes) {
      for (int i = 0; i < 7; ++i) bytes.append(words[random() % (1 + random() % 500)]).append(" ");
      offsets.push_back(std::ssize(bytes));
    }
  }

  const uint8_t* data() const { return AsBytes(bytes).data(); }
  int64_t count() const { return std::ssize(offsets) - 1; }

  std::string bytes;
  std::vector<int64_t> offsets{0};
};

/// `work` writes to the buffer that it is given.
template <typename Work>
void Add(const char* name, Work work) {
  benchmark::RegisterBenchmark(name, [work](benchmark::State& state) {
    Buffer out(16 * kBytes);
    for (const auto unused : state) {
      std::ignore = unused;
      work(out.data());
      benchmark::DoNotOptimize(out.data());
      benchmark::ClobberMemory();
    }
    state.counters["bytes"] =
        benchmark::Counter(kBytes, benchmark::Counter::kIsIterationInvariantRate);
  });
}

void AddWordCodecs() {
  constexpr int kWidth = 11;
  const Buffer values = Integers(1 << kWidth);
  Add("memcpy", [=](uint8_t* out) { std::memcpy(out, values.data(), kBytes); });
  Add("bitpack/pack", [=](uint8_t* out) {
    for (int64_t i = 0; i < kWords / kPackGroup; ++i) {
      PackGroup(&values[4 * kPackGroup * i], 4, kWidth, out + i * PackedGroupBytes(kWidth));
    }
  });
  Add("bitpack/unpack", [=](uint8_t* out) {
    for (int64_t i = 0; i < kWords / kPackGroup; ++i) {
      UnpackGroup(&values[i * PackedGroupBytes(kWidth)], 4, kWidth, out + 4 * kPackGroup * i);
    }
  });
  Add("byte_split/split", [=](uint8_t* out) { SplitBytes(values.data(), kWords, 4, out); });
  Add("byte_split/join", [=](uint8_t* out) { JoinBytes(values.data(), kWords, 4, out); });
  Add("booleans/pack", [=](uint8_t* out) { BytesToBits(values.data(), kBytes, out); });
  Add("booleans/unpack", [=](uint8_t* out) { BitsToBytes(values.data(), 0, kBytes, out); });

  const Buffer repeated = Integers(1000, 20);
  Buffer runs(kBytes);
  Buffer lengths(kWords);
  lengths.resize(EncodeRuns(repeated.data(), kWords, 4, runs.data(), lengths.data()));
  runs.resize(4 * lengths.size());
  Add("rle/encode",
      [=](uint8_t* out) { EncodeRuns(repeated.data(), kWords, 4, out, out + kBytes); });
  Add("rle/decode",
      [=](uint8_t* out) { ARROW_CHECK_OK(DecodeRuns(runs, lengths, 4, kWords, out)); });
}

void AddLookUps() {
  const Buffer items = Integers(UINT32_MAX);
  const auto words = [](const Buffer& bytes) {
    return reinterpret_cast<const uint32_t*>(bytes.data());
  };
  for (const uint32_t count : {32, 1000}) {
    Add(count == 32 ? "gather/32_items" : "gather/1000_items",
        [=, indices = Integers(count)](uint8_t* out) {
          GatherItems(items.data(), count, 4, words(indices), kWords, out);
        });
  }
  Add("compare/numbers", [=](uint8_t* out) {
    MaskNumbers(words(items), kWords, Order::kLess, UINT32_MAX / 2,
                reinterpret_cast<uint64_t*>(out));
  });
}

void AddLevels() {
  const Buffer random = Integers(UINT32_MAX);
  std::vector<uint16_t> levels(kBytes / 2);
  for (size_t i = 0; i < levels.size(); ++i) levels[i] = random[i] % 3;
  const int64_t count = std::ssize(levels);
  std::vector<uint64_t> mask(MaskWords(count));
  MaskLevels(levels.data(), count, 0, 0, mask.data());
  Add("levels/to_mask", [=](uint8_t* out) {
    MaskLevels(levels.data(), count, 0, 1, reinterpret_cast<uint64_t*>(out));
  });
  Add("levels/to_offsets", [=](uint8_t* out) {
    OffsetsFromMasks(mask.data(), mask.data(), count, reinterpret_cast<int32_t*>(out));
  });
  Add("levels/from_bitmap", [=](uint8_t* out) {
    LevelsFromBitmap(random.data(), 0, count, 0, 1, reinterpret_cast<uint16_t*>(out));
  });
}

void AddTextCodecs() {
  const Text text;
  const auto ends_in = [](uint8_t* out) { return reinterpret_cast<int64_t*>(out + 8 * kBytes); };
  const auto encoder = FsstEncoder::Train(text.data(), text.offsets.data(), text.count());
  Buffer encoded(FsstEncoder::MaxEncodedSize(std::ssize(text.bytes)));
  std::vector<int64_t> offsets(text.offsets.size());
  encoder.Encode(text.data(), text.offsets.data(), text.count(), encoded.data(), &offsets[1]);
  const FsstDecoder decoder = *FsstDecoder::Make(AsBytes(encoder.table()));
  Add("fsst/encode", [=](uint8_t* out) {
    encoder.Encode(text.data(), text.offsets.data(), text.count(), out, ends_in(out));
  });
  Add("fsst/decode", [=](uint8_t* out) {
    ARROW_CHECK_OK(
        decoder.Decode(encoded.data(), offsets.data(), text.count(), out, 0, ends_in(out)));
  });
  Add("compare/strings", [=](uint8_t* out) {
    MaskStrings(text.bytes.data(), text.offsets.data(), text.count(), Order::kLess, "m",
                reinterpret_cast<uint64_t*>(out));
  });
  Add("utf8/check", [=](uint8_t* out) {
    *out = AllValidUtf8(text.data(), text.offsets.data(), text.count()) ? 1 : 0;
  });

  for (const Compressor compressor : {Compressor::kLz4, Compressor::kZstd}) {
    const bool lz4 = compressor == Compressor::kLz4;
    Buffer framed(MaxCompressedSize(compressor, kBytes));
    framed.resize(*Compress(compressor, {}, {text.data(), kBytes}, framed.data()));
    Add(lz4 ? "lz4/compress" : "zstd/compress", [=](uint8_t* out) {
      ARROW_CHECK_OK(Compress(compressor, {}, {text.data(), kBytes}, out).status());
    });
    Add(lz4 ? "lz4/decompress" : "zstd/decompress",
        [=](uint8_t* out) { ARROW_CHECK_OK(Decompress(compressor, framed, {out, kBytes})); });
  }
}

}  // namespace
}  // namespace pennon::codec

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  pennon::codec::AddWordCodecs();
  pennon::codec::AddLookUps();
  pennon::codec::AddLevels();
  pennon::codec::AddTextCodecs();
  benchmark::RunSpecifiedBenchmarks();
}
