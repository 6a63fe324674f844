// Every writing operation, with the store's first call failing, then its second, and so on.

#include "pennon/staged_job.h"
#include "support/faulty_store.h"
#include "support/tables.h"

namespace pennon::testing {
namespace {

struct Operation {
  std::string name;
  std::function<Status(const std::string& uri)> run;
  bool needs_table = true;
};

template <typename Change>
Operation OnDataset(std::string name, Change change, int64_t version = 3) {
  return {std::move(name), [=](const std::string& uri) {
            ARROW_ASSIGN_OR_RAISE(const Dataset dataset, Dataset::Open(uri, version, kNoSync));
            return change(dataset).status();
          }};
}

std::vector<Operation> Operations() {
  const auto write = [](WriteMode mode) {
    return [mode](const std::string& uri) { return Write(uri, Rows(100, 15), mode).status(); };
  };
  return {
      {"create", write(WriteMode::kCreate), false},
      {"append", write(WriteMode::kAppend)},
      {"overwrite", write(WriteMode::kOverwrite)},
      {"add",
       [](const std::string& uri) {
         return AddColumns(uri, SqlColumns{{"y", "id + 1"}}, {.access = kNoSync}).status();
       }},
      {"update",
       [](const std::string& uri) {
         return UpdateColumns(uri, Increment, {"x"}, {.filter = "id % 2 = 0", .access = kNoSync})
             .status();
       }},
      {"merge",
       [](const std::string& uri) {
         const auto source = *(*Rows(5, 20)->SelectColumns({0, 0}))->RenameColumns({"id", "x"});
         return MergeColumns(uri, **arrow::RecordBatchReader::Make({source}),
                             {.job = {.on = {"id"}, .overwrite = true, .access = kNoSync}})
             .status();
       }},
      OnDataset("add_stream",
                [](const Dataset& dataset) {
                  const auto values = *(*Rows(0, 28)->SelectColumns({0}))->RenameColumns({"y"});
                  return dataset.AddColumns(**arrow::RecordBatchReader::Make({values}));
                }),
      OnDataset("add_nulls",
                [](const Dataset& dataset) {
                  return dataset.AddNullColumns(*arrow::schema({{"y", arrow::utf8()}}));
                }),
      OnDataset("delete",
                [](const Dataset& dataset) { return dataset.Delete("id > 15 OR id = 2"); }),
      OnDataset("cast",
                [](const Dataset& dataset) {
                  return dataset.AlterColumns(
                      std::vector<Alteration>{{.path = "x", .data_type = arrow::int8()}});
                }),
      OnDataset("tighten",
                [](const Dataset& dataset) {
                  return dataset.AlterColumns(
                      std::vector<Alteration>{{.path = "x", .nullable = false}});
                }),
      OnDataset("drop",
                [](const Dataset& dataset) {
                  return dataset.DropColumns(std::vector<std::string>{"x"});
                }),
      OnDataset("compact",
                [](const Dataset& dataset) {
                  return dataset.CompactFiles({.target_rows_per_fragment = 15});
                }),
      OnDataset(
          "restore", [](const Dataset& dataset) { return dataset.Restore(); }, 1),
  };
}

/// Three versions, three fragments, two deleted rows and a rewritten column.
void MakeTable(const std::string& path) {
  ASSERT_OK_AND_ASSIGN(const Dataset dataset, Write(path, Rows(0, 30), WriteMode::kCreate));
  ASSERT_OK(dataset.Delete("id IN (1, 11)"));
  ASSERT_OK(
      UpdateColumns(path, SqlColumns{{"x", "5"}}, {}, {.filter = "id < 5", .access = kNoSync}));
}

class FaultsTest : public ::testing::TestWithParam<Fault> {
 protected:
  void SetUp() override {
    FaultyStore::Register();
    MakeTable(original_);
  }

  void Reset(bool with_table) {
    std::filesystem::remove_all(path_);
    if (with_table)
      std::filesystem::copy(original_, path_, std::filesystem::copy_options::recursive);
  }

