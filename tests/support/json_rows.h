// Builds arrays and rows from JSON.
#pragma once

#include <arrow/api.h>
#include <arrow/json/from_string.h>

namespace pennon::test {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using TypePtr = std::shared_ptr<arrow::DataType>;

inline ArrayPtr FromJson(const TypePtr& type, std::string_view json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

struct TestColumn {
  std::string name;
  TypePtr type;
  std::string_view json;
};

inline BatchPtr MakeRows(const std::vector<TestColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const TestColumn& column : columns) {
    fields.push_back(arrow::field(column.name, column.type));
    arrays.push_back(FromJson(column.type, column.json));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays.front()->length(), arrays);
}

}  // namespace pennon::test
