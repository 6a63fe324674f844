#include "job/state/job_record.h"

#include <array>
#include <cmath>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/type.h>
#include <arrow/util/string.h>

namespace pennon::job {
namespace {

enum DefinitionField : uint8_t {
  kDefinitionOperation = 1,
  kDefinitionArguments = 2,
  kDefinitionSpec = 3,
};

enum CommitField : uint8_t {
  kCommitErrors = 30,
  kCommitIndicesPruned = 31,
  /// A stream of Arrow's IPC format.
  kCommitErrorKeys = 32,
  kCommitTableRows = 40,
  kCommitSourceHash = 41,
  kCommitColumns = 42,
};

enum ErrorField : uint8_t { kErrorAddress = 1, kErrorMessage = 2 };
enum PrunedField : uint8_t { kPrunedIndex = 1, kPrunedFragments = 2 };

using StageSeconds = JobResult::Seconds;

/// The other fields of a commit's record, with their numbers. Times are in microseconds.
constexpr auto kCountFields = std::to_array<std::pair<uint32_t, int64_t JobResult::*>>({
    {1, &JobResult::version},
    {2, &JobResult::rows_updated},
    {3, &JobResult::rows_pending},
    {4, &JobResult::rows_unmatched},
    {5, &JobResult::fragments_written},
    {6, &JobResult::bytes_read},
    {7, &JobResult::bytes_written},
    {8, &JobResult::rows_kept},
    {9, &JobResult::retries},
    {10, &JobResult::rows_computed},
    {11, &JobResult::rows_moved},
});
constexpr auto kTimeFields = std::to_array<std::pair<uint32_t, double StageSeconds::*>>({
    {20, &StageSeconds::plan},
    {21, &StageSeconds::read},
    {22, &StageSeconds::transform},
    {23, &StageSeconds::write},
    {24, &StageSeconds::commit},
    {25, &StageSeconds::total},
});
constexpr double kMicroseconds = 1e6;

Result<std::string> SerializeBatch(const arrow::RecordBatch& batch) {
  ARROW_ASSIGN_OR_RAISE(const auto sink, arrow::io::BufferOutputStream::Create());
  ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeStreamWriter(sink, batch.schema()));
  ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(batch));
  ARROW_RETURN_NOT_OK(writer->Close());
  ARROW_ASSIGN_OR_RAISE(const auto bytes, sink->Finish());
  return bytes->ToString();
}

Result<std::shared_ptr<arrow::RecordBatch>> ParseBatch(std::string_view bytes, int64_t rows) {
  const auto source =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::string(bytes)));
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchStreamReader::Open(source));
  ARROW_ASSIGN_OR_RAISE(auto batch, reader->Next());
  if (!batch || batch->num_rows() != rows) return Status::Invalid("they are for other rows");
  ARROW_RETURN_NOT_OK(batch->ValidateFull());
  return batch;
}

Status Mismatch(const std::string& job_id, std::string_view what, std::string_view recorded,
                std::string_view asked) {
  return Status::Invalid("the job '", job_id, "' was begun with another ", what, ": '", recorded,
                         "', not '", asked, "'. ",
                         what == "transform_version"
                             ? "To keep its results all the same, pass that transform_version. "
                             : "",
                         "To start anew, abort the job or choose another job_id");
}

}  // namespace

Arguments CommonArguments(const VersionRef& read_version, const BlobOptions& blobs) {
  std::string version;
  if (const auto* number = std::get_if<int64_t>(&read_version)) version = std::to_string(*number);
  if (const auto* tag = std::get_if<std::string>(&read_version)) version = *tag;
  if (const auto* both = std::get_if<BranchVersion>(&read_version)) {
    version = both->second ? std::to_string(*both->second) : "(latest)";
  }
  return {
      {"read_version", version},
      {"external_blob_mode", blobs.external_blob_mode == ExternalBlobMode::kIngest ? "ingest" : ""},
      {"allow_external_blob_outside_bases", blobs.allow_external_blob_outside_bases ? "true" : ""}};
}

std::string Spell(std::span<const std::string> names) {
  return arrow::internal::JoinToString(
      "[", arrow::internal::JoinStrings(std::vector(names.begin(), names.end()), ", "), "]");
}

