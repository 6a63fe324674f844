#include "job/spec.h"

#include <algorithm>
#include <bit>

#include "table/schema/added_fields.h"

namespace pennon::job {
namespace {

enum SpecField : uint8_t {
  kSpecKind = 1,
  kSpecJoin = 2,
  kSpecSourceKeys = 3,
  kSpecFileVersion = 4,
  kSpecStableRowIds = 5,
  kSpecSchema = 6,
  kSpecReadColumns = 7,
  kSpecExpressions = 8,
  kSpecFilter = 9,
  kSpecTargets = 10,
  kSpecBatchSize = 11,
  kSpecMemoryLimit = 12,
  kSpecExternalBlobMode = 13,
  kSpecBlobsOutsideBases = 14,
  kSpecCheckpointMilliseconds = 15,
  kSpecMaxErrors = 16,
  kSpecNextFieldId = 18,
  kSpecFragmentRows = 19,
  kSpecFragmentBytes = 20,
  kSpecLimits = 21,
  kSpecInfersTargets = 22,
  kSpecDefinition = 23,
  kSpecDeduplicate = 24,
  kSpecUpdateMode = 25,
  kSpecOtherColumns = 26,
  kSpecGivenColumns = 27,
  kSpecInlineLineageBytes = 28,
  kSpecTargetBases = 29,
};

/// The last two hold the bits of doubles.
enum LimitsField : uint8_t {
  kLimitsConcurrency = 1,
  kLimitsPrepareConcurrency = 2,
  kLimitsRetries = 3,
  kLimitsTimeout = 4,
  kLimitsRate = 5,
};

enum ExpressionField : uint8_t { kExpressionName = 1, kExpressionText = 2 };

CallLimits ParseLimits(const proto::Message& message) {
  const auto count = [&](LimitsField field) {
    return static_cast<int>(message.Count(field, int64_t{INT32_MAX} + 1));
  };
  const auto positive = [&](LimitsField field) {
    const auto value = std::bit_cast<double>(message.Int(field));
    return value > 0 ? std::optional(value) : std::nullopt;
  };
  return {std::max(1, count(kLimitsConcurrency)), count(kLimitsPrepareConcurrency),
          count(kLimitsRetries), positive(kLimitsTimeout), positive(kLimitsRate)};
}

std::string SerializeLimits(const CallLimits& limits) {
  proto::Writer out;
  out.Int(kLimitsConcurrency, limits.concurrency).Int(kLimitsRetries, limits.retries);
  out.Int(kLimitsPrepareConcurrency, limits.prepare_concurrency);
  out.Int(kLimitsTimeout, std::bit_cast<uint64_t>(limits.timeout.value_or(0)));
  return out.Int(kLimitsRate, std::bit_cast<uint64_t>(limits.rate_limit.value_or(0))).Finish();
}

}  // namespace

Result<Spec> Spec::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Spec spec{.kind = static_cast<Kind>(root.Count(kSpecKind, 4)),
            .stable_row_ids = root.Int(kSpecStableRowIds) != 0,
            .filter = std::string(root.Text(kSpecFilter)),
            .next_field_id = static_cast<int32_t>(root.Count(kSpecNextFieldId, INT32_MAX / 2 + 2)),
            .blobs = {static_cast<ExternalBlobMode>(root.Count(kSpecExternalBlobMode, 2)),
                      root.Int(kSpecBlobsOutsideBases) != 0},
            .definition = std::string(root.Text(kSpecDefinition)),
            .join = static_cast<Join>(root.Count(kSpecJoin, 4)),
            .fragment_rows = root.Count(kSpecFragmentRows, INT64_MAX),
            .fragment_bytes = root.Count(kSpecFragmentBytes, INT64_MAX),
            .inline_lineage_bytes = root.Optional<int64_t>(kSpecInlineLineageBytes),
            .target_bases = root.Ints<uint32_t>(kSpecTargetBases),
            .batch_size = root.Optional<int64_t>(kSpecBatchSize),
            .memory_limit = root.Count(kSpecMemoryLimit, INT64_MAX),
            .checkpoint_milliseconds = root.Count(kSpecCheckpointMilliseconds),
            .max_errors = root.Optional<int64_t>(kSpecMaxErrors),
            .limits = ParseLimits(root.Sub(kSpecLimits)),
            .deduplicate = root.Int(kSpecDeduplicate) != 0,
            .update_mode = static_cast<UpdateMode>(root.Count(kSpecUpdateMode, 3))};
  for (const auto& name : root.Subs(kSpecSourceKeys)) spec.source_keys.emplace_back(name.bytes());
  for (const auto& name : root.Subs(kSpecReadColumns)) spec.read_columns.emplace_back(name.bytes());
  for (const auto& name : root.Subs(kSpecGivenColumns))
    spec.given_columns.emplace_back(name.bytes());
  for (const auto& column : root.Subs(kSpecExpressions)) {
    spec.expressions.emplace_back(column.Text(kExpressionName), column.Text(kExpressionText));
  }
  ARROW_ASSIGN_OR_RAISE(spec.file_version, file::VersionOf(2, root.Int(kSpecFileVersion)));
  ARROW_ASSIGN_OR_RAISE(spec.schema, file::Schema::Parse(root.Subs(kSpecSchema), {}));
  ARROW_ASSIGN_OR_RAISE(file::Schema targets, file::Schema::Parse(root.Subs(kSpecTargets), {}));
  spec.targets = std::move(targets.fields);
  ARROW_ASSIGN_OR_RAISE(file::Schema others, file::Schema::Parse(root.Subs(kSpecOtherColumns), {}));
  spec.other_columns = std::move(others.fields);
  spec.infers_targets = spec.targets.empty() || root.Int(kSpecInfersTargets) != 0;
  ARROW_RETURN_NOT_OK(parser.Check("a job"));
  const bool keyed =
      !spec.read_columns.empty() && spec.source_keys.size() == spec.read_columns.size();
  if (spec.join != Join::kNone && !keyed) return Corrupt("a merge lacks its keys");
  return spec;
}

