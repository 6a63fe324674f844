// An input is read as each of the records in a job's folder, and as each message of its tasks.
#include <arrow/type.h>

#include "job/ops/merge/merge_task.h"
#include "job/ops/transform/fragment_task.h"
#include "job/state/commit_intent.h"
#include "job/task_messages.h"
#include "mutate_message.h"
#include "target.h"

namespace pennon::fuzz {
namespace {

/// Whether it is accepted. What is accepted must not change when it is written and read again.
template <typename Record>
bool RoundTrips(std::string_view message) {
  const Result<Record> record = Record::Parse(message);
  // Bytes from a caller that are no message of ours at all are bad input, and not a damaged file.
  if (record.status().IsInvalid() || !Accepted(record.status())) return false;
  const std::string written = record->Serialize();
  Require(Must(Record::Parse(written)).Serialize() == written,
          "a record changes when it is written again");
  return true;
}

template <typename... Records>
bool AnyRoundTrips(std::string_view message) {
  return (int{RoundTrips<Records>(message)} + ...) > 0;
}

bool RunJobRecords(Bytes input) {
  const std::string_view message = AsText(input);
  if (const auto receipt = job::Receipt::Parse(message); receipt.ok() && receipt->changed) {
    Require(receipt->changed->bounds().end <= receipt->rows.end, "a receipt changes others' rows");
  }
  return AnyRoundTrips<table::JobFolder::Record, job::JobDefinition, job::CommitRecord,
                       job::CommitIntent, job::Receipt, job::Part, job::TaskHeader, job::TaskResult,
                       job::FragmentTask, job::MergeTask>(message);
}

std::vector<std::string> JobRecordSeeds() {
  const auto point = arrow::struct_({{"x", arrow::int32()}, {"tags", arrow::list(arrow::utf8())}});
  const auto schema = Must(file::Schema::FromArrow(arrow::Schema({arrow::field("point", point)})));
  const job::Spec spec{.kind = job::Kind::kUpdate,
                       .schema = schema,
                       .read_columns = {"point"},
                       .filter = "point.x > 1",
                       .targets = schema.fields,
                       .max_errors = 3};
  const job::JobDefinition definition{"update_columns", {{"filter", spec.filter}}, spec};
  const job::CommitRecord commit{.result = {.version = 2,
                                            .rows_updated = 5,
                                            .errors = {{7, "no"}},
                                            .indices_pruned = {{"i", 1}}},
                                 .columns = {"point"},
                                 .source_hash = 99};
  const table::DataFile file{.path = "a.lance", .fields = {1}, .columns = {0}, .sidecars = 2};
  const job::Receipt receipt{.rows = {0, 9},
                             .open = RowSet::Of({7}),
                             .signature = "s",
                             .file = file,
                             .rows_updated = 2,
                             .changed = RowSet::Of({1, 4}),
                             .kept = RowSet::Of({2}),
                             .pending = RowSet::Of({3}),
                             .failures = {{5, "no"}}};
  const table::Fragment fragment{.files = {file}, .physical_rows = 9};
  const table::FragmentEntry entry(fragment);
  const table::Edits edits{{{0, RowSet::Of({2})}}, RowSet::Of({3})};
  const job::CarriedRange carried{
      std::make_shared<job::Receipt>(receipt), entry, RowSet({0, 9}), {0, 9}};
  const job::SpillFile spill{file, 9, {{0, 4}, {1, 9}}};
  return {table::JobFolder::Record{"0123456789abc", 1, definition.Serialize(), commit.Serialize()}
              .Serialize(),
          definition.Serialize(),
          commit.Serialize(),
          job::CommitIntent{"run", 2, "1-a.txn", commit, "", 0, {1, 2}, "s"}.Serialize(),
          receipt.Serialize(),
          job::Part{"0123456789abc", "part", 9, 99, {{spill, spill, 100}}}.Serialize(),
          job::TaskHeader{.spec = spec, .run = "run", .job_id = "job", .nonce = "n"}.Serialize(),
          job::TaskResult{.run = "run", .output = {{receipt}, {{0, {fragment}}}}}.Serialize(),
          job::FragmentTask{entry, {0, 9}, {}, RowSet::Of({6}), edits, {carried}, {receipt}}
              .Serialize(),
          job::MergeTask{.source = {{{spill, {0, 4}}}}, .table = {{}, {entry}}, .edits = edits}
              .Serialize()};
}

bool MutateRecord(std::string& input, Mutator& mutator) {
  MutateMessage(input, mutator);
  return true;
}

const Registration kJobRecords({"job_records", RunJobRecords, JobRecordSeeds, MutateRecord});

}  // namespace
}  // namespace pennon::fuzz
