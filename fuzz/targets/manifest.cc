// An input is the manifest of a small table whose other files are sound. The table is opened,
// scanned and taken from, and everything that a commit reads or carries forward is parsed.
#include "base/roaring.h"
#include "mutate_message.h"
#include "support/files.h"
#include "support/memory_store.h"
#include "support/samples.h"
#include "table/commit/indices.h"
#include "table/computed/bound_definition.h"
#include "table/computed/recorded.h"
#include "table/read/fragment_files.h"
#include "table/read/scan.h"
#include "table/read/take.h"
#include "validate.h"

namespace pennon::fuzz {
namespace {

using proto::Writer;
using table::Fragment;
using table::Manifest;
using table::RowSequence;
using table::Snapshot;
using test::MemoryStore;

constexpr int64_t kRows = 8;
constexpr std::string_view kUri = "memory://table";

std::shared_ptr<arrow::RecordBatch> Rows() {
  const auto point = arrow::struct_({{"x", arrow::int32()}, {"tags", arrow::list(arrow::utf8())}});
  return test::SampleRows({arrow::field("point", point),
                           arrow::field("vector", arrow::fixed_size_list(arrow::float32(), 2))},
                          kRows, {.null_every = 4});
}

std::string SomeIds() { return RowSequence::Ids().Append(3, 2).Append(9, 6).Serialize(); }

MemoryStore& Files() {
  static const auto store = [] {
    auto files = MemoryStore::Make();
    Must(test::WriteFile(files->At("table/data/a.lance"), *Rows()));
    files->Put("table/_deletions/1-1-1.bin", SerializeRoaring(RowSet({2, 4})));
    files->Put("table/ids", SomeIds());
    return files;
  }();
  return *store;
}

/// A manifest may name a file that is not there.
bool Readable(const Status& status, std::source_location where = std::source_location::current()) {
  return !io::IsNotFound(status) && Accepted(status, MemoryStore::kPrefix, where);
}

Status ReadRows(const Snapshot& snapshot) {
  table::ScanPlan plan{snapshot.storage(), snapshot.manifest().fragments};
  // Names may clash with those of the row ids, which is the caller's to hear about.
  if (!table::Projection::Of(snapshot.schema(), {.with_row_id = true})
           .Value(&plan.projection)
           .ok()) {
    return Status::OK();
  }
  plan.limit = 4 * kRows;
  plan.batch_bytes = 1 << 20;
  plan.ahead_units = 1;
  table::Scan scan(plan);
  for (int batches = 0; batches < 4; ++batches) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
    if (!batch) break;
    for (int i = 0; i < batch->values->num_columns(); ++i) {
      Require(Validate(*batch->values->column(i), *plan.projection.schema()->field(i),
                       batch->rows.size()));
    }
  }
  ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountRows(plan));
  if (live == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto addresses,
                        table::AddressesOfPositions(snapshot, std::vector<int64_t>{live - 1}));
  return table::Take(snapshot, plan.projection, addresses).status();
}

Status ReadSequences(const Snapshot& snapshot, const table::FragmentEntry& entry) {
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  Require(Must(Fragment::Parse(fragment.Serialize())).Serialize() == fragment.Serialize(),
          "a fragment changes when it is written again");
  const int64_t rows = fragment.physical_rows;
  const RowSet ends = RowSet::Of({0, std::max<int64_t>(rows - 1, 0)}).Within({0, rows});
  const auto numbers = [&](const RowSequence& sequence) {
    std::vector<uint64_t> found(ends.size());
    sequence.Get(ends, found.data());
    return found;
  };
  ARROW_ASSIGN_OR_RAISE(const RowSequence ids, table::ReadRowIds(snapshot.storage(), fragment));
  Require(numbers(Must(RowSequence::ParseIds(ids.Serialize(), rows))) == numbers(ids),
          "row ids change when they are written again");
  for (const auto lineage : {table::Lineage::kCreatedAt, table::Lineage::kUpdatedAt}) {
    ARROW_ASSIGN_OR_RAISE(const RowSequence versions,
                          table::ReadRowVersions(snapshot.storage(), fragment, lineage));
    Require(
        numbers(Must(RowSequence::ParseVersions(versions.Serialize(), rows))) == numbers(versions),
        "row versions change when they are written again");
  }
  return Status::OK();
}

/// A definition is text that anyone can put into a table, so any refusal of it is right.
void BindDefinitions(const Manifest& manifest) {
  for (table::Definition& definition :
       table::ReadDefinitions(manifest).ValueOr(table::Definitions())) {
    Require(Must(table::Definition::Parse(definition.Serialize())).HasSameRule(definition),
            "a definition changes when it is written again");
    const auto bound = table::BoundDefinition::Make(std::move(definition), manifest.schema);
    for (const auto& entry : manifest.fragments) {
      if (bound.ok()) Accepted(bound->SealOf(entry).status());
    }
  }
}

