// Runs every operator and function on every type, with extreme values. Whatever binds must give
// valid arrays of its declared type, and the same value for a row alone as within a batch.
#include <random>

#include "harness.h"
#include "sql/functions/registry.h"
#include "support/extremes.h"
#include "support/quick.h"

namespace pennon::sql {
namespace {

class Sweep : public testing::Test {
 protected:
  Sweep() {
    for (const auto& field : rows_->schema()->fields()) operands_.push_back(field->name());
  }

  /// Makes the encodings of equal values equal.
  static std::string Printed(const arrow::Array& array, int64_t row) {
    std::shared_ptr<arrow::Scalar> value = array.GetScalar(row).ValueOrDie();
    if (array.type_id() == arrow::Type::DICTIONARY) {
      value = static_cast<const arrow::DictionaryScalar&>(*value).GetEncodedValue().ValueOrDie();
    }
    arrow::ArrayVector parts;
    if (value->is_valid && value->type->id() == arrow::Type::STRUCT) {
      for (const auto& field : static_cast<const arrow::StructArray&>(array).fields()) {
        parts.push_back(field->Slice(row, 1));
      }
    } else if (value->is_valid && arrow::is_list_like(*value->type)) {
      parts.push_back(static_cast<const arrow::BaseListScalar&>(*value).value);
    }
    std::string text = parts.empty() ? value->ToString() : "";
    for (const ArrayPtr& part : parts) {
      text += '[';
      for (int64_t i = 0; i < part->length(); ++i) text.append(Printed(*part, i)).append(",");
      text += ']';
    }
    return text;
  }

  void Check(const std::string& text) {
    const Result<Expression> bound = Expression::Bind(text, *rows_->schema());
    if (!bound.ok()) {
      EXPECT_THAT(bound.status(), testing::AnyOf(FailsWith(kInvalid, "at character"),
                                                 FailsWith(kUnsupported, "at character")))
          << text;
      return;
    }
    ++bound_;
    const auto whole = bound->Evaluate(*rows_, arrow::default_memory_pool());
    bool some_row_fails = false;
    for (int64_t row = 0; row < rows_->num_rows(); ++row) {
      const auto alone = bound->Evaluate(*rows_->Slice(row, 1), arrow::default_memory_pool());
      if (!alone.ok()) {
        some_row_fails = true;
        ASSERT_THAT(alone.status(), FailsWith(kInvalid, "at character")) << text;
        continue;
      }
      ASSERT_EQ((*alone)->ValidateFull().message(), "") << text;
      ASSERT_EQ((*alone)->length(), 1) << text;
      ASSERT_TRUE((*alone)->type()->Equals(*bound->type())) << text << ": " << *(*alone)->type();
      if (!whole.ok()) continue;
      ASSERT_EQ(Printed(**alone, 0), Printed(**whole, row)) << text << " in row " << row;
    }
    EXPECT_EQ(whole.ok(), !some_row_fails) << text << ": " << whole.status();
  }

  const std::string& Pick(const std::vector<std::string>& words) {
    return words[random_() % words.size()];
  }

  bool SkipsPair() { return test::Quick() && random_() % 8 != 0; }

