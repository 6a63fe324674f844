// A key is 0 for null. Otherwise it is 1, and then:
//
//     a number    its bytes from the highest, changed so that negative ones come first
//     a string    its bytes, with 255 after each 0, and then 0 0
//     a list      1 and the key of each item, and then 0
//     a struct    the keys of its fields
//
// So no key is the start of another.
#include "sql/nested/sort_keys.h"

#include <bit>
#include <cmath>

#include "sql/eval/cast.h"
#include "sql/eval/conversions.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/nested/lists.h"

namespace pennon::sql {
namespace {

/// Appends the key of a value that is not null, after its first byte.
using KeyWriter = std::function<void(int64_t row, std::string& key)>;

Result<KeyWriter> FloatKeys(const ArrayPtr& values, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum wide, Unchecked(values, arrow::float64(), rows));
  return [numbers = ValueReader<double>(wide.array(), false)](int64_t row, std::string& key) {
    const double number = numbers[row];
    const auto bits = std::bit_cast<uint64_t>(std::isnan(number) ? double{NAN} : number + 0.0);
    const uint64_t ordered = number < 0 ? ~bits : bits | uint64_t{1} << 63;
    for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(ordered >> shift);
  };
}

/// For integers, decimals and times.
KeyWriter WholeKeys(const ArrayPtr& values) {
  const int width = values->type()->byte_width();
  const int sign = arrow::is_unsigned_integer(*values->type()) ? 0 : 0x80;
  return [values, width, sign](int64_t row, std::string& key) {
    const uint8_t* bytes = values->data()->GetValues<uint8_t>(1, (values->offset() + row) * width);
    key += static_cast<char>(bytes[width - 1] ^ sign);
    for (int i = width - 2; i >= 0; --i) key += static_cast<char>(bytes[i]);
  };
}

Result<KeyWriter> StringKeys(const ArrayPtr& values, const Rows& rows) {
  Datum bytes = values;
  if (values->type_id() == arrow::Type::FIXED_SIZE_BINARY) {
    ARROW_ASSIGN_OR_RAISE(bytes, Unchecked(values, arrow::large_binary(), rows));
  }
  return
      [texts = ValueReader<std::string_view>(bytes.array(), false)](int64_t row, std::string& key) {
        for (const char byte : texts[row]) {
          key += byte;
          if (byte == 0) key += '\xFF';
        }
        key.append(2, '\0');
      };
}

Result<KeyWriter> ListKeys(const ArrayPtr& values, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(values, rows));
  ARROW_ASSIGN_OR_RAISE(const SortKeys items, SortKeysOf(lists.items(), rows));
  return [lists, items](int64_t row, std::string& key) {
    for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
      key.append(1, '\1').append(items->GetView(i));
    }
    key += '\0';
  };
}

Result<KeyWriter> StructKeys(const ArrayPtr& values, const Rows& rows) {
  std::vector<SortKeys> fields;
  for (const ArrayPtr& field : static_cast<const arrow::StructArray&>(*values).fields()) {
    ARROW_RETURN_NOT_OK(SortKeysOf(field, rows).Value(&fields.emplace_back()));
  }
  return [fields](int64_t row, std::string& key) {
    for (const SortKeys& field : fields) key += field->GetView(row);
  };
}

Result<KeyWriter> KeyWriterFor(const ArrayPtr& values, const Rows& rows) {
  const arrow::DataType& type = *values->type();
  if (Is(type, kNull)) return KeyWriter();
  if (Is(type, kFloat)) return FloatKeys(values, rows);
  if (Is(type, kString | kBinary)) return StringKeys(values, rows);
  if (Is(type, kList | kMap)) return ListKeys(values, rows);
  if (Is(type, kStruct)) return StructKeys(values, rows);
  if (!Is(type, kBoolean)) return WholeKeys(values);
  return [flags = ValueReader<bool>(values->data(), false)](int64_t row, std::string& key) {
    key += flags[row] ? '\1' : '\0';
  };
}

}  // namespace

Status CheckOrdered(const TypePtr& type) {
  const TypePtr plain = PlainType(type);
  if (Is(*plain, kInterval | kOther)) {
    return Status::NotImplemented("comparing values of ", *type, " is not supported");
  }
  for (const auto& field : plain->fields()) ARROW_RETURN_NOT_OK(CheckOrdered(field->type()));
  return Status::OK();
}

Result<SortKeys> SortKeysOf(const ArrayPtr& values, const Rows& rows) {
  const Rows own(values->length(), rows.context());
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr plain, PlainValues(values, own));
  ARROW_ASSIGN_OR_RAISE(const KeyWriter write, KeyWriterFor(plain, own));
  arrow::LargeBinaryBuilder builder(rows.pool());
  ARROW_RETURN_NOT_OK(builder.Reserve(own.length()));
  std::string key;
  for (int64_t row = 0; row < own.length(); ++row) {
    const bool valid = write && plain->IsValid(row);
    key.assign(1, valid ? '\1' : '\0');
    if (valid) write(row, key);
    ARROW_RETURN_NOT_OK(builder.Append(key));
  }
  SortKeys keys;
  ARROW_RETURN_NOT_OK(builder.Finish(&keys));
  return keys;
}

Result<NodePtr> SortKeyUnlessNull(const NodePtr& node) {
  ARROW_RETURN_NOT_OK(CheckOrdered(node->type));
  return Apply(arrow::large_binary(), {node}, [](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const SortKeys keys, SortKeysOf(args[0].make_array(), rows));
    ARROW_ASSIGN_OR_RAISE(auto validity, ValidityOf(*args[0].array(), rows));
    return arrow::ArrayData::Make(keys->type(), keys->length(),
                                  {std::move(validity), keys->value_offsets(), keys->value_data()});
  });
}

}  // namespace pennon::sql
