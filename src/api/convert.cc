#include "pennon/convert.h"

#include <arrow/array/array_base.h>

#include "api/guard.h"
#include "file/conform.h"
#include "file/refused_row.h"
#include "sql/spelling/arrow_expression.h"

namespace pennon {

Result<std::shared_ptr<arrow::Array>> Convert(const std::shared_ptr<arrow::Array>& values,
                                              const std::shared_ptr<arrow::DataType>& type,
                                              int64_t first_row) {
  auto converted = Guarded([&] { return file::ConformToType(values, type); });
  if (converted.ok()) return converted;
  return file::InRowsOf(converted.status(), "the data",
                        RowSet({first_row, first_row + values->length()}));
}

Result<std::string> ToSql(const arrow::compute::Expression& expression) {
  return Guarded([&] { return sql::SpellExpression(expression); });
}

}  // namespace pennon
