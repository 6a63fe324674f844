#include "job/staged/staged.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/random.h"
#include "file/conform.h"
#include "file/extensions.h"
#include "file/fields_by_name.h"
#include "file/formats.h"
#include "job/registry.h"
#include "job/staged/part_writer.h"
#include "job/staged/staged_task.h"
#include "sql/column_path.h"
#include "table/read/take.h"

namespace pennon::job {
namespace {

using table::JobFolder;
using table::Snapshot;

constexpr std::string_view kRowOffset = "_rowoffset";

Result<Join> JoinOf(const Snapshot& snapshot, const StagedOptions& options) {
  const std::vector<std::string>& on = options.on;
  if (on.empty()) return Status::Invalid("on must name the columns that match rows");
  if (!options.right_on.empty() && options.right_on.size() != on.size()) {
    return Status::Invalid("right_on must name as many columns as on");
  }
  if (on[0] == kRowOffset && options.read_version.index() == 0) {
    return Status::Invalid("a join on _rowoffset needs the read_version whose rows it counts");
  }
  if (on.size() == 1 && on[0] == kRowOffset) return Join::kOffset;
  if (on.size() == 1 && on[0] == table::kRowAddress) return Join::kAddress;
  if (on.size() == 1 && on[0] == table::kRowId) {
    return snapshot.manifest().stable_row_ids() ? Join::kKey : Join::kAddress;
  }
  for (const std::string& name : on) {
    if (std::ranges::count(on, name) > 1) return Status::Invalid("on names '", name, "' twice");
    if (file::FindByName(snapshot.schema().fields, name) != nullptr) continue;
    return In(sql::UnknownColumn(name, file::ToArrow(snapshot.schema().fields)), "on");
  }
  return Join::kKey;
}

Status PlanTargets(const Snapshot& snapshot, const arrow::Schema& values, bool overwrite,
                   bool declared, Spec& spec) {
  std::vector<std::string> existing;
  std::vector<std::string> added;
  const file::FieldsByName columns(snapshot.schema().fields);
  for (const std::string& name : values.field_names()) {
    (columns.Find(name) ? existing : added).push_back(name);
  }
  if (existing.empty() && added.empty()) return Status::Invalid("the source has only its keys");
  if (!existing.empty() && !added.empty()) {
    return Status::Invalid("the source has both new columns, ", Spell(added),
                           ", and existing ones, ", Spell(existing),
                           ", and Lance has no safe commit for both. Make two "
                           "calls: one with the new columns, and one with the existing ones and "
                           "overwrite=True");
  }
  if (existing.empty()) {
    ARROW_ASSIGN_OR_RAISE(spec.next_field_id, snapshot.manifest().NextFieldId());
    return NewFields(snapshot.schema(), spec.file_version, values, declared).Value(&spec.targets);
  }
  if (!overwrite) {
    return Status::Invalid("the table already has ", Spell(existing),
                           "; pass overwrite=True to replace their values");
  }
  spec.kind = Kind::kUpdate;
  ARROW_ASSIGN_OR_RAISE(spec.targets, ExistingFields(snapshot.schema(), existing));
  for (const file::Field& target : spec.targets) {
    ARROW_RETURN_NOT_OK(
        file::CheckConformable(*values.GetFieldByName(target.name)->type(), target));
  }
  return file::CheckStorable(spec.targets, spec.file_version);
}

Result<Spec> PlanStaged(const Snapshot& snapshot, const arrow::Schema& schema,
                        const StagedOptions& options, bool declared) {
  ARROW_RETURN_NOT_OK(snapshot.CheckWritable());
  ARROW_RETURN_NOT_OK(table::CheckBlobOptions(options.blobs));
  Spec spec{.file_version = snapshot.manifest().file_version,
            .stable_row_ids = snapshot.manifest().stable_row_ids(),
            .read_columns = options.on,
            .blobs = options.blobs,
            .source_keys = options.right_on.empty() ? options.on : options.right_on};
  ARROW_ASSIGN_OR_RAISE(spec.join, JoinOf(snapshot, options));
  arrow::FieldVector values = schema.fields();
  std::erase_if(values, [&](const auto& field) {
    return std::ranges::count(spec.source_keys, field->name()) > 0;
  });
  ARROW_RETURN_NOT_OK(
      PlanTargets(snapshot, arrow::Schema(values), options.overwrite, declared, spec));
  const table::FieldIds overwritten = OverwrittenIds(spec);
  for (const file::Field& field : snapshot.schema().fields) {
    if (overwritten.contains(field.id) || std::ranges::count(options.on, field.name) > 0) {
      spec.schema.fields.push_back(field);
    }
  }
  ARROW_ASSIGN_OR_RAISE(const auto keys, KeyFields(spec));
  for (size_t i = 0; i < options.on.size(); ++i) {
    const auto given = schema.GetFieldByName(spec.source_keys[i]);
    if (given) ARROW_RETURN_NOT_OK(file::CheckConformable(*given->type(), keys[i]));
    if (const file::Field* key = file::FindByName(spec.schema.fields, options.on[i]);
        key && given) {
      ARROW_RETURN_NOT_OK(In(file::CheckKeepsMeaning(*given, *key), "column '", key->name, "'"));
    }
    if (!given && !declared)
      return In(sql::UnknownColumn(spec.source_keys[i], schema.fields()), "the source");
  }
  ARROW_RETURN_NOT_OK(table::CheckIndicesAllowRewrite(snapshot.manifest(), overwritten));
  return spec;
}

}  // namespace

Result<Staged::Ptr> Staged::Create(const Snapshot& current, const arrow::Schema& schema,
                                   const StagedOptions& options, const Origin& origin) {
  ARROW_RETURN_NOT_OK(CheckMemoryLimit(options.memory_limit));
  const int64_t memory_limit = std::min(options.memory_limit, proto::Message::kMaxCount - 1);
  Charter asked{origin.merge ? "merge_columns" : "staged",
                IdentityOf(options.read_version, options.blobs)};
  asked.identity.insert({{"on", Spell(options.on)},
                         {"right_on", Spell(options.right_on)},
                         {"overwrite", options.overwrite ? "true" : ""},
                         {"schema", Spell(schema)}});
  ARROW_ASSIGN_OR_RAISE(
      auto folder, FindSame(current.storage(), options.job_id, asked, origin.scratch.has_value()));
  std::optional<Snapshot> planned;
  std::unique_ptr<table::Lease> lease;
  if (!folder || (origin.scratch && !folder->record().result)) {
    ARROW_ASSIGN_OR_RAISE(planned, options.read_version.index() == 0
                                       ? current
                                       : Snapshot::Open(current.storage(), options.read_version));
    ARROW_ASSIGN_OR_RAISE(asked.spec, PlanStaged(*planned, schema, options, !origin.merge));
    asked.spec.memory_limit = memory_limit;
    asked.spec.dry_run = origin.scratch.has_value();
    if (origin.scratch) {
      folder = JobFolder(planned->storage(), "~", {"dry", planned->version(), asked.Serialize()})
                   .HomedIn(*origin.scratch);
    } else {
      ARROW_ASSIGN_OR_RAISE(lease, options.job_id.empty() ? table::Lease::Take(*planned) : nullptr);
      ARROW_ASSIGN_OR_RAISE(folder, JobFolder::Create(planned->storage(), planned->version(),
                                                      options.job_id, asked.Serialize()));
    }
  }
  ARROW_ASSIGN_OR_RAISE(Charter recorded, Charter::Of(*folder));
  ARROW_RETURN_NOT_OK(recorded.CheckSame(asked, folder->id()));
  recorded.spec.memory_limit = memory_limit;
  auto job = std::make_shared<Staged>(std::move(recorded.spec), *std::move(folder),
                                      origin.merge ? RandomUuid().substr(0, 8) + "/" : "");
  job->lease_ = std::move(lease);
  if (planned && planned->version() == job->folder_.record().version)
    job->planned_ = std::move(planned);
  return job;
}

Result<Staged::Ptr> Staged::Open(const table::Storage& storage, const std::string& job_id) {
  ARROW_ASSIGN_OR_RAISE(const Snapshot head, Snapshot::Open(storage, {}));
  ARROW_ASSIGN_OR_RAISE(JobFolder folder, FindJob(head.storage(), job_id));
  ARROW_ASSIGN_OR_RAISE(Charter charter, Charter::Of(folder));
  if (charter.operation != "staged") {
    return Status::Invalid("the job '", job_id, "' is not a staged one; ", charter.operation,
                           " began it");
  }
  return std::make_shared<Staged>(std::move(charter.spec), std::move(folder));
}

Result<Staged::Ptr> Staged::Parse(std::string_view message, const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const Envelope envelope, Envelope::Parse(message));
  ARROW_ASSIGN_OR_RAISE(auto body, ParseStagedBody(envelope));
  ARROW_ASSIGN_OR_RAISE(JobFolder folder, envelope.Open(access, body.first.memory_limit / 8));
  return std::make_shared<Staged>(std::move(body.first), std::move(folder), std::move(body.second));
}

