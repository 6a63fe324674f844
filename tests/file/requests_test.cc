// What a read asks of the store.
#include "harness.h"

namespace pennon::file {
namespace {

using arrow::field;
using arrow::int64;
using arrow::list;
using arrow::struct_;
using arrow::utf8;

class Requests : public FileTest {
 protected:
  /// Takes rows far apart, one at a time and then together.
  void CheckTakes(const std::shared_ptr<arrow::Field>& column, test::Sample sample, int most) {
    constexpr int64_t kRows = 3000;
    const auto rows = SampleRows({column}, kRows, sample);
    const RowSet wanted = RowSet::Of({0, 127, 128, 1023, 1024, 1777, kRows - 1});
    for (const Version version : {Version::k2_1, Version::k2_2}) {
      SCOPED_TRACE(column->ToString(true) + " in " + ToString(version));
      ASSERT_OK(test::WriteFile(place_, *rows, {.version = version, .page_bytes = 64 << 10}));
      ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_));
      ASSERT_OK_AND_ASSIGN(const BatchReader reader, open.ReaderOf(open.fields()));
      ASSERT_OK(reader.Read(wanted, kPlenty));
      store_->TakeRequests();
      wanted.ForEach([&](int64_t row) {
        ASSERT_OK_AND_ASSIGN(const SomeRows read, reader.Read(RowSet({row, row + 1}), kPlenty));
        EXPECT_TRUE(read.arrays[0]->Equals(rows->column(0)->Slice(row, 1))) << row;
        const auto requests = store_->TakeRequests();
        EXPECT_THAT(requests.size(), testing::AllOf(testing::Ge(1), testing::Le(most))) << row;
        for (const auto& request : requests) EXPECT_LE(request.bytes.size(), 16 << 10) << row;
      });
      ASSERT_OK(reader.Read(wanted, kPlenty));
      EXPECT_LE(store_->TakeRequests().size(), most * wanted.size());
    }
  }

  /// The requests since the last call that reach outside `allowed`.
  int64_t CountStrayRequests(const std::vector<Range>& allowed) {
    RowSet bytes;
    for (const Range range : allowed) bytes = bytes.Union(RowSet(range));
    const auto requests = store_->TakeRequests();
    EXPECT_FALSE(requests.empty());
    return std::ranges::count_if(requests, [&](const auto& r) { return !bytes.Contains(r.bytes); });
  }
};

std::shared_ptr<arrow::DataType> InStructs(const std::shared_ptr<arrow::DataType>& type) {
  return struct_({{"outer", struct_({{"inner", type}})}});
}

TEST_F(Requests, OneReadForAValueOfFixedWidth) {
  for (const auto& type : {arrow::boolean(), int64(), arrow::float32(), arrow::decimal128(20, 0),
                           arrow::fixed_size_list(arrow::float64(), 32), InStructs(int64())}) {
    CheckTakes(field("a", type), {.distinct = 1 << 20}, 1);
    CheckTakes(field("a", type), {.null_every = 7, .distinct = 5}, 1);
  }
  CheckTakes(field("a", int64()), {.run = 50}, 1);
  CheckTakes(FieldWith(int64(), "compression", "zstd"), {}, 1);
  CheckTakes(FieldWith(InStructs(int64()), "structural-encoding", "fullzip"), {7}, 1);
  CheckTakes(FieldWith(struct_({{"x", int64()}, {"y", int64()}}), "packed", "true"), {}, 1);
}

TEST_F(Requests, AtMostTwoReadsForAValueOfVariableWidth) {
  for (const auto& type :
       {utf8(), list(int64()), InStructs(utf8()), list(InStructs(list(list(utf8()))))}) {
    CheckTakes(field("a", type), {.null_every = 7, .distinct = 1 << 20, .padding = 10}, 2);
    CheckTakes(field("a", type), {.distinct = 5}, 2);
    CheckTakes(FieldWith(type, "structural-encoding", "fullzip"), {.null_every = 7}, 2);
  }
  CheckTakes(field("a", utf8()), {.distinct = 1 << 20, .padding = 300}, 2);
}

