// Every operation that writes blobs, with the store's first call failing, then its second, and so
// on. Each fragment has a blob of each kind. The table is a shallow clone with a fragment of its
// own, so that it names data files, sidecars and external blobs that it must never touch.

#include <algorithm>
#include <atomic>
#include <sstream>

#include "support/faulty_store.h"
#include "support/json_rows.h"
#include "support/tables.h"
#include "table/commit/row_changes.h"

namespace pennon::testing {
namespace {

namespace fs = std::filesystem;
using arrow::field;
using TablePtr = std::shared_ptr<arrow::Table>;

constexpr int64_t kKinds = 4;

/// `n` and `image`. A cast can reach a blob only inside a struct.
std::shared_ptr<arrow::DataType> ItemType() {
  const auto settings = arrow::key_value_metadata(
      {"ARROW:extension:name", "lance-encoding:blob-inline-size-threshold",
       "lance-encoding:blob-dedicated-size-threshold"},
      {"lance.blob.v2", "10", "100"});
  const auto parts = arrow::struct_({{"data", arrow::large_binary()}, {"uri", arrow::utf8()}});
  return arrow::struct_({field("n", arrow::int64()), field("image", parts, true, settings)});
}

/// The blobs are inline, packed, dedicated and external in turn, from the kind `first`.
BatchPtr Items(const std::string& column, int64_t first, int64_t count, const std::string& photo) {
  std::string json;
  for (int64_t n = first; n < first + count; ++n) {
    const std::string bytes(5 + 60 * (n % kKinds), static_cast<char>('a' + n % 26));
    const std::string image = n % kKinds == 3 ? R"("uri": ")" + photo : R"("data": ")" + bytes;
    json += R"(,{"n": )" + std::to_string(n) + R"(, "image": {)" + image + "\"}}";
  }
  return test::MakeRows({{column, ItemType(), "[" + json.substr(1) + "]"}});
}

/// Every folder and file below a folder, with the files' content.
std::map<std::string, std::string> Tree(const std::string& folder) {
  std::map<std::string, std::string> tree;
  if (!fs::exists(folder)) return tree;
  tree[folder];
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    std::ostringstream content;
    if (entry.is_regular_file()) content << std::ifstream(entry.path()).rdbuf();
    tree[entry.path()] = content.str();
  }
  return tree;
}

Result<TablePtr> ReadBytes(const Dataset& dataset) {
  ARROW_RETURN_NOT_OK(dataset.Validate());
  ARROW_ASSIGN_OR_RAISE(const auto reader, dataset.Scan({.blob_handling = BlobHandling::kBytes}));
  return reader->ToTable();
}

class BlobFaults : public ::testing::Test {
 protected:
  struct Operation {
    std::string name;
    std::function<Status(const StopCheck&)> run;
  };

  void SetUp() override {
    FaultyStore::Register();
    Faults::Get().Arm(Fault::kOnce, INT64_MAX);
    fs::create_directories(others_ + "/photos");
    // Named like a sidecar whose data file is gone.
    std::ofstream(others_ + "/photos/1.blob") << std::string(50, 'x');
    ASSERT_OK(WriteItems(source_, kKinds, {.initial_bases = {photos_}}));
    ASSERT_OK(CloneSource());
    ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                         WriteItems(original_, kKinds + 1, {.mode = WriteMode::kAppend}));
    ASSERT_OK(dataset.Delete("item.n = 4"));
    others_before_ = Tree(others_);
  }