std::string Staged::Serialize() const {
  return StagedEnvelope(spec_, folder_, prefix_).Serialize();
}

Result<std::vector<int64_t>> Staged::AddressesOfOffsets(std::span<const int64_t> offsets) const {
  std::unique_lock lock(mutex_);
  if (!planned_) {
    ARROW_ASSIGN_OR_RAISE(planned_, Snapshot::Open(folder_.table(), folder_.record().version));
  }
  lock.unlock();
  return table::AddressesOfPositions(*planned_, offsets);
}

Result<std::string> Staged::Write(arrow::RecordBatchReader& data, const StopCheck& stop,
                                  RunSizes sizes) const {
  if (!spec_.dry_run) {
    ARROW_ASSIGN_OR_RAISE(const auto result, folder_.Recheck());
    if (result) return Part{folder_.record().nonce}.Serialize();
  }
  Stage stage(spec_, folder_, prefix_, stop);
  ARROW_ASSIGN_OR_RAISE(
      const Part part,
      WritePart(stage, data, std::bind_front(&Staged::AddressesOfOffsets, this), sizes));
  std::string bytes = part.Serialize();
  if (!prefix_.empty()) {
    stage.files().Release();
    return bytes;
  }
  ARROW_RETURN_NOT_OK(Record(folder_, "parts/" + std::to_string(part.rows) + "-" + part.name, bytes,
                             stage.files()));
  return bytes;
}

Result<std::vector<std::string>> Staged::Parts() const {
  ARROW_RETURN_NOT_OK(folder_.Recheck());
  return ReadRecords(folder_, "parts");
}

Result<std::optional<Outcome>> Staged::FindOutcome() const {
  if (spec_.dry_run) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const Snapshot head, Snapshot::Open(folder_.table(), {}));
  return job::FindOutcome(folder_, head, true);
}

Status Staged::Abort() const {
  const auto outcome = FindOutcome();
  const bool gone = !outcome.ok() && KindOf(outcome.status()) == ErrorKind::kCommitConflict;
  if (!gone) ARROW_RETURN_NOT_OK(outcome);
  if (gone || !*outcome) ARROW_RETURN_NOT_OK(job::Abort(folder_));
  ReleaseLease();
  return Status::OK();
}

void Staged::ReleaseLease() const {
  const std::lock_guard lock(mutex_);
  lease_.reset();
}

}  // namespace pennon::job
