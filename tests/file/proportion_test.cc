// Files that claim far more than they store are refused before the memory is taken.
#include "file/structural/blocks.h"
#include "file/structural/layout.h"
#include "file/v2_0/encoding.h"
#include "harness.h"
#include "support/peak_memory.h"

namespace pennon::file {
namespace {

using arrow::field;
using arrow::list;
using arrow::struct_;
using structural::Declared;
using structural::Encoding;
using structural::Layout;
using structural::Scheme;
using TypePtr = std::shared_ptr<arrow::DataType>;

const TypePtr& Widest() {
  static const TypePtr type = arrow::fixed_size_binary(128 << 20);
  return type;
}

class Proportion : public FileTest {
 protected:
  /// Writes `json` as one type, and opens it with a schema that claims another.
  Result<BatchReader> Retyped(const std::shared_ptr<arrow::Field>& written, const std::string& json,
                              const TypePtr& claimed) {
    ARROW_ASSIGN_OR_RAISE(const auto values,
                          arrow::json::ArrayFromJSONString(written->type(), json));
    ARROW_RETURN_NOT_OK(test::WriteFile(
        place_, *arrow::RecordBatch::Make(arrow::schema({written}), values->length(), {values})));
    ARROW_ASSIGN_OR_RAISE(const OpenFile open, OpenFile::Open(place_));
    ARROW_ASSIGN_OR_RAISE(base_.columns, open.Load(open.fields()));
    base_.rows = open.rows();
    ARROW_ASSIGN_OR_RAISE(schema_, Schema::FromArrow(arrow::Schema({written->WithType(claimed)})));
    return BatchReader::Make(schema_.fields, base_.columns, base_.rows);
  }

  /// Writes a file of one page, as it is given.
  Result<BatchReader> WithPage(const std::string& type, const NewPage& page,
                               Version version = kDefaultVersion) {
    Schema schema{{{.id = 0, .name = "a", .logical_type = type}}};
    ARROW_ASSIGN_OR_RAISE(auto file, store_->Create(place_.path));
    PageSink sink(std::move(file), {version}, 1);
    ARROW_RETURN_NOT_OK(sink.Write(sink.AddColumn(), page));
    ARROW_RETURN_NOT_OK(sink.Finish({std::move(schema), page.rows}));
    ARROW_ASSIGN_OR_RAISE(const OpenFile open, OpenFile::Open(place_));
    return open.ReaderOf(open.fields());
  }

  static void ExpectRefused(const Result<BatchReader>& reader) {
    ASSERT_OK(reader);
    const test::PeakMemory peak;
    EXPECT_THAT(reader->Read(RowSet({0, 1}), 1 << 20),
                FailsWith(ErrorKind::kCorruptData, "file.lance"));
    EXPECT_LT(peak.bytes(), 64 << 20);
  }

  static std::string ListOf(const std::string& item) {
    std::string json = "[" + item;
    for (int i = 1; i < 1000; ++i) json += "," + item;
    return json + "]";
  }