// In Lance's words for types, which unlike Arrow's do not change from one release to the next.
std::string Spell(const arrow::Schema& schema) {
  const Result<file::Schema> stored = file::Schema::FromArrow(schema);
  std::vector<std::string> parts;
  if (!stored.ok()) return schema.ToString();
  for (const file::Field& top : stored->fields) {
    top.ForEach([&](const file::Field& field) {
      parts.push_back(field.name + ": " + field.logical_type + (field.nullable ? "" : " not null"));
    });
  }
  return Spell(parts);
}

Result<JobDefinition> JobDefinition::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  JobDefinition definition{std::string(root.Text(kDefinitionOperation)),
                           file::ParseMetadata(root.Subs(kDefinitionArguments))};
  ARROW_ASSIGN_OR_RAISE(definition.spec, Spec::Parse(root.Text(kDefinitionSpec)));
  ARROW_RETURN_NOT_OK(parser.Check("a job's record"));
  return definition;
}

std::string JobDefinition::Serialize() const {
  proto::Writer out;
  file::SerializeMetadata(arguments, kDefinitionArguments,
                          out.Text(kDefinitionOperation, operation));
  return out.Sub(kDefinitionSpec, spec.Serialize()).Finish();
}

Status JobDefinition::CheckSame(const JobDefinition& asked, const std::string& job_id) const {
  if (operation != asked.operation) return Mismatch(job_id, "call", operation, asked.operation);
  Arguments recorded = arguments;
  for (const auto& [name, value] : asked.arguments) {
    if (recorded[name] != value) return Mismatch(job_id, name, recorded[name], value);
  }
  return Status::OK();
}

Result<CommitRecord> CommitRecord::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  CommitRecord record{.table_rows = root.Count(kCommitTableRows),
                      .source_hash = root.Int(kCommitSourceHash)};
  for (const auto& name : root.Subs(kCommitColumns)) record.columns.emplace_back(name.bytes());
  JobResult& result = record.result;
  for (const auto& [number, count] : kCountFields) result.*count = root.Count(number);
  for (const auto& [number, time] : kTimeFields) {
    const int64_t ticks = root.Count(number, int64_t{1} << 50);
    result.seconds.*time = static_cast<double>(ticks) / kMicroseconds;
  }
  for (const proto::Message& error : root.Subs(kCommitErrors)) {
    result.errors.push_back({error.Int(kErrorAddress), std::string(error.Text(kErrorMessage))});
  }
  for (const proto::Message& index : root.Subs(kCommitIndicesPruned)) {
    result.indices_pruned.emplace(index.Text(kPrunedIndex), index.Count(kPrunedFragments));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a job's result"));
  if (root.Has(kCommitErrorKeys)) {
    const Status status = ParseBatch(root.Text(kCommitErrorKeys), std::ssize(result.errors))
                              .Value(&result.error_keys);
    if (!status.ok()) return Corrupt("the keys of a job's failed rows: ", status.message());
  }
  return record;
}

std::string CommitRecord::Serialize() const {
  proto::Writer out;
  for (const auto& [number, count] : kCountFields) out.Int(number, result.*count);
  for (const auto& [number, time] : kTimeFields) {
    out.Int(number, std::llround(result.seconds.*time * kMicroseconds));
  }
  for (const auto& [address, message] : result.errors) {
    out.Sub(kCommitErrors,
            proto::Writer().Int(kErrorAddress, address).Text(kErrorMessage, message));
  }
  for (const auto& [name, fragments] : result.indices_pruned) {
    out.Sub(kCommitIndicesPruned,
            proto::Writer().Text(kPrunedIndex, name).Int(kPrunedFragments, fragments));
  }
  // Only a lack of memory can fail this, and then the addresses remain.
  if (result.error_keys) out.Text(kCommitErrorKeys, SerializeBatch(*result.error_keys).ValueOr(""));
  for (const std::string& name : columns) out.Sub(kCommitColumns, name);
  return out.Int(kCommitTableRows, table_rows).Int(kCommitSourceHash, source_hash).Finish();
}

}  // namespace pennon::job
