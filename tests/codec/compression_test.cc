#include "codec/compression.h"

#include "codec/harness.h"
#include "support/status.h"

namespace pennon::codec {
namespace {

Buffer Pack(Compressor compressor, const Buffer& plain, std::optional<int> level = std::nullopt) {
  Buffer framed(MaxCompressedSize(compressor, std::ssize(plain)));
  framed.resize(Compress(compressor, level, plain, framed.data()).ValueOrDie());
  return framed;
}

Result<Buffer> Unpack(Compressor compressor, const Buffer& framed) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, DecompressedSize(compressor, framed));
  Buffer plain(size);
  ARROW_RETURN_NOT_OK(Decompress(compressor, framed, plain));
  return plain;
}

Buffer Noise(size_t size, unsigned alphabet) {
  std::mt19937 random(1);
  Buffer bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random() % alphabet);
  return bytes;
}

TEST(Compression, ReadsFramesWrittenByHand) {
  const Buffer abc = {'a', 'b', 'c'};
  const Buffer lz4 = {3, 0, 0, 0, 0x30, 'a', 'b', 'c'};
  EXPECT_EQ(Unpack(Compressor::kLz4, lz4).ValueOrDie(), abc);
  EXPECT_EQ(Pack(Compressor::kLz4, abc), lz4);
  // One raw block, under a header that does not give the content's size.
  Buffer zstd = {0x28, 0xB5, 0x2F, 0xFD, 0, 0, 0x19, 0, 0, 'a', 'b', 'c'};
  EXPECT_EQ(Unpack(Compressor::kZstd, zstd).ValueOrDie(), abc);
  EXPECT_THAT(Unpack(Compressor::kZstd, {zstd.begin(), zstd.end() - 1}),
              FailsWith(kCorrupt, "cut short"));
  zstd.insert(zstd.begin(), {3, 0, 0, 0, 0, 0, 0, 0});
  EXPECT_EQ(Unpack(Compressor::kZstd, zstd).ValueOrDie(), abc);
}

TEST(Compression, RoundTripsAtAnyRatio) {
  for (const Compressor compressor : {Compressor::kLz4, Compressor::kZstd}) {
    EXPECT_EQ(Unpack(compressor, {}).ValueOrDie(), Buffer{});
    for (const size_t size : {0, 1, 100, 70'000, 2'000'000}) {
      for (const unsigned alphabet : {1, 256}) {
        const Buffer plain = Noise(size, alphabet);
        ASSERT_OK_AND_ASSIGN(const Buffer back, Unpack(compressor, Pack(compressor, plain)));
        ASSERT_TRUE(back == plain) << size << " of " << alphabet;
      }
    }
  }
}

TEST(Compression, TheLevelReachesZstd) {
  const Buffer plain = Noise(20'000, 4);
  EXPECT_LT(Pack(Compressor::kZstd, plain, 19).size(), Pack(Compressor::kZstd, plain, 1).size());
}

TEST(Compression, AWrongSizeIsRefused) {
  for (const Compressor compressor : {Compressor::kLz4, Compressor::kZstd}) {
    Buffer framed = Pack(compressor, Noise(1000, 256));
    for (const uint32_t claim : {0, 999, 1001}) {
      Store(framed.data(), claim);
      EXPECT_THAT(Unpack(compressor, framed), FailsWith(kCorrupt, "data")) << claim;
    }
    for (const uint32_t claim : {20'000'000, 2'000'000'000}) {
      Store(framed.data(), claim);
      EXPECT_THAT(DecompressedSize(compressor, framed), FailsWith(kCorrupt, "cannot hold"));
    }
  }
}

TEST(Compression, EveryTruncationIsRefused) {
  for (const Compressor compressor : {Compressor::kLz4, Compressor::kZstd}) {
    const Buffer framed = Pack(compressor, Noise(500, 3));
    for (auto end = framed.begin() + 1; end != framed.end(); ++end) {
      ASSERT_THAT(Unpack(compressor, {framed.begin(), end}), FailsWith(kCorrupt, "data"));
    }
  }
}

}  // namespace
}  // namespace pennon::codec
