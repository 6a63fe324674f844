// Functions of strings. Positions start at 1 and count characters.
#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <span>
#include <vector>

#include <arrow/util/utf8.h>

#include "codec/search.h"
#include "sql/characters.h"
#include "sql/eval/cast.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/functions/unicode.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

constexpr int64_t kMaxTextBytes = std::numeric_limits<int32_t>::max();

[[gnu::cold]] Status TooLong() { return Status::Invalid("the string would exceed 2 GiB"); }

NodePtr Space() { return Constant(arrow::MakeScalar(" ")); }

using ArrayKernel = Result<Datum> (*)(const Datum&, const Rows&);

NodePtr ApplyToArray(TypePtr type, const NodePtr& value, ArrayKernel kernel) {
  return Apply(std::move(type), {value},
               [kernel](const Datums& args, Rows& rows) { return kernel(args[0], rows); });
}

template <ArrayKernel kKernel>
Result<NodePtr> ChangeCase(const Nodes& args) {
  return KeepingDictionary(args[0], [](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(value));
    return ApplyToArray(text->type, text, kKernel);
  });
}

Result<NodePtr> Reverse(const Nodes& args) {
  return KeepingDictionary(args[0], [](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(value));
    return ApplyArrow(text->type, "utf8_reverse", {text});
  });
}

Result<NodePtr> Length(const Nodes& args) {
  return KeepingDictionary(args[0], [](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, PrintedArg(value));
    return ApplyToArray(CountType(text), text, CharacterCounts);
  });
}

template <int kUnitsPerByte>
Result<NodePtr> Size(const Nodes& args) {
  return KeepingDictionary(args[0], [](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr bytes, Is(value, kBinary) ? value : TextArg(value));
    const TypePtr type = CountType(bytes);
    NodePtr size = ApplyArrow(type, "binary_length", {bytes});
    if (kUnitsPerByte == 1) return size;
    const NodePtr factor = Constant(arrow::MakeScalar(int32_t{kUnitsPerByte}));
    return ApplyArrow(type, "multiply_checked", {size, factor}, nullptr, Fails::kSometimes);
  });
}

template <bool kLeft, bool kRight>
Result<NodePtr> Trim(const Nodes& args) {
  const auto trim = [](Text text, Text set) {
    for (Text rest = text; kLeft && !rest.empty(); text = rest) {
      if (set.find(TakeCharacter(rest)) == Text::npos) break;
    }
    while (kRight && !text.empty()) {
      const Text last = LastCharacters(text, 1);
      if (set.find(last) == Text::npos) break;
      text.remove_suffix(last.size());
    }
    return text;
  };
  if (args.size() == 2) return OfArguments<Text, Text, Text>(args, trim);
  return KeepingDictionary(args[0], [&](const NodePtr& value) {
    return OfArguments<Text, Text, Text>({value, Space()}, trim);
  });
}

Result<NodePtr> Substring(const Nodes& args) {
  if (args.size() == 2) {
    return OfArguments<Text, Text, int64_t>(args, [](Text text, int64_t start) {
      return SkipCharacters(text, std::max<int64_t>(start, 1) - 1);
    });
  }
  return OfArguments<Text, Text, int64_t, int64_t>(
      args, [](Text text, int64_t start, int64_t count) -> Result<Text> {
        if (count < 0) return Status::Invalid("a substring cannot have ", count, " characters");
        if (start > 0) return FirstCharacters(SkipCharacters(text, start - 1), count);
        // The positions before the first use up part of the count.
        return FirstCharacters(text, std::max<int64_t>(count + start, 1) - 1);
      });
}

/// A negative count keeps all but that many characters.
Result<NodePtr> Left(const Nodes& args) {
  return OfArguments<Text, Text, int64_t>(args, [](Text text, int64_t count) {
    return FirstCharacters(text, count < 0 ? CountCharacters(text) + count : count);
  });
}

Result<NodePtr> Right(const Nodes& args) {
  return OfArguments<Text, Text, int64_t>(args, [](Text text, int64_t count) {
    return LastCharacters(text, count < 0 ? CountCharacters(text) + count : count);
  });
}