  Result<Dataset> WriteItems(const std::string& uri, int64_t count, WriteOptions options) const {
    options.access = kNoSync;
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          arrow::RecordBatchReader::Make({Items("item", 0, count, photo_)}));
    return Dataset::Write(uri, *rows, options);
  }

  Status CloneSource() const {
    ARROW_ASSIGN_OR_RAISE(const auto from, table::Storage::Open(source_, kNoSync));
    ARROW_ASSIGN_OR_RAISE(const auto to, table::Storage::Open(original_, kNoSync));
    ARROW_ASSIGN_OR_RAISE(const auto source, table::Snapshot::Open(from, {}));
    ARROW_ASSIGN_OR_RAISE(const auto empty, table::Snapshot::OpenLatestOrEmpty(to));
    ARROW_ASSIGN_OR_RAISE(table::Fragment fragment, source.manifest().fragments[0].Parse());
    table::NewTable clone{.schema = source.schema(), .bases = source.manifest().bases};
    clone.bases.push_back({.id = 2, .is_dataset_root = true, .path = "faulty://" + source_});
    fragment.files[0].base_id = 2;
    const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
      return table::Overwrite(head, clone, {&fragment, 1});
    };
    io::UncommittedFiles files;
    return table::Commit(empty, derive, files).status();
  }

  Result<Dataset> Open() const { return Dataset::Open(uri_, {}, kNoSync); }

  /// Of the column `item` where `filter` says, or else of a new one.
  Status RunJob(const std::string& filter, const StopCheck& stop) const {
    const BatchFunction compute = [&](const BatchPtr& rows) -> Result<BatchPtr> {
      ARROW_RETURN_NOT_OK(stop.Poll());
      return Items(filter.empty() ? "other" : "item", 1, rows->num_rows(), photo_);
    };
    const JobOptions options{.read_columns = {{"item"}}, .filter = filter, .access = kNoSync};
    return filter.empty() ? AddColumns(uri_, compute, options).status()
                          : UpdateColumns(uri_, compute, {"item"}, options).status();
  }

  std::vector<Operation> Operations() const {
    const auto write = [this](const WriteOptions& options) {
      return [this, options](const StopCheck& stop) {
        WriteOptions all = options;
        all.max_rows_per_file = kKinds;
        all.stop = stop;
        return WriteItems(uri_, kKinds + 2, all).status();
      };
    };
    const auto on_dataset = [this](auto change) {
      return [this, change](const StopCheck& stop) -> Status {
        ARROW_ASSIGN_OR_RAISE(const Dataset dataset, Open());
        return change(dataset, stop).status();
      };
    };
    return {
        {"create", write({.initial_bases = {photos_}})},
        {"append", write({.mode = WriteMode::kAppend})},
        {"ingest", write({.mode = WriteMode::kOverwrite, .blobs = {ExternalBlobMode::kIngest}})},
        {"add", [this](const StopCheck& stop) { return RunJob("", stop); }},
        {"update", [this](const StopCheck& stop) { return RunJob("item.n = 0", stop); }},
        {"add_stream", on_dataset([this](const Dataset& dataset, const StopCheck& stop) {
           const auto values = arrow::RecordBatchReader::Make({Items("other", 0, 8, photo_)});
           return dataset.AddColumns(**values, {}, stop);
         })},
        {"cast", on_dataset([](const Dataset& dataset, const StopCheck& stop) {
           return dataset.AlterColumns(
               std::vector<Alteration>{{.path = "item.n", .data_type = arrow::int8()}}, stop);
         })},
        {"compact", on_dataset([](const Dataset& dataset, const StopCheck& stop) {
           return dataset.CompactFiles({.stop = stop});
         })},
    };
  }

  void Reset(const std::string& operation) const {
    fs::remove_all(path_);
    if (operation != "create") fs::copy(original_, path_, fs::copy_options::recursive);
  }

  TemporaryDirectory directory_;
  const std::string original_ = directory_ / "original";
  const std::string path_ = directory_ / "table";
  const std::string uri_ = "faulty://" + path_;
  const std::string others_ = directory_ / "others";
  const std::string source_ = others_ + "/source";
  const DatasetBasePath photos_{"faulty://" + others_ + "/photos"};
  const std::string photo_ = photos_.path + "/1.blob";
  std::map<std::string, std::string> others_before_;
};

class EachBlobFault : public BlobFaults, public ::testing::WithParamInterface<Fault> {
 protected:
  struct Outcome {
    Status status;
    bool fired;
    bool delete_failed;
  };

  /// Leaves the store healthy.
  static Outcome RunFailing(int64_t call, const std::function<Status()>& run) {
    Faults& faults = Faults::Get();
    faults.Arm(GetParam(), call);
    const Outcome outcome{run(), faults.fired(), faults.delete_failed()};
    faults.LoseUnsyncedWrites();
    faults.Arm(Fault::kOnce, INT64_MAX);
    return outcome;
  }
};

