#include "file/file_writer.h"

#include <unistd.h>

#include <tuple>

#include <arrow/record_batch.h>

#include "api/guard.h"
#include "file/blob/form.h"
#include "file/conform.h"
#include "file/metadata.h"
#include "pennon/file.h"

namespace pennon {

struct LanceFileWriter::State {
  ~State() { Abandon(); }

  /// A forked child leaves the file, and the work that is under way on it, to its parent.
  void Abandon() {
    if (process != getpid()) std::ignore = writer.release();
    writer.reset();
  }

  /// Runs a step, and abandons the file if that fails.
  template <typename Step>
  auto Run(const Step& step) -> decltype(step(std::declval<file::FileWriter&>())) {
    if (process != getpid()) {
      return Status::Invalid(
          "this writer was opened before a fork, and only the parent can use it");
    }
    if (!writer) return Status::Invalid("the writer is closed, or has failed");
    auto outcome = Guarded([&] { return step(*writer); });
    if (!outcome.ok()) writer.reset();
    return outcome;
  }

  const pid_t process = getpid();
  std::unique_ptr<file::FileWriter> writer;
};

LanceFileWriter::LanceFileWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
LanceFileWriter::LanceFileWriter(LanceFileWriter&&) noexcept = default;
LanceFileWriter& LanceFileWriter::operator=(LanceFileWriter&&) noexcept = default;
LanceFileWriter::~LanceFileWriter() = default;

Result<LanceFileWriter> LanceFileWriter::Create(const std::string& uri, const arrow::Schema& schema,
                                                const FileWriterOptions& options) {
  if (options.data_cache_bytes < 1 || options.max_page_bytes < 1) {
    return Status::Invalid("data_cache_bytes and max_page_bytes must be positive");
  }
  constexpr int64_t kLargestPage = 1 << 30;
  file::WriterOptions settings{.cache_bytes = options.data_cache_bytes,
                               .page_bytes = std::min(options.max_page_bytes, kLargestPage),
                               .replace = true};
  ARROW_ASSIGN_OR_RAISE(settings.version, file::ParseVersion(options.version));
  ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options.storage_options));
  ARROW_RETURN_NOT_OK(place.store->CheckWritable());
  ARROW_ASSIGN_OR_RAISE(file::Schema stored, file::Schema::FromArrow(schema));
  // Only a table can follow the descriptors of Blob v2, so a single file gets legacy blobs.
  for (file::Field& field : stored.fields) {
    field = file::WithEachBlobAs(std::move(field), [](const file::Field& blob) {
      const bool values = file::FormOf(blob) == file::BlobForm::kValues;
      return values ? std::optional(file::BlobForm::kBytes) : std::nullopt;
    });
  }
  file::AssignIds(stored.fields, 0);
  auto state = std::make_unique<State>();
  ARROW_ASSIGN_OR_RAISE(state->writer,
                        file::FileWriter::Create(place, std::move(stored), settings));
  return LanceFileWriter(std::move(state));
}

Status LanceFileWriter::Write(const arrow::RecordBatch& batch) {
  return state_->Run([&](file::FileWriter& writer) {
    ARROW_ASSIGN_OR_RAISE(const auto arrays, file::Conform(batch, writer.inputs()));
    return writer.Write(RowSet({writer.rows(), writer.rows() + batch.num_rows()}), arrays);
  });
}

Status LanceFileWriter::AddSchemaMetadata(const std::string& key, const std::string& value) {
  ARROW_RETURN_NOT_OK(file::CheckUtf8({{key, value}}));
  return state_->Run([&](file::FileWriter& writer) {
    writer.metadata()[key] = value;
    return Status::OK();
  });
}

Result<int64_t> LanceFileWriter::AddGlobalBuffer(std::string_view bytes) {
  return state_->Run(
      [&](file::FileWriter& writer) { return writer.sink().AddGlobalBuffer(AsBytes(bytes)); });
}

Result<int64_t> LanceFileWriter::Finish() {
  ARROW_RETURN_NOT_OK(
      state_->Run([](file::FileWriter& writer) { return writer.Finish(writer.rows()); }));
  return std::exchange(state_->writer, nullptr)->rows();
}

void LanceFileWriter::Abandon() { state_->Abandon(); }

}  // namespace pennon
