#include "file/file_reader.h"

#include <arrow/record_batch.h>

#include "api/fork_safe_reader.h"
#include "api/guard.h"
#include "file/formats.h"
#include "file/reorder.h"
#include "pennon/file.h"
#include "sql/column_path.h"

namespace pennon {
namespace {

constexpr int64_t kCacheBytes = 64 << 20;
constexpr int64_t kUnitBytes = 4 << 20;
constexpr int64_t kMostBatchBytes = 128 << 20;

BufferInfo InfoOf(Range bytes) { return {bytes.begin, bytes.size()}; }

/// The projected columns of an open file.
struct Source {
  /// Reads all of `rows`, in as few batches as fit.
  Result<arrow::RecordBatchVector> Read(const RowSet& rows) const {
    arrow::RecordBatchVector batches;
    int64_t most = kMostBatchBytes / 2 / reader.row_bytes() + 1;
    for (int64_t done = 0; done < rows.size(); done += batches.back()->num_rows()) {
      ARROW_ASSIGN_OR_RAISE(file::SomeRows read,
                            reader.Read(rows.Slice(done, most), kMostBatchBytes));
      most = std::min(most, 2 * read.count);
      batches.push_back(arrow::RecordBatch::Make(schema, read.count, std::move(read.arrays)));
    }
    return batches;
  }

  std::shared_ptr<arrow::Schema> schema;
  file::BatchReader reader;
};

class RangeBatches final : public ForkSafeReader::Batches {
 public:
  RangeBatches(Source source, Range rows, int64_t batch_size)
      : source_(std::move(source)), rows_(rows), batch_size_(batch_size) {}

  Result<std::shared_ptr<arrow::RecordBatch>> Next() override {
    if (ready_.empty()) ARROW_RETURN_NOT_OK(Advance());
    if (ready_.empty()) return nullptr;
    auto batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

 private:
  Status Advance() {
    const int64_t row_bytes = source_.reader.row_bytes();
    int64_t unit = std::min<int64_t>(kUnitBytes / row_bytes + 1, 1 << 16);
    unit = unit < batch_size_ ? std::min(batch_size_, kMostBatchBytes / 2 / row_bytes + 1)
                              : unit - unit % batch_size_;
    while (rows_.size() > 0 && units_.HasRoom(unit * row_bytes)) {
      const Range rows{rows_.begin, std::min(rows_.end, rows_.begin + unit)};
      rows_.begin = rows.end;
      units_.Push(Threads::kCompute, unit * row_bytes,
                  [this, rows] { return source_.Read(RowSet(rows)); });
    }
    if (units_.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto batches, units_.Pop());
    for (const auto& batch : batches) {
      for (int64_t row = 0; row < batch->num_rows(); row += ready_.back()->num_rows()) {
        ready_.push_back(batch->Slice(row, batch_size_));
      }
    }
    return Status::OK();
  }

  const Source source_;
  Range rows_;
  const int64_t batch_size_;
  std::deque<std::shared_ptr<arrow::RecordBatch>> ready_;
  TaskQueue<arrow::RecordBatchVector> units_{2 * Cores(), kMostBatchBytes};
};

Result<file::Schema> Project(const file::Schema& schema, const std::vector<std::string>& names) {
  const auto visible = schema.ToArrow();
  std::vector<sql::ColumnPath> paths;
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(paths.emplace_back(), sql::ResolveColumn(name, *visible));
  }
  ARROW_ASSIGN_OR_RAISE(auto fields, file::Project(schema.fields, paths));
  return file::Schema{std::move(fields), schema.metadata};
}

}  // namespace

struct LanceFileReader::State {
  std::shared_ptr<const file::FileReader> file;
  file::Descriptor descriptor;
  Source source;
};

Result<LanceFileReader> LanceFileReader::Open(
    const std::string& uri, const StorageOptions& options,
    const std::optional<std::vector<std::string>>& columns) {
  return Guarded([&]() -> Result<LanceFileReader> {
    auto state = std::make_shared<State>();
    ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options));
    ARROW_ASSIGN_OR_RAISE(
        state->file,
        file::FileReader::Open(place, std::nullopt, std::make_shared<Cache>(kCacheBytes)));
    ARROW_ASSIGN_OR_RAISE(state->descriptor, state->file->ReadDescriptor());
    const file::Schema& whole = state->descriptor.schema;
    ARROW_ASSIGN_OR_RAISE(const file::Schema wanted, columns ? Project(whole, *columns) : whole);

    const std::vector<int32_t> own = file::ColumnIds(wanted.fields, state->file->version());
    file::ColumnMap sources;
    for (const int32_t id : own) sources[id].file = state->file;
    int32_t index = 0;
    for (const int32_t id : file::ColumnIds(whole.fields, state->file->version())) {
      if (const auto found = sources.find(id); found != sources.end()) found->second.index = index;
      ++index;
    }
    ARROW_RETURN_NOT_OK(file::LoadColumns(sources));
    state->source.schema = wanted.ToArrow();
    ARROW_ASSIGN_OR_RAISE(state->source.reader,
                          file::BatchReader::Make(wanted.fields, sources, state->descriptor.rows));
    LanceFileReader reader;
    reader.state_ = std::move(state);
    return reader;
  });
}

