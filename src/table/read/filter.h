#pragma once

#include <functional>

#include "table/read/fragment_reader.h"

namespace pennon::table {

/// A condition, as steps that each read their columns only where rows are left. Thread-safe.
class Filter {
 public:
  struct Step {
    sql::Expression condition;
    Projection inputs;
  };

  /// Gives the reader of a step's inputs, for one fragment.
  using OpenStep = std::function<Result<const FragmentReader*>(size_t step)>;

  /// Empty text gives none.
  static Result<std::optional<Filter>> Bind(std::string_view text, const file::Schema& schema);

  /// All that it reads.
  const std::vector<file::Field>& fields() const { return fields_; }
  const std::set<RowNumber>& numbers() const { return numbers_; }
  const std::vector<Step>& steps() const { return steps_; }

  /// Those of `rows` for which it is true.
  Result<RowSet> Match(RowSet rows, const OpenStep& open, int64_t max_bytes) const;

 private:
  std::vector<file::Field> fields_;
  std::set<RowNumber> numbers_;
  std::vector<Step> steps_;
};

}  // namespace pennon::table
