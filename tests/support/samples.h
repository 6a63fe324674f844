// Seeded arrays of any type.
#pragma once

#include <random>

#include <arrow/api.h>
#include <arrow/json/from_string.h>

namespace pennon::test {

struct Sample {
  /// One value in this many is null, at every depth; 0 for none.
  int null_every = 0;
  /// Leaves take this many different values, each `run` times in a row.
  int distinct = 100;
  int run = 1;
  /// Lists have up to this many items, and strings this many bytes beside their number.
  int most_items = 3;
  int padding = 0;
};

class Sampler {
 public:
  explicit Sampler(Sample sample) : sample_(sample) {}

  std::shared_ptr<arrow::Array> Make(const std::shared_ptr<arrow::DataType>& type, int64_t rows) {
    const std::string json = Joined(rows, [&](int) { return Value({"", type}); });
    return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
  }

 private:
  template <typename Item>
  static std::string Joined(int64_t count, const Item& item) {
    std::string json = "[";
    for (int i = 0; i < count; ++i) json.append(i > 0 ? "," : "").append(item(i));
    return json + "]";
  }

  std::string Value(const arrow::Field& field) {
    const arrow::DataType& type = *field.type();
    const bool null = sample_.null_every > 0 && random_() % sample_.null_every == 0;
    if ((null && field.nullable()) || type.id() == arrow::Type::NA) return "null";
    const auto item = [&](int) { return Value(*type.field(0)); };
    switch (type.id()) {
      case arrow::Type::STRUCT:
        return Joined(type.num_fields(), [&](int i) { return Value(*type.field(i)); });
      case arrow::Type::FIXED_SIZE_LIST:
        return Joined(static_cast<const arrow::FixedSizeListType&>(type).list_size(), item);
      case arrow::Type::LIST:
      case arrow::Type::LARGE_LIST:
      case arrow::Type::MAP:
        return Joined(random_() % (sample_.most_items + 1), item);
      case arrow::Type::DICTIONARY:
        return Leaf(*static_cast<const arrow::DictionaryType&>(type).value_type());
      default:
        return Leaf(type);
    }
  }

  std::string Leaf(const arrow::DataType& type) {
    if (leaves_++ % sample_.run == 0) number_ = random_() % sample_.distinct;
    if (type.id() == arrow::Type::BOOL) return number_ % 2 == 0 ? "true" : "false";
    std::string text = std::to_string(number_);
    if (type.id() == arrow::Type::FIXED_SIZE_BINARY) {
      text.resize(type.byte_width(), '.');
    } else if (arrow::is_base_binary_like(type.id())) {
      text += "é" + std::string(sample_.padding, '.');
    } else if (!arrow::is_decimal(type.id())) {
      return text;
    }
    return '"' + text + '"';
  }

  const Sample sample_;
  std::minstd_rand random_{1};
  int64_t leaves_ = 0;
  uint64_t number_ = 0;
};

/// A column for each field.
inline std::shared_ptr<arrow::RecordBatch> SampleRows(const arrow::FieldVector& fields,
                                                      int64_t rows, Sample sample = {}) {
  Sampler sampler(sample);
  arrow::ArrayVector columns;
  for (const auto& field : fields) columns.push_back(sampler.Make(field->type(), rows));
  return arrow::RecordBatch::Make(arrow::schema(fields), rows, std::move(columns));
}

}  // namespace pennon::test
