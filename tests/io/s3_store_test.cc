#include <random>

#include <arrow/filesystem/filesystem.h>
#include <arrow/memory_pool.h>

#include "base/memory.h"
#include "base/task.h"
#include "io/read_plan.h"
#include "io/s3/aws_sdk.h"
#include "support/minio.h"

namespace pennon::io {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

constexpr int64_t kMiB = 1 << 20;

std::string Noise(int64_t size) {
  std::mt19937_64 random(size);
  std::string noise(size + 8, '\0');
  for (int64_t at = 0; at < size; at += 8) pennon::Store(&noise[at], random());
  noise.resize(size);
  return noise;
}

/// Does not print megabytes when it fails.
testing::AssertionResult Holds(const Location& file, std::string_view expected) {
  const Result<std::string> content = file.ReadAll();
  if (content.ok() && *content == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure() << file.name() << " differs: " << content.status().ToString();
}

class S3StoreTest : public MinioTest {
 protected:
  static void TearDownTestSuite() {
    arrow::fs::EnsureFinalized();
    MinioTest::TearDownTestSuite();
  }

  /// The same place as it is read with and without libcurl.
  std::vector<Location> Readers() {
    const auto mount = s3::MountThroughArrow("s3", bucket_, options_).ValueOrDie();
    return {root_, {MakeArrowStore(mount, traffic_), root_.path}};
  }
};

TEST_F(S3StoreTest, ObjectsOfEverySizeComeBack) {
  for (const int64_t size : {0L, 1L, 65536L, 65537L, 8 * kMiB - 1, 8 * kMiB, 16 * kMiB + 1}) {
    const std::string content = Noise(size);
    const std::string name = std::to_string(size);
    ASSERT_OK((root_ / name).WriteAll(content));
    for (const Location& root : Readers()) {
      EXPECT_TRUE(Holds(root / name, content));
      ASSERT_OK_AND_ASSIGN(const FileStatus status, root.store->Stat((root / name).path));
      EXPECT_EQ(status.size, size);
      EXPECT_LT(abs(std::chrono::system_clock::now() - status.modified), std::chrono::minutes(10));
    }
  }
  EXPECT_FALSE(HasOpenUpload());
}

TEST_F(S3StoreTest, NearReadsShareARequest) {
  const std::string content = Noise(2 * kMiB);
  ASSERT_OK((root_ / "file").WriteAll(content));
  for (const Location& root : Readers()) {
    ASSERT_OK_AND_ASSIGN(const auto file, root.store->Open((root / "file").path, content.size()));
    const int64_t before = traffic_->reads;
    std::map<int64_t, std::vector<uint8_t>> pieces;
    ReadPlan plan;
    for (const int64_t offset : {3L, 1003L, 100'000L, kMiB, 2 * kMiB - 1000}) {
      plan.Add(*file, offset, pieces[offset] = std::vector<uint8_t>(1000));
    }
    ASSERT_OK(plan.Run());
    EXPECT_EQ(traffic_->reads - before, 3);
    for (const auto& [at, piece] : pieces) EXPECT_EQ(AsText(piece), content.substr(at, 1000));
  }
}

TEST_F(S3StoreTest, ShortAndMissingObjectsAreToldApart) {
  ASSERT_OK((root_ / "short").WriteAll("12345"));
  std::array<uint8_t, 4> bytes{};
  const Target target{bytes.data(), 4};
  for (const Location& root : Readers()) {
    ASSERT_OK_AND_ASSIGN(const auto file, root.store->Open((root / "short").path, 100));
    EXPECT_THAT(file->Read(3, {&target, 1}), FailsWith(ErrorKind::kCorruptData, "cut short"));
    EXPECT_TRUE(IsNotFound((root / "missing").ReadAll().status()));
    EXPECT_TRUE(IsNotFound(root.store->Stat((root / "missing").path).status()));
  }
  ASSERT_OK_AND_ASSIGN(const auto file, root_.store->Open((root_ / "short").path, 100));
  EXPECT_THAT(file->Read(50, {&target, 1}), FailsWith(ErrorKind::kCorruptData, "cut short"));
}

TEST_F(S3StoreTest, ListsOddNamesAndSkipsMarkers) {
  const std::string odd = "a b+é&<%41>=?";
  ASSERT_OK((root_ / odd).WriteAll("1"));
  ASSERT_OK((root_ / odd.substr(1) / "deep/er").WriteAll("123"));
  ASSERT_OK(client_->Call("write", {"PUT", "/top/marker/"}));
  ASSERT_OK(client_->Call("write", {"PUT", "/topmost"}));
  for (const Location& root : Readers()) {
    ASSERT_OK_AND_ASSIGN(const auto entries, root.store->List(root.path));
    std::map<std::string, bool> kinds;
    for (const Entry& entry : entries) kinds[entry.name] = entry.directory;
    EXPECT_THAT(kinds, UnorderedElementsAre(Pair(odd, false), Pair(odd.substr(1), true),
                                            Pair("marker", true)));
    ASSERT_OK_AND_ASSIGN(const auto files, root.store->ListTree(root.path));
    std::map<std::string, int64_t> sizes;
    for (const auto& [path, status] : files) {
      sizes[path] = status.size;
      EXPECT_LT(abs(std::chrono::system_clock::now() - status.modified), std::chrono::minutes(10));
    }
    EXPECT_THAT(sizes, UnorderedElementsAre(Pair(odd, 1), Pair(odd.substr(1) + "/deep/er", 3)));
    ASSERT_OK_AND_ASSIGN(const auto none, root.store->List((root / "missing").path));
    EXPECT_TRUE(none.empty());
  }
}

TEST_F(S3StoreTest, ListsMoreThanAPage) {
  ASSERT_OK(ParallelFor(Threads::kWaiting, 1010, 8,
                        [&](int64_t i) { return (root_ / std::to_string(i)).WriteAll(""); }));
  ASSERT_OK_AND_ASSIGN(const auto entries, root_.store->List(root_.path));
  EXPECT_EQ(entries.size(), 1010);
  EXPECT_EQ(traffic_->reads, 2);

  ASSERT_OK_AND_ASSIGN(const auto first, root_.store->ListFirst(root_.path));
  EXPECT_EQ(traffic_->reads, 3);
  ASSERT_EQ(first.size(), 256);
  EXPECT_TRUE(std::ranges::equal(first, std::span(entries).first(first.size()), {}, &Entry::name,
                                 &Entry::name));
}

TEST_F(S3StoreTest, AbortsTheUploadsBelowADirectory) {
  const auto is_open = [&](const std::string& key) {
    const Reply reply = client_->Send({"GET", "", {{"prefix", key}, {"uploads", ""}}});
    return reply.body.find("<Upload>") != std::string::npos;
  };
  ASSERT_OK((root_ / "job/a b+é").WriteAll("kept"));
  for (const char* path : {"/top/job/a b+é", "/top/job/deep/er", "/top/job/deep/er", "/top/jobs"}) {
    ASSERT_OK(client_->Call("begin", {"POST", path, {{"uploads", ""}}}));
  }
  ASSERT_TRUE(is_open("top/job/a b+é"));
  ASSERT_OK(root_.store->AbortUploads("/top/job/"));
  EXPECT_FALSE(is_open("top/job/a b+é"));
  EXPECT_FALSE(is_open("top/job/deep/er"));
  EXPECT_TRUE(is_open("top/jobs"));
  EXPECT_TRUE(Holds(root_ / "job/a b+é", "kept"));
  ASSERT_OK(root_.store->AbortUploads("/top/"));
  EXPECT_FALSE(HasOpenUpload());
}

TEST_F(S3StoreTest, ExactlyOneRivalCreatesAName) {
  for (int round = 0; round < 5; ++round) {
    const Location place = root_ / std::to_string(round);
    std::atomic<int> winners = 0;
    std::atomic<int64_t> winner = 0;
    ASSERT_OK(ParallelFor(Threads::kWaiting, 16, 16, [&](int64_t i) {
      const auto created = place.store->CreateIfAbsent(place.path, AsBytes(std::to_string(i)));
      if (created.ValueOr(false) && ++winners == 1) winner = i;
      return created.status();
    }));
    EXPECT_EQ(winners, 1);
    EXPECT_TRUE(Holds(place, std::to_string(winner)));
  }
}

TEST_F(S3StoreTest, AnAbandonedFileLeavesNothing) {
  const Location place = root_ / "file";
  ASSERT_OK(place.store->Replace(place.path, AsBytes("old"), true));
  {
    ASSERT_OK_AND_ASSIGN(const auto file, place.store->CreateOver(place.path));
    ASSERT_OK(file->Append(AsBytes(Noise(20 * kMiB))));
    EXPECT_TRUE(HasOpenUpload());
  }
  EXPECT_FALSE(HasOpenUpload());
  EXPECT_TRUE(Holds(place, "old"));
  ASSERT_OK(place.store->Delete(place.path));
  ASSERT_OK(place.store->Delete(place.path));
  ASSERT_OK_AND_ASSIGN(const auto entries, root_.store->List(""));
  EXPECT_TRUE(entries.empty());
}

TEST_F(S3StoreTest, AFileHoldsNoMorePartsThanItIsAllowed) {
  const std::string content = Noise(60 * kMiB);
  for (const auto& [asked, granted] : {std::pair(1, 8), {20, 16}, {1000, 40}}) {
    const Location place = root_ / RandomUuid();
    ASSERT_OK_AND_ASSIGN(const auto file, place.store->Create(place.path));
    EXPECT_EQ(file->LimitBuffers(asked * kMiB), granted * kMiB);
    const int64_t before = Pool()->bytes_allocated();
    for (int64_t at = 0; at < std::ssize(content); at += 3 * kMiB) {
      ASSERT_OK(file->Append(AsBytes(content).subspan(at, 3 * kMiB)));
      EXPECT_LT(Pool()->bytes_allocated() - before, (granted + 1) * kMiB);
    }
    ASSERT_OK(file->Close());
    EXPECT_TRUE(Holds(place, content));
  }
}

TEST_F(S3StoreTest, AppendsRangesFromAnyStore) {
  const std::string content = Noise(30 * kMiB);
  ASSERT_OK((root_ / "from +é").WriteAll(content));
  for (const Location& root : Readers()) {
    ASSERT_OK_AND_ASSIGN(const auto from, root.store->Open((root / "from +é").path, {}));
    const Location to = root_ / RandomUuid();
    ASSERT_OK_AND_ASSIGN(const auto file, to.store->Create(to.path));
    const int64_t before = traffic_->reads;
    ASSERT_OK(file->Append(AsBytes("head")));
    ASSERT_OK(file->AppendFrom(*from, {7, 29 * kMiB}));
    // Of four parts, the server copies the two in the middle if it can.
    EXPECT_EQ(traffic_->reads - before, root.store == root_.store ? 2 : 4);
    ASSERT_OK(file->Append(AsBytes("tail")));
    ASSERT_OK(file->Close());
    EXPECT_TRUE(Holds(to, "head" + content.substr(7, 29 * kMiB - 7) + "tail"));
  }
}

TEST_F(S3StoreTest, TheServerMakesALink) {
  for (const int64_t size : {0L, 100L, 64 * kMiB + 5}) {
    const std::string content = Noise(size);
    const Location from = root_ / ("from +é" + std::to_string(size));
    const Location to = root_ / "to" / std::to_string(size);
    ASSERT_OK(from.WriteAll(content));
    const int64_t before = traffic_->reads;
    ASSERT_OK(root_.store->Link(from.path, to.path));
    EXPECT_EQ(traffic_->reads - before, 1);
    EXPECT_TRUE(Holds(to, content));
  }
  EXPECT_TRUE(IsNotFound(root_.store->Link("/missing", "/to")));
  EXPECT_FALSE(HasOpenUpload());
}

TEST_F(S3StoreTest, TheBucketItselfIsNeverDeleted) {
  EXPECT_THAT(root_.store->Delete(""), FailsWith(ErrorKind::kInvalidInput, "is a bucket"));
  EXPECT_THAT(root_.store->Delete("/"), FailsWith(ErrorKind::kInvalidInput, "is a bucket"));
}

TEST_F(S3StoreTest, WithoutLibcurlWritesAreRefused) {
  const Location root = Readers()[1];
  EXPECT_THAT(root.store->CheckWritable(), FailsWith(ErrorKind::kUnsupported, "libcurl4"));
  EXPECT_THAT((root / "file").WriteAll("1"), FailsWith(ErrorKind::kUnsupported, "libcurl4"));
}

}  // namespace
}  // namespace pennon::io