TEST_P(EachBlobFault, LeavesTheOldBlobsOrTheNewOnesAndTouchesNoOthers) {
  for (const Operation& operation : Operations()) {
    Reset(operation.name);
    const auto before = Tree(path_);
    ASSERT_OK(operation.run({}));
    ASSERT_OK_AND_ASSIGN(const TablePtr new_rows, ReadBytes(*Open()));
    int failures = 0;
    for (int64_t call = 1;; ++call) {
      SCOPED_TRACE(operation.name + ", call " + std::to_string(call));
      Reset(operation.name);
      const auto [status, fired, delete_failed] =
          RunFailing(call, [&] { return operation.run({}); });
      ASSERT_EQ(Tree(others_), others_before_);
      const bool unknown = !status.ok() && KindOf(status) == ErrorKind::kCommitUnknown;
      if (status.ok() || unknown) {
        ASSERT_OK_AND_ASSIGN(const TablePtr rows, ReadBytes(*Open()));
        EXPECT_TRUE(rows->Equals(*new_rows));
      } else {
        ++failures;
        EXPECT_THAT(status, FailsWith(ErrorKind::kStorage, "injected"));
        const auto after = Tree(path_);
        ASSERT_TRUE(std::ranges::includes(after, before));
        if (!delete_failed && GetParam() != Fault::kPowerCut) {
          ASSERT_EQ(after, before);
        }
      }
      if (!fired) break;
    }
    EXPECT_GT(failures, 10) << operation.name;
  }
}

TEST_P(EachBlobFault, NoCleanupTakesALiveSidecarOrWhatLiesUnderAnotherBase) {
  ASSERT_OK_AND_ASSIGN(const Dataset old, Dataset::Open(original_, {}, kNoSync));
  ASSERT_OK_AND_ASSIGN(const TablePtr rows, ReadBytes(old));
  ASSERT_OK(old.CompactFiles());
  const auto clean_up = [&]() -> Status {
    ARROW_ASSIGN_OR_RAISE(const Dataset dataset, Open());
    return dataset.CleanupOldVersions({.retain_versions = 1, .delete_unverified = true}).status();
  };
  for (int64_t call = 1;; ++call) {
    SCOPED_TRACE(call);
    Reset("cleanup");
    const bool fired = RunFailing(call, clean_up).fired;
    ASSERT_EQ(Tree(others_), others_before_);
    ASSERT_OK_AND_ASSIGN(const Dataset latest, Open());
    ASSERT_OK_AND_ASSIGN(const auto versions, latest.Versions());
    for (const VersionInfo& each : versions) ASSERT_OK(ReadBytes(*latest.Checkout(each.version)));
    EXPECT_TRUE((*ReadBytes(latest))->Equals(*rows));
    if (!fired) break;
  }
  // One data file, and the one folder of its sidecars.
  EXPECT_EQ(std::distance(fs::directory_iterator(path_ + "/data"), {}), 2);
}

INSTANTIATE_TEST_SUITE_P(Each, EachBlobFault, ::testing::ValuesIn(FaultsToTry()));

TEST_F(BlobFaults, AStopAtAnyMomentLeavesNothing) {
  for (const Operation& operation : Operations()) {
    // A cast runs as a job, which looks at the stop only ten times a second.
    if (operation.name == "cast") continue;
    int64_t stops = 0;
    for (;; ++stops) {
      SCOPED_TRACE(operation.name + ", poll " + std::to_string(stops));
      Reset(operation.name);
      const auto before = Tree(path_);
      std::atomic<int64_t> left = stops;
      const StopCheck stop([&] { return --left < 0 ? Status::Cancelled("stop") : Status::OK(); });
      const Status status = operation.run(stop);
      if (status.ok()) break;
      ASSERT_TRUE(status.IsCancelled()) << status;
      ASSERT_EQ(Tree(path_), before);
      ASSERT_EQ(Tree(others_), others_before_);
    }
    EXPECT_GT(stops, 1) << operation.name;
  }
}

}  // namespace
}  // namespace pennon::testing