std::shared_ptr<arrow::Schema> LanceFileReader::schema() const { return state_->source.schema; }

std::shared_ptr<arrow::Schema> LanceFileReader::file_schema() const {
  return state_->descriptor.schema.ToArrow();
}

int64_t LanceFileReader::num_rows() const { return state_->descriptor.rows; }

Result<std::shared_ptr<arrow::RecordBatchReader>> LanceFileReader::ReadRange(
    int64_t first, int64_t count, int64_t batch_size) const {
  if (batch_size < 1) return Status::Invalid("batch_size must be positive");
  if (first < 0 || count < 0 || count > num_rows() - first) {
    return Status::IndexError("a file of ", num_rows(), " rows does not have ", count, " from row ",
                              first);
  }
  return std::make_shared<ForkSafeReader>(schema(), [=, state = state_](int64_t skipped) {
    return std::make_unique<RangeBatches>(state->source, Range{first + skipped, first + count},
                                          batch_size);
  });
}

Result<std::shared_ptr<arrow::Table>> LanceFileReader::Take(std::span<const int64_t> rows) const {
  for (const int64_t row : rows) {
    if (row < 0 || row >= num_rows()) {
      return Status::IndexError("there is no row ", row, " in a file of ", num_rows(), " rows");
    }
  }
  return Guarded([&]() -> Result<std::shared_ptr<arrow::Table>> {
    ARROW_ASSIGN_OR_RAISE(const auto batches,
                          state_->source.Read(RowSet::Of({rows.begin(), rows.end()})));
    return file::Reorder(schema(), batches, rows);
  });
}

Result<FileMetadata> LanceFileReader::ReadMetadata() const {
  const file::Footer& footer = state_->file->footer();
  FileMetadata metadata{file::ToString(footer.version),
                        footer.column_table - footer.column_metadata};
  for (int64_t i = 0; i < footer.global_buffers; ++i) {
    ARROW_ASSIGN_OR_RAISE(const Range bytes, state_->file->LocateGlobalBuffer(i));
    metadata.global_buffers.push_back(InfoOf(bytes));
  }
  file::ColumnMap sources;
  for (int32_t i = 0; i < footer.columns; ++i) sources[i] = {state_->file, i};
  ARROW_RETURN_NOT_OK(file::LoadColumns(sources));
  for (int32_t i = 0; i < footer.columns; ++i) {
    std::vector<PageInfo>& pages = metadata.columns.emplace_back();
    for (const file::Page& page : sources[i].column->pages) {
      PageInfo& info = pages.emplace_back(PageInfo{page.rows.size()});
      std::ranges::transform(page.buffers, std::back_inserter(info.buffers), InfoOf);
      ARROW_RETURN_NOT_OK(
          sources[i].Blame(file::FormatOf(footer.version).describe(page).Value(&info.encoding)));
    }
  }
  return metadata;
}

Result<std::string> LanceFileReader::ReadGlobalBuffer(int64_t index) const {
  return Guarded([&] { return state_->file->ReadGlobalBuffer(index); });
}

}  // namespace pennon