TEST_F(Requests, NoByteOfAnUnprojectedColumnIsRead) {
  const auto point = struct_({{"x", int64()}, {"tags", list(utf8())}, {"y", utf8()}});
  const auto rows = SampleRows({field("id", int64()), field("point", point), field("text", utf8())},
                               5000, {.distinct = 1 << 20});
  using Path = std::vector<std::string>;
  for (const Version version : {Version::k2_0, Version::k2_2}) {
    ASSERT_OK(test::WriteFile(place_, *rows, {.version = version, .page_bytes = 16 << 10}));
    for (const Path& path : {Path{"id"}, Path{"point", "tags"}, Path{"point", "y"}, Path{"text"}}) {
      ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_));
      ASSERT_OK_AND_ASSIGN(const auto fields, Project(open.fields(), {&path, 1}));
      ASSERT_OK_AND_ASSIGN(const ColumnMap columns, open.Load(fields));
      // In format 2.0 a list and a struct have columns of their own.
      ASSERT_LE(columns.size(), version == Version::k2_0 ? 3 : 1);
      std::vector<Range> own;
      for (const auto& [id, source] : columns) {
        for (const Page& page : source.column->pages) {
          own.insert(own.end(), page.buffers.begin(), page.buffers.end());
        }
      }
      store_->TakeRequests();
      ASSERT_OK_AND_ASSIGN(const BatchReader reader, open.ReaderOf(fields));
      ASSERT_OK(reader.Read(RowSet::Of({3, 2500, 4999}), kPlenty));
      ASSERT_OK(reader.Read(RowSet({0, 5000}), kPlenty));
      EXPECT_EQ(CountStrayRequests(own), 0) << path.back();
    }
  }
}

/// A file of 10,000 columns, half of them in one struct.
class WideFile : public Requests {
 protected:
  void SetUp() override {
    static const std::string content = [&] {
      arrow::FieldVector fields;
      for (int i = 0; i < 5000; ++i) fields.push_back(field("c" + std::to_string(i), int64()));
      fields.push_back(field("nested", struct_(fields)));
      return test::WriteFile(place_, *SampleRows(fields, 3)).ok() ? *place_.ReadAll() : "";
    }();
    content_ = content;
    store_->Put(place_.path, content_);
  }

  Range Entry(const OpenFile& open, int64_t column) const {
    const int64_t start = open.reader->footer().column_table + column * kTableEntryBytes;
    return {start, start + kTableEntryBytes};
  }

  Range MetadataOf(const OpenFile& open, int64_t column) const {
    return *ParseTableEntry(AsBytes(content_).subspan(Entry(open, column).begin), content_.size());
  }

  std::string content_;
};

TEST_F(WideFile, OneColumnCostsOnlyItsOwnMetadata) {
  using Path = std::vector<std::string>;
  ASSERT_OK_AND_ASSIGN(const OpenFile sound, OpenFile::Open(place_));
  const Footer footer = sound.reader->footer();
  ASSERT_EQ(footer.columns, 10'000);
  for (const auto& [path, column] : {std::pair(Path{"c77"}, 77), {Path{"nested", "c77"}, 5077}}) {
    // With every other column's metadata ruined, parsing any of it would fail.
    const Range own = MetadataOf(sound, column);
    std::string ruined = content_;
    std::fill(&ruined[footer.column_metadata], &ruined[own.begin], '\xff');
    std::fill(&ruined[own.end], &ruined[footer.column_table], '\xff');
    store_->Put(place_.path, ruined);
    store_->TakeRequests();

    ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_));
    ASSERT_OK_AND_ASSIGN(const auto fields, Project(open.fields(), {&path, 1}));
    ASSERT_OK(open.Load(fields));
    const Range tail{std::ssize(ruined) - 4096, std::ssize(ruined)};
    EXPECT_EQ(
        CountStrayRequests({tail, *open.reader->LocateGlobalBuffer(0), Entry(open, column), own}),
        0);
    ASSERT_OK_AND_ASSIGN(const BatchReader reader, open.ReaderOf(fields));
    EXPECT_THAT(store_->TakeRequests(), testing::IsEmpty());
    ASSERT_OK(reader.Read(RowSet({0, 3}), kPlenty));
    EXPECT_THAT(open.Load({open.fields().data(), 1}),
                FailsWith(ErrorKind::kCorruptData, "file.lance, column 0"));
  }
}

TEST_F(WideFile, TheCacheKeepsRecentColumnsWithinItsSize) {
  constexpr int64_t kCacheBytes = 64 << 10;
  ASSERT_OK_AND_ASSIGN(const OpenFile open, OpenFile::Open(place_, kCacheBytes));
  const auto requests_for = [&](int column) {
    store_->TakeRequests();
    EXPECT_TRUE(open.Load({&open.fields()[column], 1}).ok());
    return store_->TakeRequests().size();
  };
  for (int column = 0; column < 1000; ++column) {
    ASSERT_EQ(requests_for(column), 2);
    ASSERT_LE(open.reader->cache().bytes(), kCacheBytes);
  }
  EXPECT_EQ(requests_for(990), 0);
  EXPECT_EQ(requests_for(0), 2);
}

}  // namespace
}  // namespace pennon::file