bool RunManifest(Bytes input) {
  Result<Manifest> manifest = Manifest::Parse(std::string(AsText(input)), std::string(kUri));
  if (!Accepted(manifest.status())) return false;
  Require(Must(Manifest::Parse(manifest->Serialize())).Serialize() == manifest->Serialize(),
          "a manifest changes when it is written again");
  // No input may lead to a real disk or host.
  for (table::BasePath& base : manifest->bases) base.path = kUri;
  Files().Serve();
  const Snapshot snapshot(Must(table::Storage::Open(std::string(kUri), {})), table::Naming::kV2,
                          *manifest);
  bool accepted = Readable(ReadRows(snapshot));
  Accepted(manifest->NextFieldId().status());
  BindDefinitions(*manifest);
  std::vector<Status> statuses = {snapshot.ReadTransaction().status()};
  for (const auto& entry : manifest->fragments) statuses.push_back(ReadSequences(snapshot, entry));
  statuses.push_back(
      table::PruneIndices(snapshot.storage(), {0, 1}, RowSet({0, 1}), *manifest).status());
  for (const Status& status : statuses) accepted = Readable(status) && accepted;
  Files().TakeRequests();
  return accepted;
}

/// In the forms of segment that only Lance writes.
std::string ForeignIds() {
  const auto array = [](uint32_t form, std::string_view bytes) {
    return Writer().Sub(form, Writer().Int(1, 20).Text(2, bytes));
  };
  using std::string_view_literals::operator""sv;
  Writer ids;
  ids.Sub(1, Writer().Sub(2, Writer().Int(1, 20).Int(2, 26).Sub(3, array(1, "\2\0"sv))));
  ids.Sub(1, Writer().Sub(4, array(2, "\10\0\0\0\11\0\0\0"sv)));
  return ids.Sub(1, Writer().Sub(5, array(3, "\1\0\0\0\0\0\0\0"sv))).Finish();
}

std::vector<table::Index> Indices() {
  table::Index index{.message = Writer().Ints(2, std::vector{1}).Text(3, "x").Finish()};
  table::SetCoverage(RowSet::Of({0, 5}), index);
  const Writer group = Writer().Sub(2, Writer().Int(1, 5)).Sub(3, Writer().Int(1, 1));
  const Writer details = Writer().Sub(1, Writer().Sub(1, Writer().Sub(3, group)));
  Writer reuse = Writer().Text(3, "__lance_frag_reuse").Sub(6, Writer().Sub(2, details));
  return {index, {.message = reuse.Finish()}};
}

std::vector<std::string> Seeds() {
  Manifest manifest{.version = 1, .schema = Must(file::Schema::FromArrow(*Rows()->schema()))};
  std::vector<std::string> seeds = {manifest.Serialize()};
  Fragment fragment{.files = {{"a.lance", {1, 3, 4}, {0, 1, 2}, 2, 2}}, .physical_rows = kRows};
  const auto add = [&](int64_t id) {
    fragment.id = id;
    manifest.fragments.emplace_back(fragment);
    seeds.push_back(manifest.Serialize());
  };
  add(0);
  fragment.deletions = {.bitmap = true, .read_version = 1, .id = 1, .rows = 2};
  manifest.indices = Indices();
  manifest.transaction =
      table::Transaction{0, "id", {{"by", "me"}}, table::Operation::kAppend}.Serialize();
  table::Definition definition{.columns = {"vector"}, .sql = {"point.x"}, .filter = "point.x > 0"};
  definition.seals.Add(2, {});
  table::Definitions definitions;
  Require(table::PutDefinition(definition, manifest.schema, definitions));
  table::WriteDefinitions(definitions, manifest);
  add(1);

  manifest = {.version = 1, .schema = manifest.schema, .bases = {{1, "base", true, "elsewhere"}}};
  manifest.EnableStableRowIds();
  fragment.deletions.reset();
  fragment.files[0].base_id = 1;
  fragment.row_ids = table::StoredSequence{.bytes = SomeIds()};
  fragment.created_at =
      table::StoredSequence{.bytes = RowSequence::Versions().Append(1, 3).Append(2, 5).Serialize()};
  add(0);
  fragment.files[0].fields[2] = table::kTombstone;
  fragment.row_ids = table::StoredSequence{.bytes = ForeignIds()};
  add(1);
  fragment.files.clear();
  fragment.row_ids =
      table::StoredSequence{table::StoredSequence::In::kRangeOfFile,
                            Writer().Text(1, "ids").Int(3, SomeIds().size()).Finish()};
  add(2);
  return seeds;
}

/// Changes the manifest's own section, which is the last, or that of the indices.
bool MutateSection(std::string& input, Mutator& mutator) {
  Result<Manifest> manifest = Manifest::Parse(input);
  if (!manifest.ok()) return false;
  if (!manifest->indices.empty() && mutator.Below(4) == 0) {
    MutateMessage(manifest->indices[mutator.Below(manifest->indices.size())].message, mutator);
    input = manifest->Serialize();
    return true;
  }
  const std::string footer = input.substr(input.size() - 16);
  const auto position = Load<uint64_t>(footer.data());
  std::string section = input.substr(position + 4, Load<uint32_t>(&input[position]));
  MutateMessage(section, mutator);
  input.resize(position);
  AppendInteger(input, static_cast<uint32_t>(section.size()));
  input += section + footer;
  return true;
}

const Registration kRegistration({"manifest", RunManifest, Seeds, MutateSection});

}  // namespace
}  // namespace pennon::fuzz
