#include "job/ops/merge/planning.h"

#include <algorithm>

#include <arrow/type.h>

#include "file/conform.h"
#include "file/extensions.h"
#include "file/fields_by_name.h"
#include "file/formats.h"
#include "job/ops/merge/keys.h"
#include "job/state/checkpoint.h"
#include "job/state/format_1.h"
#include "sql/column_path.h"
#include "table/commit/indices.h"
#include "table/read/projection.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

using table::kRowOffset;

Result<Join> JoinOf(const table::Snapshot& snapshot, const StagedOptions& options) {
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

Status PlanMergedColumns(const table::Snapshot& snapshot, const arrow::Schema& values,
                         bool overwrite, bool declared, Spec& spec) {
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
    return table::NewFields(snapshot.schema(), spec.file_version, values, declared)
        .Value(&spec.targets);
  }
  if (!overwrite) {
    return Status::Invalid("the table already has ", Spell(existing),
                           "; pass overwrite=True to replace their values");
  }
  spec.kind = Kind::kUpdate;
  ARROW_ASSIGN_OR_RAISE(spec.targets, table::ExistingFields(snapshot.schema(), existing));
  for (const file::Field& target : spec.targets) {
    ARROW_RETURN_NOT_OK(
        file::CheckConformable(*values.GetFieldByName(target.name)->type(), target));
  }
  return file::CheckStorable(spec.targets, spec.file_version);
}

Result<Spec> PlanMerge(const table::Snapshot& snapshot, const arrow::Schema& schema,
                       const StagedOptions& options, bool declared) {
  ARROW_RETURN_NOT_OK(snapshot.CheckWritable());
  ARROW_RETURN_NOT_OK(table::CheckBlobOptions(options.blobs));
  Spec spec{.file_version = snapshot.manifest().file_version,
            .stable_row_ids = snapshot.manifest().stable_row_ids(),
            .read_columns = options.on,
            .blobs = options.blobs,
            .source_keys = options.right_on.empty() ? options.on : options.right_on,
            .memory_limit = options.memory_limit};
  ARROW_ASSIGN_OR_RAISE(spec.join, JoinOf(snapshot, options));
  arrow::FieldVector values = schema.fields();
  std::erase_if(values, [&](const auto& field) {
    return std::ranges::count(spec.source_keys, field->name()) > 0;
  });
  ARROW_RETURN_NOT_OK(
      PlanMergedColumns(snapshot, arrow::Schema(values), options.overwrite, declared, spec));
  const table::FieldIds overwritten = spec.overwritten_ids();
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

/// Lets an open staged job with keys take a later `read_version`, so that it overwrites the edits
/// before that. Otherwise its parts would be of no use once a cleanup has hidden those edits.
Status MoveStart(const table::Snapshot& head, const JobRequest& request) {
  if (request.id.empty() || request.read_version.index() == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto job, table::JobFolder::Find(head.storage(), request.id));
  if (!job || job->record().result) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(job, MigrateFromFormat1(*job, head));
  ARROW_ASSIGN_OR_RAISE(JobDefinition definition, DefinitionOf(*job));
  const std::string& asked = request.arguments.at("read_version");
  if (std::exchange(definition.arguments["read_version"], asked) == asked ||
      definition.spec.join != Join::kKey) {
    return Status::OK();
  }
  ARROW_RETURN_NOT_OK(definition.CheckSame({request.operation, request.arguments}, request.id));
  ARROW_ASSIGN_OR_RAISE(const auto start,
                        table::Snapshot::OpenOnBranch(head.storage(), request.read_version));
  if (start.version() <= job->record().version) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto history, HistoryFromStart(*job, definition.spec, head, {}));
  ARROW_RETURN_NOT_OK(history.AdvanceTo(start));
  ARROW_RETURN_NOT_OK(history.CheckFields(definition.spec.schema.fields, false));
  ARROW_RETURN_NOT_OK(job->EditRecord([&](table::JobFolder::Record& record) {
    record.version = start.version();
    record.body = definition.Serialize();
    return Status::OK();
  }));
  return RecordStart(*job, start);
}

}  // namespace

Result<Job> OpenMergeJob(const table::Snapshot& head, const arrow::Schema& schema,
                         const StagedOptions& options, bool staged, bool dry_run) {
  ARROW_RETURN_NOT_OK(MemoryBudget(options.memory_limit).Check());
  JobRequest request{.operation = staged ? "staged" : "merge_columns",
                     .id = options.job_id,
                     .arguments = CommonArguments(options.read_version, options.blobs),
                     .read_version = options.read_version,
                     .shared = staged,
                     .outlives_driver = staged,
                     .dry_run = dry_run};
  request.arguments.insert({{"on", Spell(options.on)},
                            {"right_on", Spell(options.right_on)},
                            {"overwrite", options.overwrite ? "true" : ""},
                            {"schema", Spell(schema)}});
  if (staged) ARROW_RETURN_NOT_OK(MoveStart(head, request));
  const auto plan = [&](const table::Snapshot& start) {
    return PlanMerge(start, schema, options, staged);
  };
  ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(head, request, plan));
  job.spec.memory_limit = options.memory_limit;
  return job;
}

}  // namespace pennon::job
