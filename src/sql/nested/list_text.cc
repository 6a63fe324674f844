// Between a string and the list of its parts.
#include <array>
#include <cmath>

#include "codec/search.h"
#include "sql/characters.h"
#include "sql/eval/cast.h"
#include "sql/eval/logic.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/nested/lambdas.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

/// Within a list, Lance writes a float without an exponent or a needless ".0".
template <typename T>
std::string Positional(T value) {
  const std::optional<FloatDigits> number = ShortestDigits(std::abs(value));
  if (!number) return FormatFloat(value);
  std::string text = std::to_string(number->digits);
  if (number->exponent >= 0) {
    text.append(number->exponent, '0');
  } else {
    const int fraction = -number->exponent;
    text.insert(0, std::max(fraction + 1 - static_cast<int>(text.size()), 0), '0');
    text.insert(text.size() - fraction, 1, '.');
  }
  return std::signbit(value) ? "-" + text : text;
}

Result<NodePtr> ItemText(const NodePtr& item) {
  const NodePtr plain = Plain(item);
  if (plain->type->id() == arrow::Type::FLOAT) {
    return RowWise<Text, float>(arrow::utf8(), {plain}, Positional<float>);
  }
  if (plain->type->id() == arrow::Type::DOUBLE) {
    return RowWise<Text, double>(arrow::utf8(), {plain}, Positional<double>);
  }
  return PrintedArg(plain);
}

Result<NodePtr> TextOrNull(const Nodes& args, size_t index) {
  return index < args.size() ? TextArg(args[index]) : NullOf(arrow::utf8());
}

Result<NodePtr> NullAsOneItem(const NodePtr& list) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr one_null, BindCall("make_array", {NullOf(arrow::null())}));
  return Coalesce({list, one_null});
}

/// Null items are left out, unless the third argument gives them a text.
Result<NodePtr> JoinItems(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(NodePtr list, ShallowListArg(args[0]));
  while (ListDepth(list->type) > 1) {
    ARROW_ASSIGN_OR_RAISE(list, BindLambdaCall("array_transform", list, NullAsOneItem));
    ARROW_ASSIGN_OR_RAISE(list, BindCall("flatten", {list}));
  }
  ARROW_ASSIGN_OR_RAISE(const NodePtr separator, TextArg(args[1]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr null_text, TextOrNull(args, 2));
  const NodePtr item = Input(ItemField(list).type());
  ARROW_ASSIGN_OR_RAISE(const NodePtr printed, ItemText(item));
  const auto kernel = [item, printed](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(values[0], rows));
    Rows items(lists.items()->length(), rows.context());
    items.Remember(*item, lists.items());
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, items.Evaluate(*printed));
    const ValueReader<Text> texts(array->data(), /*repeated=*/false);
    ARROW_ASSIGN_OR_RAISE(const auto separators, ValueReader<Text>::Of(values[1], rows));
    ARROW_ASSIGN_OR_RAISE(const auto nulls, ValueReader<Text>::Of(values[2], rows));
    std::string out;
    return ForEachRow<Text>(arrow::utf8(), rows, [&](int64_t row) -> Result<std::optional<Text>> {
      if (!lists.IsValid(row) || !separators.IsValid(row)) return std::nullopt;
      out.clear();
      Text before;
      for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
        if (!texts.IsValid(i) && !nulls.IsValid(row)) continue;
        out.append(before).append(texts.IsValid(i) ? texts[i] : nulls[row]);
        if (out.size() > INT32_MAX) return Status::CapacityError("a string would exceed 2 GiB");
        before = separators[row];
      }
      return std::optional<Text>(out);
    });
  };
  return Apply(arrow::utf8(), {list, separator, null_text}, kernel,
               printed->can_fail ? Fails::kSometimes : Fails::kNever);
}

/// Calls `add` for each part. A null separator gives the characters, and an empty one the whole.
template <typename Add>
Status ForEachPart(Text text, std::optional<Text> separator, const Add& add) {
  if (!separator) {
    while (!text.empty()) ARROW_RETURN_NOT_OK(add(TakeCharacter(text)));
    return Status::OK();
  }
  if (text.empty()) return Status::OK();
  for (size_t at = 0; !separator->empty() && (at = codec::Find(text, *separator)) != Text::npos;) {
    ARROW_RETURN_NOT_OK(add(text.substr(0, at)));
    text.remove_prefix(at + separator->size());
  }
  return add(text);
}

/// A part that equals the third argument becomes null.
Result<Datum> SplitRows(const TypePtr& type, const Datums& args, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto texts, ValueReader<Text>::Of(args[0], rows));
  ARROW_ASSIGN_OR_RAISE(const auto separators, ValueReader<Text>::Of(args[1], rows));
  ARROW_ASSIGN_OR_RAISE(const auto nulls, ValueReader<Text>::Of(args[2], rows));
  arrow::LargeStringBuilder parts(rows.pool());
  const auto split = [&](int64_t row) -> Result<std::optional<int64_t>> {
    if (!texts.IsValid(row)) return std::nullopt;
    const int64_t before = parts.length();
    const auto separator = separators.IsValid(row) ? std::optional(separators[row]) : std::nullopt;
    ARROW_RETURN_NOT_OK(ForEachPart(texts[row], separator, [&](Text part) {
      return nulls.IsValid(row) && part == nulls[row] ? parts.AppendNull() : parts.Append(part);
    }));
    return std::optional(parts.length() - before);
  };
  ARROW_ASSIGN_OR_RAISE(const Datum counted, ForEachRow<int64_t>(arrow::int64(), rows, split));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr items, parts.Finish());
  ARROW_ASSIGN_OR_RAISE(items,
                        arrow::compute::Cast(*items, type->field(0)->type(),
                                             arrow::compute::CastOptions::Safe(), rows.context()));
  const arrow::Int64Array sizes(counted.array());
  return MakeLists(type, items, rows, [&](int64_t row) { return sizes[row]; });
}

Result<NodePtr> SplitText(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr separator, TextArg(args[1]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr null_text, TextOrNull(args, 2));
  const TypePtr type = arrow::list(text->type);
  return Apply(type, {text, separator, null_text},
               [type](const Datums& values, Rows& rows) { return SplitRows(type, values, rows); });
}

constexpr auto kListTextFunctions = std::to_array<Function>({
    {"array_to_string array_join", 2, 3, JoinItems},
    {"string_to_array string_to_list", 2, 3, SplitText},
});

}  // namespace

std::span<const Function> ListTextFunctions() { return kListTextFunctions; }

}  // namespace pennon::sql
