// Small tables on local disk.
#pragma once

#include <filesystem>
#include <map>

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include "base/random.h"
#include "pennon/dataset.h"
#include "pennon/job.h"
#include "support/status.h"

namespace pennon::testing {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
inline const Access kNoSync{{{"fsync", "false"}}};

class TemporaryDirectory {
 public:
  TemporaryDirectory() { std::filesystem::create_directories(path_); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  const std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("pennon-" + RandomUuid());
};

/// `id` counts from `first`, `x` is 0, and `text` has `text_bytes` bytes.
inline BatchPtr Rows(int64_t first, int64_t count, size_t text_bytes = 4) {
  arrow::Int64Builder ids;
  arrow::Int64Builder xs;
  arrow::StringBuilder texts;
  for (int64_t id = first; id < first + count; ++id) {
    std::string text = std::to_string(id);
    text.resize(text_bytes, '.');
    EXPECT_TRUE((ids.Append(id) & xs.Append(0) & texts.Append(text)).ok());
  }
  const auto schema =
      arrow::schema({{"id", arrow::int64()}, {"x", arrow::int64()}, {"text", arrow::utf8()}});
  return arrow::RecordBatch::Make(schema, count, {*ids.Finish(), *xs.Finish(), *texts.Finish()});
}

inline Result<Dataset> Write(const std::string& uri, const BatchPtr& rows, WriteMode mode,
                             int64_t per_fragment = 10, const Access& access = kNoSync) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make({rows}));
  return Dataset::Write(uri, *reader,
                        {.mode = mode, .max_rows_per_file = per_fragment, .access = access});
}

inline Result<std::shared_ptr<arrow::Table>> ReadAll(const std::string& uri,
                                                     const VersionRef& version = {}) {
  ARROW_ASSIGN_OR_RAISE(const Dataset dataset, Dataset::Open(uri, version));
  ARROW_RETURN_NOT_OK(dataset.Validate());
  ARROW_ASSIGN_OR_RAISE(const auto reader, dataset.Scan());
  return reader->ToTable();
}

/// The sizes of the files below a directory.
inline std::map<std::string, uintmax_t> FilesIn(const std::string& directory) {
  std::map<std::string, uintmax_t> files;
  if (!std::filesystem::exists(directory)) return files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files[entry.path()] = entry.file_size();
  }
  return files;
}

/// Computes `x + 1` as `x`.
inline Result<BatchPtr> Increment(const BatchPtr& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto sum,
                        arrow::compute::Add(rows->GetColumnByName("x"), arrow::Datum(int64_t{1})));
  return arrow::RecordBatch::Make(arrow::schema({{"x", arrow::int64()}}), rows->num_rows(),
                                  {sum.make_array()});
}

/// Runs each task from its bytes, as another process would.
inline Executor FromBytes(const BatchFunction& transform) {
  return [transform](const TaskSet& set) {
    const PerWorker function{[&]() -> Result<BatchFunction> { return transform; }};
    for (const std::string& task : set.tasks) {
      ARROW_ASSIGN_OR_RAISE(const std::string result, RunTask(set.job, task, kNoSync, function));
      ARROW_RETURN_NOT_OK(set.accept(result));
    }
    return Status::OK();
  };
}

}  // namespace pennon::testing