  const BatchPtr rows_ = test::Extremes();
  std::vector<std::string> operands_ = {"NULL",
                                        "2",
                                        "-0.5",
                                        "'a'",
                                        "'%F'",
                                        "'week'",
                                        "'hour'",
                                        "'epoch'",
                                        "'hex'",
                                        "'$.**[0 to last]'",
                                        "'FixedSizeList(2, Float32)'",
                                        "[1, 2]",
                                        "point.z",
                                        "INTERVAL '1 month 1 hour'",
                                        "date '2026-07-01'"};
  std::mt19937 random_{1};
  int bound_ = 0;
};

std::string Joined(std::initializer_list<std::string_view> words) {
  std::string text;
  for (const std::string_view word : words) text.append(word).append(" ");
  return text;
}

TEST_F(Sweep, Operators) {
  for (const std::string& a : operands_) {
    for (const std::string& b : operands_) {
      if (SkipsPair()) continue;
      for (const char* op :
           {"+", "-", "*", "/", "%", "=", "<", "||", "&", "<<", "ILIKE", "IS DISTINCT FROM"}) {
        Check(Joined({a, op, b}));
      }
      Check(Joined({"CASE WHEN 1 / i8 = 0 THEN", a, "ELSE", b, "END"}));
      Check(Joined({a, "IN (", b, ", NULL)"}));
    }
    for (const char* function : {"array_transform", "array_filter", "array_first", "any_match"}) {
      for (const char* body : {"x", "x > i8", "x IS NULL", "doc", "1 / i8 = 1"}) {
        Check(Joined({function, "(", a, ", x ->", body, ")"}));
      }
    }
    for (const char* type :
         {"'Utf8View'", "'Dictionary(Int8, Utf8)'", "'FixedSizeBinary(2)'",
          "'LargeList(non-null Utf8)'", R"('Struct("x": Int8)')", "'Decimal32(5, 1)'",
          "'Duration(s)'", R"('Timestamp(ms, "+02:00")')"}) {
      Check(Joined({"arrow_cast(", a, ",", type, ")"}));
      Check(Joined({"arrow_try_cast(", a, ",", type, ")"}));
    }
    Check(Joined({"-", a}));
    Check(Joined({a, "IS NULL"}));
    for (const char* item : {"1,", "0.5,", "'12',", "'2026-07-01',", "true,", "x'6162',"}) {
      Check(Joined({a, "IN (", item, item, item, item, item, item, item, item, item, "NULL)"}));
    }
    for (const char* type :
         {"boolean", "tinyint", "bigint unsigned", "float", "decimal(10, 3)", "decimal(76)",
          "string", "binary", "date", "timestamp", "time(0)", "jsonb"}) {
      Check(Joined({"CAST(", a, "AS", type, ")"}));
      Check(Joined({"TRY_CAST(", a, "AS", type, ")"}));
    }
  }
  EXPECT_GT(bound_, test::Quick() ? 1'000 : 5'000);
}

TEST_F(Sweep, Functions) {
  for (const Function& function : AllFunctions()) {
    const std::string_view name = function.names.substr(0, function.names.find(' '));
    for (const std::string& a : operands_) {
      Check(Joined({name, "(", a, ")"}));
      if (function.most_args < 2) continue;
      for (const std::string& b : operands_) {
        if (SkipsPair()) continue;
        Check(Joined({name, "(", a, ",", b, ")"}));
        if (function.most_args < 3) continue;
        Check(Joined({name, "(", a, ",", b, ",", Pick({"i64", "i8", "s", "'a'", "NULL"}), ")"}));
      }
    }
  }
  EXPECT_GT(bound_, test::Quick() ? 1'000 : 5'000);
}

TEST_F(Sweep, RandomTokens) {
  const std::vector<std::string> tokens = {
      "(",    ")",    "[",   "]",     ",",     ".",        "::",        "-",          "=",
      "'",    "`",    "NOT", "AND",   "IS",    "IN (",     "BETWEEN",   "LIKE",       "CASE",
      "WHEN", "THEN", "END", "AS",    "FROM",  "int",      "ESCAPE",    "INTERVAL",   "decimal",
      "x'",   "/*",   "1e",  "cast(", "trim(", "extract(", "position(", "substring(", "coalesce("};
  for (int round = 0; round < 30'000; ++round) {
    std::string text;
    for (auto count = random_() % 8; count > 0; --count) {
      text.append(Pick(random_() % 3 == 0 ? operands_ : tokens)).append(" ");
    }
    Check(text);
  }
  EXPECT_GT(bound_, 1'000);
}

}  // namespace
}  // namespace pennon::sql