  Schema schema_;
  Base base_;
};

TEST_F(Proportion, ARowOfManyWideNulls) {
  ExpectRefused(
      Retyped(field("a", list(arrow::int8())), "[" + ListOf("null") + ", []]", list(Widest())));

  ASSERT_OK_AND_ASSIGN(const auto writer,
                       FileWriter::Create(store_->At("new"), schema_, {}, base_));
  ASSERT_OK(writer->Write(RowSet({1, 2}), {*arrow::MakeArrayOfNull(list(Widest()), 1)}));
  EXPECT_THAT(writer->Finish(2), FailsWith(ErrorKind::kCorruptData, "file.lance"));
}

TEST_F(Proportion, ARowOfManyWideValuesThatNoFileHas) {
  const auto x = field("x", arrow::int8());
  ExpectRefused(Retyped(field("a", list(struct_({x}))), "[" + ListOf("[1]") + "]",
                        list(struct_({x, field("added", Widest())}))));
}

TEST_F(Proportion, NullsOfAWidePackedStruct) {
  const auto packed = [](const TypePtr& part) {
    return list(FieldWith(struct_({{"text", arrow::utf8()}, {"part", part}}), "packed", "true"));
  };
  ExpectRefused(
      Retyped(field("a", packed(arrow::int8())), "[" + ListOf("null") + "]", packed(Widest())));
}

TEST_F(Proportion, NullItemsAtEveryDepthOfAVector) {
  std::string type = "int8";
  for (int depth = 0; depth < 100; ++depth) type.insert(0, "fixed_size_list:").append(":1");
  constexpr int kItems = 16 << 20;
  const structural::FullZip form{
      .entries = 1,
      .slots = 1,
      .values = {.scheme = Scheme::kNullItems, .dimensions = {{kItems, false}}}};
  ExpectRefused(WithPage(
      "fixed_size_list:" + type + ":" + std::to_string(kItems),
      {1, Layout{{Declared::kValidItem}, form}.Serialize(), {arrow::Buffer::FromString("")}}));
}

TEST_F(Proportion, LevelsThatArePackedToNothingAndThenCompressed) {
  const Compression zstd{codec::Compressor::kZstd};
  ByteVector block;
  ASSERT_OK(Deflate(zstd, std::vector<uint8_t>(1 << 20), block));
  const structural::Constant form{
      .def = Encoding{.scheme = Scheme::kOutOfLineBitpacking, .bits = 16, .general = zstd},
      .def_count = 1 << 28};
  ExpectRefused(WithPage("int8", {1,
                                  Layout{{Declared::kNullableItem}, form}.Serialize(),
                                  {arrow::Buffer::FromString(""), std::move(block).ToBuffer()}}));
}

TEST_F(Proportion, AConstantListPageWithFarMoreLevelsThanRows) {
  const Compression zstd{codec::Compressor::kZstd};
  const Encoding encoding{.bits = 16, .general = zstd};
  ASSERT_OK_AND_ASSIGN(const Schema schema,
                       Schema::FromArrow(arrow::Schema({field("a", list(arrow::int8()))})));
  // The first is decoded and found to start too many rows. The second is not decoded at all.
  for (const auto& [starts, claimed] : {std::pair{8 << 20, 8 << 20}, {0, 1 << 28}}) {
    const std::vector<structural::Level> levels(8 << 20, starts > 0 ? 1 : 0);
    ByteVector block;
    ASSERT_OK(
        Deflate(zstd, {reinterpret_cast<const uint8_t*>(levels.data()), 2 * levels.size()}, block));
    const structural::Constant form{.rep = encoding, .rep_count = claimed};
    ASSERT_OK_AND_ASSIGN(auto file, store_->CreateOver(place_.path));
    PageSink sink(std::move(file), {}, 1);
    ASSERT_OK(sink.Write(sink.AddColumn(),
                         {1,
                          Layout{{Declared::kNullableItem, Declared::kValidList}, form}.Serialize(),
                          {std::move(block).ToBuffer(), arrow::Buffer::FromString("")}}));
    ASSERT_OK(sink.Finish({schema, 1}));
    ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_));
    ASSERT_OK_AND_ASSIGN(const BatchReader reader, open.ReaderOf(open.fields()));
    const test::PeakMemory peak;
    EXPECT_THAT(reader.Read(RowSet({0, 1}), 1 << 20),
                FailsWith(ErrorKind::kCorruptData,
                          starts > 0 ? "do not match its rows" : "too many levels"));
    EXPECT_LT(peak.bytes(), 48 << 20);
    ASSERT_OK(store_->Delete(place_.path));
  }
}

TEST_F(Proportion, ADictionaryOfManyWideNulls) {
  const v2_0::Encoding encoding{.dictionary = v2_0::Array(), .dictionary_size = 1000};
  ExpectRefused(WithPage("dict:fixed_size_binary:100000000:int8:false", {1, encoding.Serialize()},
                         Version::k2_0));
}

TEST_F(Proportion, PagesThatShareTheirBytes) {
  ASSERT_OK_AND_ASSIGN(auto file, store_->Create(place_.path));
  PageSink sink(std::move(file), {}, 1);
  ASSERT_OK_AND_ASSIGN(const Range bytes, sink.WriteBuffer(std::vector<uint8_t>(10'000)));
  sink.AddColumn({.pages = {{{0, 1}, {bytes}}, {{1, 2}, {bytes}}}});
  ASSERT_OK(sink.Finish({*Schema::FromArrow(arrow::Schema({field("a", arrow::utf8())})), 2}));
  ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_));
  EXPECT_THAT(open.Load(open.fields()), FailsWith(ErrorKind::kCorruptData, "pages overlap"));
}

TEST_F(Proportion, NullsThatNoFileHasStayWithinABatchsBytes) {
  const auto type = arrow::fixed_size_list(arrow::float32(), 1024);
  ASSERT_OK_AND_ASSIGN(const Schema schema, Schema::FromArrow(arrow::Schema({field("a", type)})));
  ASSERT_OK_AND_ASSIGN(const BatchReader reader, BatchReader::Make(schema.fields, {}, 1 << 20));
  ASSERT_OK_AND_ASSIGN(const SomeRows read, reader.Read(RowSet({0, 1 << 20}), 1 << 20));
  EXPECT_EQ(read.count, 256);
}

TEST_F(Proportion, TheWidestNullIsStillRead) {
  ASSERT_OK_AND_ASSIGN(const auto reader,
                       Retyped(field("a", arrow::int8()), "[null, null]", Widest()));
  ASSERT_OK_AND_ASSIGN(const SomeRows read, reader.Read(RowSet({0, 2}), 1 << 20));
  EXPECT_EQ(read.count, 1);
  EXPECT_EQ(read.arrays[0]->null_count(), 1);
}

}  // namespace
}  // namespace pennon::file