std::string Spec::Serialize() const {
  // A limit this large is none, and leaves room to multiply.
  const auto bounded = [](int64_t limit) { return std::min(limit, proto::Message::kMaxCount); };
  proto::Writer out;
  out.Int(kSpecKind, kind).Int(kSpecFileVersion, file_version);
  out.Int(kSpecStableRowIds, stable_row_ids).Text(kSpecFilter, filter);
  schema.Serialize(out, kSpecSchema, 0);
  for (const std::string& name : read_columns) out.Sub(kSpecReadColumns, name);
  for (const auto& [name, text] : expressions) {
    out.Sub(kSpecExpressions,
            proto::Writer().Text(kExpressionName, name).Text(kExpressionText, text));
  }
  file::Schema{targets}.Serialize(out, kSpecTargets, 0);
  file::Schema{other_columns}.Serialize(out, kSpecOtherColumns, 0);
  out.Int(kSpecInfersTargets, infers_targets).Text(kSpecDefinition, definition);
  out.Int(kSpecDeduplicate, deduplicate).Int(kSpecUpdateMode, update_mode);
  out.Int(kSpecNextFieldId, next_field_id).Int(kSpecExternalBlobMode, blobs.external_blob_mode);
  out.Int(kSpecBlobsOutsideBases, blobs.allow_external_blob_outside_bases).Int(kSpecJoin, join);
  for (const std::string& name : source_keys) out.Sub(kSpecSourceKeys, name);
  for (const std::string& name : given_columns) out.Sub(kSpecGivenColumns, name);
  out.Optional(kSpecInlineLineageBytes, inline_lineage_bytes).Ints(kSpecTargetBases, target_bases);
  out.Int(kSpecFragmentRows, bounded(fragment_rows));
  out.Int(kSpecFragmentBytes, bounded(fragment_bytes));
  out.Optional(kSpecBatchSize, batch_size).Int(kSpecMemoryLimit, bounded(memory_limit));
  out.Int(kSpecCheckpointMilliseconds, checkpoint_milliseconds);
  return out.Optional(kSpecMaxErrors, max_errors)
      .Sub(kSpecLimits, SerializeLimits(limits))
      .Finish();
}

bool Spec::needs_every_row() const {
  return kind == Kind::kCast ||
         (kind == Kind::kAdd && !std::ranges::all_of(targets, &file::Field::nullable));
}

bool Spec::adds_fields() const {
  return !given_columns.empty() && std::ranges::any_of(targets, table::HasProvisionalFields);
}

table::FieldIds Spec::overwritten_ids() const {
  return kind == Kind::kUpdate ? table::IdsOf(targets) : table::FieldIds();
}

}  // namespace pennon::job