template <bool kLeft>
Result<NodePtr> Pad(const Nodes& args) {
  const auto pad = [out = std::string()](Text text, int64_t width,
                                         Text fill) mutable -> Result<Text> {
    const int64_t length = CountCharacters(text);
    const int64_t period = CountCharacters(fill);
    if (width <= length || period == 0) return FirstCharacters(text, width);
    const int64_t repeats = (width - length) / period;
    if (repeats > kMaxTextBytes / std::ssize(fill)) return TooLong();
    out = kLeft ? Text() : text;
    out.reserve(text.size() + (repeats + 1) * fill.size());
    for (int64_t i = 0; i < repeats; ++i) out += fill;
    out += FirstCharacters(fill, (width - length) % period);
    if (kLeft) out += text;
    return out;
  };
  return OfArguments<Text, Text, int64_t, Text>(
      {args[0], args[1], args.size() == 3 ? args[2] : Space()}, pad);
}

Result<NodePtr> Repeat(const Nodes& args) {
  return OfArguments<Text, Text, int64_t>(
      args, [out = std::string()](Text text, int64_t count) mutable -> Result<Text> {
        if (text.empty()) return text;
        if (count > kMaxTextBytes / std::ssize(text)) return TooLong();
        out.clear();
        for (; count > 0; --count) out += text;
        return out;
      });
}

Result<NodePtr> Replace(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr source, TextArg(args[0]));
  const bool large = std::ranges::any_of(
      args, [](const NodePtr& arg) { return arg->type->id() == arrow::Type::LARGE_STRING; });
  return OfArguments<Text, Text, Text, Text>(
      args,
      [out = std::string()](Text text, Text from, Text to) mutable -> Text {
        if (from.empty()) return text;
        out.clear();
        for (size_t at = codec::Find(text, from); at != Text::npos; at = codec::Find(text, from)) {
          out.append(text.substr(0, at)).append(to);
          text.remove_prefix(at + from.size());
        }
        return out += text;
      },
      large ? arrow::large_utf8() : source->type);
}

Result<NodePtr> Translate(const Nodes& args) {
  return OfArguments<Text, Text, Text, Text>(
      args, [out = std::string()](Text text, Text from, Text to) mutable -> Text {
        out.clear();
        while (!text.empty()) {
          const Text character = TakeCharacter(text);
          const size_t at = from.find(character);
          out += at == Text::npos
                     ? character
                     : FirstCharacters(SkipCharacters(to, CountCharacters(from.substr(0, at))), 1);
        }
        return out;
      });
}

Result<NodePtr> Position(const Nodes& args) {
  const auto position = [](Text text, Text part) {
    const size_t at = codec::Find(text, part);
    return at == Text::npos ? 0 : CountCharacters(text.substr(0, at)) + 1;
  };
  ARROW_ASSIGN_OR_RAISE(const NodePtr wide,
                        (OfArguments<int64_t, Text, Text>(args, position, arrow::int64())));
  return Cast(wide, CountType(args[0]), OnBadValue::kNull);
}

Result<NodePtr> StartsWith(const Nodes& args) {
  return OfArguments<bool, Text, Text>(
      args, [](Text text, Text part) { return text.starts_with(part); }, arrow::boolean());
}

Result<NodePtr> EndsWith(const Nodes& args) {
  return OfArguments<bool, Text, Text>(
      args, [](Text text, Text part) { return text.ends_with(part); }, arrow::boolean());
}

Result<NodePtr> Contains(const Nodes& args) {
  return OfArguments<bool, Text, Text>(
      args, [](Text text, Text part) { return codec::Find(text, part) != Text::npos; },
      arrow::boolean());
}

Result<NodePtr> CodePoint(const Nodes& args) {
  return KeepingDictionary(args[0], [](const NodePtr& value) {
    return OfArguments<int32_t, Text>({value}, CodePointOf, arrow::int32());
  });
}

Result<NodePtr> Character(const Nodes& args) {
  const auto encode = [](int64_t code) -> Result<std::string> {
    if (code < 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      return Status::Invalid(code, " is not the code of a character");
    }
    return arrow::util::WideStringToUTF8(std::wstring(1, static_cast<wchar_t>(code)));
  };
  return OfArguments<Text, int64_t>(args, encode, arrow::utf8());
}

Result<NodePtr> Hexadecimal(const Nodes& args) {
  const bool wide = PlainType(args[0]->type)->id() == arrow::Type::UINT64;
  ARROW_ASSIGN_OR_RAISE(const NodePtr number, wide ? Plain(args[0]) : WholeArg(args[0]));
  return RowWise<Text, uint64_t>(
      arrow::utf8(), {number}, [digits = std::array<char, 16>()](uint64_t bits) mutable {
        return Text(digits.data(), std::to_chars(digits.begin(), digits.end(), bits, 16).ptr);
      });
}

