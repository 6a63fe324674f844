#include "file_seeds.h"

#include "support/files.h"
#include "support/json_rows.h"
#include "support/memory_store.h"
#include "support/samples.h"
#include "target.h"

namespace pennon::fuzz {
namespace {

using arrow::field;
using arrow::fixed_size_list;
using arrow::int32;
using arrow::list;
using arrow::struct_;
using arrow::utf8;
using Settings = std::vector<std::pair<std::string, std::string>>;

struct Recipe {
  std::shared_ptr<arrow::DataType> type;
  Settings settings;
  int64_t rows = 12;
  test::Sample sample;
};

std::vector<Recipe> Recipes() {
  const auto point = struct_({{"x", int32()}, {"name", utf8()}});
  const auto vector = fixed_size_list(arrow::float32(), 3);
  const auto words = arrow::dictionary(arrow::int8(), utf8());
  const Settings::value_type zipped{"structural-encoding", "fullzip"};
  const Settings::value_type chunked{"structural-encoding", "miniblock"};
  std::vector<Recipe> recipes;
  for (const auto& type : {arrow::null(),
                           arrow::boolean(),
                           int32(),
                           arrow::decimal128(9, 0),
                           arrow::timestamp(arrow::TimeUnit::MILLI, "UTC"),
                           arrow::fixed_size_binary(3),
                           utf8(),
                           arrow::large_binary(),
                           words,
                           arrow::dictionary(arrow::uint16(), arrow::int64()),
                           vector,
                           fixed_size_list(arrow::boolean(), 3),
                           fixed_size_list(vector, 2),
                           fixed_size_list(point, 2),
                           point,
                           struct_({}),
                           list(int32()),
                           list(arrow::null()),
                           list(words),
                           list(vector),
                           list(point),
                           arrow::large_list(list(utf8())),
                           struct_({{"a", list(arrow::int8())}, {"b", point}}),
                           arrow::map(utf8(), int32())}) {
    recipes.push_back({type});
    for (const int null_every : {1, 4}) recipes.push_back({type, {chunked}, 12, {null_every}});
    recipes.push_back({type, {zipped}, 12, {4}});
  }
  for (const auto& type : {arrow::uint8(), arrow::int64(), list(arrow::int16())}) {
    recipes.push_back({type, {}, 1100, {.null_every = 9, .distinct = 4}});
    recipes.push_back({type, {}, 1100, {.run = 60}});
    recipes.push_back({type, {}, 20, {.distinct = 1}});
  }
  for (const auto& type : {utf8(), list(arrow::large_utf8()), arrow::decimal256(9, 0)}) {
    recipes.push_back({type, {}, 200, {.null_every = 9, .distinct = 3}});
    recipes.push_back({type, {{"dict-values-compression", "none"}}, 200, {.distinct = 3}});
    recipes.push_back({type, {{"minichunk-size", "32"}}, 8, {.most_items = 12}});
    for (const char* compression : {"fsst", "lz4", "zstd"}) {
      for (const auto& layout : {zipped, chunked}) {
        recipes.push_back({type, {{"compression", compression}, layout}, 12, {.padding = 20}});
      }
    }
  }
  recipes.push_back({arrow::float64(), {{"compression", "lz4"}, {"bss", "on"}}});
  recipes.push_back({point, {{"packed", "true"}}});
  recipes.push_back({struct_({{"x", int32()}, {"v", vector}}), {{"packed", "true"}}});
  recipes.push_back({arrow::large_binary(), {{"blob", "true"}}, 12, {4}});
  return recipes;
}

}  // namespace

std::vector<std::string> FileSeeds() {
  const io::Location place = test::MemoryStore::Make()->At("seed");
  std::vector<std::string> seeds;
  const auto add = [&](const arrow::RecordBatch& rows, file::WriterOptions options) {
    bool stored = false;
    // Not every version can store every type.
    for (const auto version : {file::Version::k2_0, file::Version::k2_1, file::Version::k2_2}) {
      options.version = version;
      if (!test::WriteFile(place, rows, options).ok()) continue;
      seeds.push_back(Must(place.ReadAll()));
      stored = true;
    }
    return stored;
  };
  for (const auto& [type, settings, count, sample] : Recipes()) {
    const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : settings) metadata->Append("lance-encoding:" + key, value);
    const auto rows = test::SampleRows({field("a", type, metadata)}, count, sample);
    Require(add(*rows, {}) || sample.null_every > 0, "no format stores " + type->ToString());
  }
  const auto json =
      field("item", utf8(),
            arrow::key_value_metadata({std::string(file::kExtensionName)}, {"arrow.json"}));
  const auto documents =
      test::MakeRows({{"a", list(json), R"([["{\"a\": [1, 0.5]}", null], [], ["\"é\""]])"}});
  Require(add(*documents, {}), "no format stores JSON");
  const auto blob = field("image", struct_({{"data", arrow::large_binary()}, {"uri", utf8()}}),
                          arrow::key_value_metadata({std::string(file::kExtensionName)},
                                                    {std::string(file::kBlobExtension)}));
  const auto legacy_blob = field("image", arrow::large_binary(),
                                 arrow::key_value_metadata({"lance-encoding:blob"}, {"true"}));
  const auto albums =
      test::MakeRows({{"a", list(blob), R"([[{"data": "ab"}, null], [], [{"data": ""}]])"}});
  const auto frames = test::MakeRows({{"a", struct_({legacy_blob}), R"([["ab"], [null], [""]])"}});
  Require(add(*albums, {}) && add(*frames, {}), "no format stores blobs");
  const auto mixed = test::SampleRows(
      {field("a", int32(), false), field("b", list(utf8())), field("c", arrow::float16())}, 24);
  Require(add(*mixed, {.page_bytes = 80}) && add(*mixed->Slice(0, 0), {}), "no format stores them");
  return seeds;
}

}  // namespace pennon::fuzz
