#include "codec/gather.h"

#include "codec/harness.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(Gather);

TEST_P(Gather, WidensIndicesAndFindsTheLargest) {
  for (const int width : {1, 2, 4, 8}) {
    for (const int64_t count : {0, 1, 63, 200}) {
      const Buffer stored = RandomBytes(count * width);
      std::vector<uint32_t> indices(count);
      WidenIndices(stored.data(), count, width, indices.data());
      uint32_t largest = 0;
      for (int64_t i = 0; i < count; ++i) {
        ASSERT_EQ(indices[i],
                  std::min<uint64_t>(LoadUnsigned(&stored[i * width], width), UINT32_MAX));
        largest = std::max(largest, indices[i]);
      }
      EXPECT_EQ(MaxIndex(indices.data(), count), largest);
    }
  }
}

TEST_P(Gather, CopiesItemsOfAnyWidth) {
  for (const int64_t width : {1, 2, 3, 4, 8, 16}) {
    for (const int64_t item_count : {1, 9, 17, 32, 33, 1000}) {
      for (const int64_t count : {0, 63, 64, 300}) {
        const Buffer items = RandomBytes(item_count * width);
        std::vector<uint32_t> indices(count);
        Buffer expected;
        for (uint32_t& index : indices) {
          index = Below(item_count);
          std::copy_n(&items[index * width], width, std::back_inserter(expected));
        }
        Buffer out(count * width);
        GatherItems(items.data(), item_count, width, indices.data(), count, out.data());
        ASSERT_EQ(out, expected) << count << " of " << item_count << ", width " << width;
      }
    }
  }
}

TEST_P(Gather, JoinsStringsAfterThosePresent) {
  std::vector<std::string> words;
  for (char size = 0; size < 40; ++size) words.emplace_back(size, static_cast<char>('A' + size));
  Strings items(words);
  items.bytes.resize(items.bytes.size() + kGatherSlack);
  std::vector<uint32_t> indices(200);
  std::string expected = "...";
  std::vector<int64_t> expected_places{3};
  for (uint32_t& index : indices) {
    index = Below(items.count);
    expected_places.push_back(std::ssize(expected += words[index]));
  }
  std::vector<int64_t> places(indices.size() + 1, 3);
  GatherEnds(items.offsets.data(), indices.data(), std::ssize(indices), 3, &places[1]);
  ASSERT_EQ(places, expected_places);
  Buffer out(expected.size() + kGatherSlack, '.');
  GatherStrings(items.bytes.data(), items.offsets.data(), indices.data(), std::ssize(indices),
                places.data(), out.data());
  EXPECT_EQ(AsText(out).substr(0, expected.size()), expected);
}

}  // namespace
}  // namespace pennon::codec