/// Joins the values after the first, which is the separator, and leaves out nulls.
Result<Datum> JoinRows(const TypePtr& type, const Datums& args, const Rows& rows) {
  std::vector<ValueReader<Text>> readers;
  for (const Datum& arg : args) {
    ARROW_ASSIGN_OR_RAISE(auto reader, ValueReader<Text>::Of(arg, rows));
    readers.push_back(std::move(reader));
  }
  ValueWriter<Text> writer(type, rows);
  ARROW_RETURN_NOT_OK(writer.Start());
  std::string out;
  for (int64_t row = 0; row < rows.length(); ++row) {
    if (!readers.front().IsValid(row)) {
      writer.AppendNull();
      continue;
    }
    out.clear();
    Text separator;
    for (const ValueReader<Text>& reader : std::span(readers).subspan(1)) {
      if (!reader.IsValid(row)) continue;
      out.append(separator).append(reader[row]);
      separator = readers.front()[row];
    }
    ARROW_RETURN_NOT_OK(writer.Append(Text(out)));
  }
  return writer.Finish();
}

Result<NodePtr> Join(const Nodes& args) {
  Nodes texts;
  TypePtr type = arrow::utf8();
  for (const NodePtr& arg : args) {
    ARROW_RETURN_NOT_OK(PrintedArg(arg).Value(&texts.emplace_back()));
    type = CommonType(type, texts.back()->type);
  }
  return Apply(type, texts,
               [type](const Datums& values, Rows& rows) { return JoinRows(type, values, rows); });
}

Result<NodePtr> Concat(const Nodes& args) {
  Nodes all = {Constant(arrow::MakeScalar(""))};
  all.insert(all.end(), args.begin(), args.end());
  return Join(all);
}

/// Unlike `concat`, the operator gives null for null, and keeps bytes as they are.
Result<NodePtr> ConcatOperator(const Nodes& args) {
  if (Is(*PlainType(args[0]->type), kList) || Is(*PlainType(args[1]->type), kList)) {
    return BindCall("array_concat", args);
  }
  Nodes parts;
  for (const NodePtr& arg : args) {
    const NodePtr plain = Plain(arg);
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), Is(plain, kBinary) ? plain : PrintedArg(plain));
  }
  parts.push_back(Constant(arrow::MakeScalar("")));
  ARROW_ASSIGN_OR_RAISE(parts, Unify(parts));
  return ApplyArrow(parts.front()->type, "binary_join_element_wise", parts);
}

constexpr auto kStringFunctions = std::to_array<Function>({
    {"upper", 1, 1, ChangeCase<ToUpperCase>},
    {"lower", 1, 1, ChangeCase<ToLowerCase>},
    {"initcap", 1, 1, ChangeCase<ToTitleCase>},
    {"reverse", 1, 1, Reverse},
    {"length char_length character_length", 1, 1, Length},
    {"octet_length", 1, 1, Size<1>},
    {"bit_length", 1, 1, Size<8>},
    {"trim btrim", 1, 2, Trim<true, true>},
    {"ltrim", 1, 2, Trim<true, false>},
    {"rtrim", 1, 2, Trim<false, true>},
    {"substr substring", 2, 3, Substring},
    {"left", 2, 2, Left},
    {"right", 2, 2, Right},
    {"lpad", 2, 3, Pad<true>},
    {"rpad", 2, 3, Pad<false>},
    {"repeat", 2, 2, Repeat},
    {"replace", 3, 3, Replace},
    {"translate", 3, 3, Translate},
    {"strpos instr position", 2, 2, Position},
    {"starts_with", 2, 2, StartsWith},
    {"ends_with", 2, 2, EndsWith},
    {"contains", 2, 2, Contains},
    {"ascii", 1, 1, CodePoint},
    {"chr", 1, 1, Character},
    {"to_hex", 1, 1, Hexadecimal},
    {"concat", 1, kAnyNumber, Concat},
    {"concat_ws", 2, kAnyNumber, Join},
    {"||", 2, 2, ConcatOperator},
});

}  // namespace

std::span<const Function> StringFunctions() { return kStringFunctions; }

}  // namespace pennon::sql
