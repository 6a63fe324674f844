// Adds the column `words` to a Lance table: how many words each row has in a column of strings.

#include <cctype>
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>

#include <arrow/api.h>
#include <arrow/filesystem/filesystem.h>

#include "pennon/job.h"

namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

int32_t CountWords(std::string_view text) {
  int32_t words = 0;
  bool in_word = false;
  for (const unsigned char letter : text) {
    const bool space = std::isspace(letter) != 0;
    if (!space && !in_word) ++words;
    in_word = !space;
  }
  return words;
}

arrow::Result<pennon::JobResult> Backfill(const std::string& uri, const std::string& column) {
  const auto schema = arrow::schema({arrow::field("words", arrow::int32())});
  const auto transform = [&](const Batch& rows) -> arrow::Result<Batch> {
    const auto texts = std::dynamic_pointer_cast<arrow::StringArray>(rows->column(0));
    if (!texts) return arrow::Status::TypeError("column '", column, "' is not of type string");
    arrow::Int32Builder builder;
    for (const auto text : *texts) {
      ARROW_RETURN_NOT_OK(text ? builder.Append(CountWords(*text)) : builder.AppendNull());
    }
    ARROW_ASSIGN_OR_RAISE(const auto words, builder.Finish());
    return arrow::RecordBatch::Make(schema, rows->num_rows(), {words});
  };

  pennon::JobOptions options;
  options.read_columns = {column};
  options.concurrency = 4;  // The lambda is thread-safe.
  return pennon::AddColumns(uri, transform, options, schema);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: count_words TABLE COLUMN\n";
    return 2;
  }
  const auto result = Backfill(argv[1], argv[2]);
  arrow::fs::EnsureFinalized();  // Stops the AWS SDK, if S3 needed it.
  if (!result.ok()) {
    std::cerr << result.status().message() << '\n';
    return 1;
  }
  std::cout << result->rows_updated << " rows in version " << result->version << '\n';
}
