// An input is a SQL expression, which is bound to columns of extreme values and evaluated.
#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

#include "base/memory.h"
#include "sql/expression.h"
#include "sql/functions/registry.h"
#include "support/extremes.h"
#include "target.h"
#include "validate.h"

namespace pennon::fuzz {
namespace {

const arrow::RecordBatch& Rows() {
  static const auto rows = test::Extremes();
  return *rows;
}

/// A refusal must be about the input, in words that can be shown.
bool Understood(const Status& status) {
  if (status.ok()) return true;
  const ErrorKind kind = KindOf(status);
  if (kind != ErrorKind::kInvalidInput && kind != ErrorKind::kUnsupported) Require(status);
  Require(arrow::util::ValidateUTF8(status.message()), "a message is not UTF-8");
  return false;
}

bool RunSql(Bytes input) {
  const auto expression = sql::Expression::Bind(AsText(input), *Rows().schema());
  if (!Understood(expression.status())) return false;
  // These may rightly make gigabytes of values. The sweep test evaluates them.
  const std::string text = arrow::internal::AsciiToLower(AsText(input));
  for (const char* name : {"pad", "repeat", "range", "series", "resize"}) {
    if (text.find(name) != std::string::npos) return true;
  }
  // The first row makes most arithmetic fail.
  for (const auto& rows : {Rows().Slice(0), Rows().Slice(3)}) {
    const auto values = expression->Evaluate(*rows, Pool());
    if (!Understood(values.status())) continue;
    Require(Validate(**values, {"", expression->type()}, rows->num_rows()));
  }
  return true;
}

const std::vector<std::string>& Operands() {
  static const auto operands = [] {
    std::vector<std::string> all = Rows().schema()->field_names();
    for (const char* literal : {"NULL", "2", "-0.5", "9223372036854775807", "'a'", "'%Y-%m-%d'",
                                "'week'", "'(a|é)+'", "[1, 2]", "point.x", "INTERVAL '1 month'",
                                "'hex'", "'md5'", "'$.a[0]'", "'UTC'", "'List(Float32)'"}) {
      all.emplace_back(literal);
    }
    return all;
  }();
  return operands;
}

/// For each function, the first call that binds.
std::vector<std::string> Calls() {
  std::vector<std::string> calls;
  std::minstd_rand random(1);
  for (const sql::Function& function : sql::AllFunctions()) {
    for (int attempt = 0; attempt < 2000; ++attempt) {
      std::string call(function.names.substr(0, function.names.find(' ')));
      call += "( ";
      for (size_t i = 0; i < function.fewest_args; ++i) {
        call.append(i > 0 ? " , " : "").append(Operands()[random() % Operands().size()]);
      }
      call += " )";
      if (!sql::Expression::Bind(call, *Rows().schema()).ok()) continue;
      calls.push_back(call);
      break;
    }
  }
  return calls;
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds = Calls();
  for (const char* text : {
           "i8 + 1 > f64 / 2 AND NOT flag OR i64 % 3 <> - d128 * u64 /* why */ -- and",
           "CASE WHEN s IS NULL THEN 'it''s' WHEN flag IS NOT TRUE THEN dict ELSE s || \"x\" END",
           "CASE i8 WHEN 1 THEN 1e3 END IS DISTINCT FROM f32",
           "s NOT LIKE '_é!%%' ESCAPE '!' OR large ILIKE 'A%' OR s ~* '^[a-z]{1,3}\\d$'",
           "i64 IN ( 1 , 2 , 3 , 4 , 5 , 6 , 7 , 8 , 9 , NULL ) OR s NOT BETWEEN 'a' AND 'b'",
           "CAST( s AS decimal(10,3) ) + TRY_CAST( f64 AS bigint unsigned ) + d256 :: double",
           "zoned + INTERVAL '1 month 2 days' > timestamp '2026-07-01 12:00:00+02:00'",
           "d32 - date '2026-07-01' IS NULL OR ts - INTERVAL 3 HOUR < CAST( s AS timestamp(3) )",
           "list [ -1 ] = point [ 'x' ] OR `bytes` = x'00ff'",
           "extract( year FROM ts ) + position( 'a' IN substring( s FROM 2 FOR 3 ) )",
           "regexp_replace( s || 'é' , '(?m)^\\B[\\W\\S]{1,2}\\b|\\x41' , '[$0]' , 'g' )",
           R"(json_extract( json_get( doc , 'a' ) , '$.**[0 to last - 1, 2]."a".*[*]' ))",
           R"(coalesce( doc , jsonb '{"a": [1.5, null]}' ) = TRY_CAST( s AS json ))",
           R"(arrow_cast( NULL , 'Struct("a": non-null FixedSizeList(2 x Decimal64(5, 2)))' ))",
           R"(arrow_try_cast( ts , 'Dictionary(Int8, Timestamp(ms, Some("+02:00")))' ))",
           "array_transform( grid , x -> array_filter( x , y -> y <> s OR random() < 0.5 ) )",
           "array_first( list [ 2 : ] || i8 , x -> any_match( vector , y -> y < x ) )",
           "list [ -1 : 1 : -1 ] >= vector OR 1 = ANY( list ) OR list @> [ i8 ]",
           "attrs [ 'a' ] <=> ( i8 << 2 | i64 >> 1 & 3 ^ 1 )",
           "to_char( ts AT TIME ZONE 'Asia/Tokyo' , '%c %-d %.f %:z %G-%V %s' )",
           R"(regexp_count( s , '[\P{Alphabetic}\u00e9]\p{sc=Latn}' , i8 , 'i' ))",
           "trim( BOTH 'x' FROM CAST( clock AS string ) )",
       }) {
    seeds.emplace_back(text);
  }
  return seeds;
}

/// Puts an operand or a whole seed in the place of one word.
bool MutateWord(std::string& input, Mutator& mutator) {
  static const std::vector<std::string> seeds = Seeds();
  if (mutator.Below(2) == 0) return false;
  const size_t first = input.rfind(' ', mutator.Below(input.size() + 1)) + 1;
  const std::vector<std::string>& words = mutator.Below(3) == 0 ? seeds : Operands();
  input.replace(first, input.find(' ', first) - first, words[mutator.Below(words.size())]);
  return true;
}

const Registration kRegistration({"sql", RunSql, Seeds, MutateWord});

}  // namespace
}  // namespace pennon::fuzz
