#include "job/ops/merge/keys.h"

#include <numeric>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "file/conform.h"
#include "file/json.h"
#include "job/ops/merge/key_bytes.h"
#include "sql/eval/types.h"
#include "table/read/scan.h"

namespace pennon::job {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;

/// The type in which equal keys have equal bytes; null if there is none.
TypePtr KeyType(const TypePtr& type) {
  const arrow::Type::type id = type->id();
  if (id == arrow::Type::DICTIONARY) {
    return KeyType(static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  if (arrow::is_string(id)) return arrow::utf8();
  if (arrow::is_binary(id)) return arrow::binary();
  const bool exact =
      arrow::is_primitive(id) ? !arrow::is_floating(id) : arrow::is_fixed_size_binary(id);
  return exact ? type : nullptr;
}

BatchPtr WithNumbers(arrow::ArrayVector keys, PoolVector<uint64_t> numbers,
                     std::span<const file::Field> fields) {
  const int64_t rows = numbers.size();
  keys.push_back(std::make_shared<arrow::UInt64Array>(rows, std::move(numbers).ToBuffer()));
  return arrow::RecordBatch::Make(arrow::schema(file::ToArrow(fields)), rows, std::move(keys));
}

Result<SpillFile> WritePartitions(Scratch& scratch, const BatchPtr& keys, int64_t partitions) {
  Pairs order(keys->num_rows());
  const KeyBytes bytes(*keys);
  for (int64_t i = 0; i < order.size(); ++i) {
    order[i] = {(bytes.Hash(i) >> 32) * partitions >> 32, static_cast<uint64_t>(i)};
  }
  SortByKey(order);
  ARROW_ASSIGN_OR_RAISE(auto fields, KeyFields(scratch.spec()));
  ARROW_ASSIGN_OR_RAISE(const auto held, HeldValues::Make({keys}));
  ARROW_ASSIGN_OR_RAISE(SpillFile spill,
                        scratch.WriteInOrder(scratch.ForIndex(std::move(fields)), held, order));
  for (int64_t i = 0; i < order.size(); ++i) {
    if (i + 1 < order.size() && order[i + 1].key == order[i].key) continue;
    spill.sections.push_back({static_cast<int64_t>(order[i].key), i + 1});
  }
  return spill;
}

}  // namespace

Result<std::vector<file::Field>> KeyFields(const Spec& spec) {
  arrow::FieldVector fields;
  for (const std::string& name : spec.read_columns) {
    const file::Field* field = file::FindByName(spec.schema.fields, name);
    const TypePtr type = field ? KeyType(field->type) : arrow::uint64();
    if (!type || (field && (field->is_blob() || file::HasJson(*field)))) {
      return Status::Invalid("'", name, "' is of type ", field->logical_type,
                             ", which cannot be a key; integers, strings and bytes can");
    }
    fields.push_back(arrow::field(name, type));
  }
  // No column can have this name.
  fields.push_back(arrow::field("_row.number", arrow::uint64(), false));
  ARROW_ASSIGN_OR_RAISE(file::Schema schema, file::Schema::FromArrow(arrow::Schema(fields)));
  return std::move(schema.fields);
}

std::vector<file::Field> KeyColumns(const Spec& spec) {
  std::vector<file::Field> keys = spec.schema.fields;
  std::erase_if(keys, [&](const file::Field& field) {
    return std::ranges::count(spec.read_columns, field.name) == 0;
  });
  return keys;
}

table::FieldIds SignedIds(const Spec& spec) { return table::IdsOf(spec.schema.fields); }

Result<BatchPtr> NumberKeys(const arrow::ArrayVector& keys, PoolVector<uint64_t> numbers,
                            std::span<const file::Field> fields) {
  arrow::ArrayVector cast;
  bool nulls = false;
  for (size_t i = 0; i < keys.size(); ++i) {
    std::shared_ptr<arrow::Array> key = keys[i];
    const bool floats = sql::Is(*sql::PlainType(key->type()), sql::kFloat);
    if (floats && sql::Is(*fields[i].type, sql::kString) && key->null_count() < key->length()) {
      return Status::Invalid(
          "the key '", fields[i].name, "' is text, and the source has floats for it, ",
          "which could be written as 4 or as 4.0; give it as text or as integers");
    }
    // A float is rounded to a decimal's scale, and would find another row. Its text is not.
    if (floats && sql::Is(*fields[i].type, sql::kDecimal)) {
      ARROW_ASSIGN_OR_RAISE(key, file::ConformToType(key, arrow::utf8()));
    }
    ARROW_ASSIGN_OR_RAISE(cast.emplace_back(), file::Conform(key, fields[i]));
    nulls = nulls || cast.back()->null_count() > 0;
  }
  BatchPtr all = WithNumbers(cast, std::move(numbers), fields);
  if (!nulls) return all;
  PoolVector<int64_t> whole;
  for (int64_t row = 0; row < all->num_rows(); ++row) {
    if (std::ranges::all_of(cast, [&](const auto& key) { return key->IsValid(row); }))
      whole.Push(row);
  }
  return Gather(all, std::move(whole));
}

std::span<const uint64_t> NumbersOf(const arrow::RecordBatch& keys) {
  return {keys.column_data(keys.num_columns() - 1)->GetValues<uint64_t>(1),
          static_cast<size_t>(keys.num_rows())};
}

Status KeySource::Read(const Scratch& scratch,
                       const std::function<Status(const BatchPtr&)>& use) const {
  const Spec& spec = scratch.spec();
  ARROW_ASSIGN_OR_RAISE(const auto fields, KeyFields(spec));
  for (const SpillRange& range : ranges) {
    ARROW_RETURN_NOT_OK(scratch.Read(range, fields, [&](const BatchPtr& batch) {
      const uint64_t run = table::RowAddress(range.run, 0);
      return use(Renumbered(*batch, [run](uint64_t number) { return run | number; }));
    }));
  }
  if (fragments.empty()) return Status::OK();
  table::ScanPlan plan{.storage = scratch.folder().table(),
                       .fragments = fragments,
                       .batch_bytes = scratch.memory().batch,
                       .ahead_bytes = scratch.memory().read_ahead,
                       .stop = scratch.stop()};
  std::vector<sql::ColumnPath> paths;
  for (const std::string& name : spec.read_columns) paths.push_back({name});
  ARROW_ASSIGN_OR_RAISE(plan.projection, table::Projection::Nested(spec.schema, paths));
  for (table::Scan scan(std::move(plan));;) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
    if (!batch) return Status::OK();
    PoolVector<uint64_t> addresses(batch->rows.size());
    uint64_t* next = addresses.data();
    batch->rows.ForEach([&](int64_t row) { *next++ = table::RowAddress(batch->fragment_id, row); });
    arrow::ArrayVector keys;
    for (const std::string& name : spec.read_columns)
      keys.push_back(batch->values->GetColumnByName(name));
    ARROW_ASSIGN_OR_RAISE(const BatchPtr numbered, NumberKeys(keys, std::move(addresses), fields));
    if (numbered->num_rows() > 0) ARROW_RETURN_NOT_OK(use(numbered));
  }
}

Result<std::vector<SpillFile>> SpillKeys(Scratch& scratch, const KeySource& keys,
                                         int64_t partitions) {
  std::vector<SpillFile> spills;
  arrow::RecordBatchVector held;
  // A row that is held takes about four times its stored size, with its copy and its sorting.
  const int64_t most = scratch.EnoughFor(4 * partitions, scratch.memory().keys);
  int64_t bytes = 0;
  const auto spill = [&] {
    if (held.empty()) return Status::OK();
    bytes = 0;
    ARROW_ASSIGN_OR_RAISE(const BatchPtr all, Concatenate(std::exchange(held, {})));
    return WritePartitions(scratch, all, partitions).Value(&spills.emplace_back());
  };
  ARROW_RETURN_NOT_OK(keys.Read(scratch, [&](const BatchPtr& batch) {
    bytes += 2 * (BytesOf(*held.emplace_back(batch)) + batch->num_rows() * int64_t{sizeof(Pair)});
    return bytes < most ? Status::OK() : spill();
  }));
  ARROW_RETURN_NOT_OK(spill());
  return spills;
}

std::string DescribeKey(const arrow::RecordBatch& keys, int64_t row) {
  constexpr size_t kLongest = 200;
  std::string text;
  for (int i = 0; i + 1 < keys.num_columns(); ++i) {
    const std::string quote = keys.column(i)->type_id() == arrow::Type::STRING ? "'" : "";
    const std::string value = keys.column(i)->GetScalar(row).ValueOr(nullptr)->ToString();
    text.append(i > 0 ? ", " : "").append(keys.column_name(i)).append(" = ");
    text.append(quote).append(value, 0, kLongest).append(quote);
  }
  return text;
}

}  // namespace pennon::job