  Status RunFailing(const std::function<Status(const std::string&)>& run, int64_t call) {
    Faults::Get().Arm(GetParam(), call);
    Status status = run("faulty://" + path_);
    Faults::Get().LoseUnsyncedWrites();
    return status;
  }

  /// A cleanup that keeps every version finds whatever none of them names.
  void ExpectNoOrphans() {
    ASSERT_OK_AND_ASSIGN(const Dataset dataset, Dataset::Open(path_));
    ASSERT_OK_AND_ASSIGN(const CleanupStats stats,
                         dataset.CleanupOldVersions(
                             {.retain_versions = 99, .delete_unverified = true, .dry_run = true}));
    EXPECT_EQ(stats.bytes_removed, 0);
    EXPECT_THAT(FilesIn(path_ + "/_pennon"), ::testing::IsEmpty());
  }

  TemporaryDirectory directory_;
  const std::string original_ = directory_ / "original";
  const std::string path_ = directory_ / "table";
};

TEST_P(FaultsTest, TheTableIsTheOldVersionOrTheNewOne) {
  ASSERT_OK_AND_ASSIGN(const auto old_rows, ReadAll(original_));
  for (const auto& [name, run, needs_table] : Operations()) {
    Reset(needs_table);
    ASSERT_OK(run(path_));
    ASSERT_OK_AND_ASSIGN(const auto new_rows, ReadAll(path_));
    const int64_t old_version = needs_table ? 3 : 0;
    int failures = 0;
    for (int64_t call = 1; call == 1 || Faults::Get().fired(); ++call) {
      SCOPED_TRACE(name + ", call " + std::to_string(call));
      Reset(needs_table);
      const auto files_before = FilesIn(path_);
      const Status status = RunFailing(run, call);
      const bool unknown = !status.ok() && KindOf(status) == ErrorKind::kCommitUnknown;
      const bool could_delete = !Faults::Get().delete_failed() && !unknown;
      const auto dataset = Dataset::Open(path_);
      const int64_t version = dataset.ok() ? dataset->version() : 0;
      if (!status.ok()) {
        ++failures;
        EXPECT_THAT(status, FailsWith(unknown ? ErrorKind::kCommitUnknown : ErrorKind::kStorage,
                                      "injected"));
        // Only a store that has stopped answering leaves a commit unconfirmed.
        using enum Fault;
        EXPECT_TRUE(!unknown || GetParam() == kForGood || GetParam() == kLostReplyForGood ||
                    GetParam() == kPowerCut);
      }
      ASSERT_EQ(version, old_version + int{status.ok() || unknown});
      if (version > 0) {
        ASSERT_OK_AND_ASSIGN(const auto rows, ReadAll(path_));
        EXPECT_TRUE(rows->Equals(version > old_version ? *new_rows : *old_rows));
      }
      if (!could_delete || GetParam() == Fault::kPowerCut) continue;
      if (status.ok()) {
        ExpectNoOrphans();
      } else {
        EXPECT_EQ(FilesIn(path_), files_before);
      }
    }
    EXPECT_GT(failures, 3) << name;
  }
}

TEST_P(FaultsTest, AnInterruptedCleanupLeavesEveryVersionWhole) {
  ASSERT_OK_AND_ASSIGN(const Dataset dataset, Dataset::Open(original_, {}, kNoSync));
  ASSERT_OK(dataset.CompactFiles());
  const Operation cleanup = OnDataset(
      "cleanup", [](const Dataset& any) { return any.CleanupOldVersions({.retain_versions = 1}); });
  for (int64_t call = 1; call == 1 || Faults::Get().fired(); ++call) {
    SCOPED_TRACE(call);
    Reset(true);
    const Status status = RunFailing(cleanup.run, call);
    ASSERT_OK_AND_ASSIGN(const Dataset latest, Dataset::Open(path_));
    ASSERT_OK_AND_ASSIGN(const auto versions, latest.Versions());
    EXPECT_EQ(latest.version(), 4);
    EXPECT_TRUE(!status.ok() || versions.size() == 1);
    for (const VersionInfo& each : versions) ASSERT_OK(ReadAll(path_, each.version));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FaultsTest, ::testing::ValuesIn(FaultsToTry()));

}  // namespace
}  // namespace pennon::testing
