#include "sql/json/path.h"

#include <algorithm>
#include <cctype>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/text.h"

namespace pennon::sql {

using codec::JsonbValue;

/// Its steps return false at the first character that does not belong.
class JsonPath::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(TrimSpace(text)) {}

  std::string_view rest() const { return rest_; }

  bool Steps(std::vector<Step>& steps) {
    // A path that lacks the `$` may start with a bare key.
    if (std::string key; !Take("$") && BareKey(key)) steps.push_back({Step::Kind::kKey, key});
    while (!rest_.empty()) {
      Step& step = steps.emplace_back(Step{Step::Kind::kKey});
      if (Take(".**")) {
        step.kind = Step::Kind::kAllBelow;
      } else if (Take(".*")) {
        step.kind = Step::Kind::kAnyKey;
      } else if (Take(".") || Take(":")) {
        if (!QuotedKey(step.key) && !BareKey(step.key)) return false;
      } else if (!Take("[") || !Subscript(step) || !Take("]")) {
        return false;
      }
    }
    return true;
  }

 private:
  /// Skips spaces, and then takes `word` in either case if it is there.
  bool Take(std::string_view word) {
    rest_ = TrimSpace(rest_);
    if (LowerAscii(rest_.substr(0, word.size())) != word) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool BareKey(std::string& key) {
    const auto* end = std::ranges::find_if_not(
        rest_, [](uint8_t c) { return c >= 0x80 || c == '_' || std::isalnum(c) != 0; });
    key.assign(rest_.begin(), end);
    rest_.remove_prefix(key.size());
    return !key.empty();
  }

  /// A quoted key is a JSON string.
  bool QuotedKey(std::string& key) {
    if (!rest_.starts_with('"')) return false;
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    ByteVector encoded;
    if (!codec::JsonbEncoder().Encode(rest_.substr(0, end + 1), encoded).ok()) return false;
    key = AsText(JsonbValue::Of(encoded).payload);
    rest_.remove_prefix(end + 1);
    return true;
  }

  bool Subscript(Step& step) {
    if (Take("*")) {
      step.kind = Step::Kind::kAnyItem;
      return true;
    }
    if (QuotedKey(step.key)) return true;
    step.kind = Step::Kind::kItems;
    do {
      auto& [first, last] = step.runs.emplace_back();
      if (!Position(first)) return false;
      last = first;
      if (Take("to") && !Position(last)) return false;
    } while (Take(","));
    return true;
  }

  bool Position(Index& index) {
    index = {.from_last = Take("last")};
    const bool negative = Take("-");
    if (!negative && !Take("+") && index.from_last) return true;
    rest_ = TrimSpace(rest_);
    const std::optional<int64_t> number = TakeDigits(rest_, 1, 10);
    index.offset = negative ? -number.value_or(0) : number.value_or(0);
    return number.has_value();
  }

  std::string_view rest_;
};

Result<JsonPath> JsonPath::Parse(std::string_view text) {
  JsonPath path;
  Parser parser(text);
  if (parser.Steps(path.steps_)) return path;
  if (IsOneOf(parser.rest().substr(0, 1), "? < > = ! +")) {
    return Status::NotImplemented("the JSON path ", Quoted(text), " has a filter or an operator, ",
                                  "which is not supported; test the selected value in SQL");
  }
  return Status::Invalid("invalid JSON path ", Quoted(text), " at ",
                         parser.rest().empty() ? "its end" : Quoted(parser.rest()),
                         R"(; expected one like $.key[0]."other key")");
}

void JsonPath::Follow(const Step& step, const JsonbValue& value, size_t most,
                      std::vector<JsonbValue>& out) {
  std::vector<JsonbValue> members;
  switch (step.kind) {
    case Step::Kind::kKey:
      if (const auto found = value.Find(step.key)) out.push_back(*found);
      break;
    case Step::Kind::kAnyKey:
      if (value.is_object()) value.AppendMembers(out);
      break;
    case Step::Kind::kAnyItem:
      // As in Lance, what is not an array stands for its only item.
      value.is_array() ? value.AppendMembers(out) : out.push_back(value);
      break;
    case Step::Kind::kItems:
      if (value.is_array()) value.AppendMembers(members);
      for (const auto& [first, last] : step.runs) {
        const int64_t end = std::ssize(members) - 1;
        const int64_t from = std::max<int64_t>(first.offset + (first.from_last ? end : 0), 0);
        const int64_t to = std::min(last.offset + (last.from_last ? end : 0), end);
        for (int64_t i = from; i <= to && out.size() <= most; ++i) out.push_back(members[i]);
      }
      break;
    case Step::Kind::kAllBelow:
      out.push_back(value);
      value.AppendMembers(members);
      for (const JsonbValue& member : members) Follow(step, member, most, out);
      break;
  }
}

Status JsonPath::Select(const JsonbValue& root, std::vector<JsonbValue>& matches) const {
  // Each value takes four bytes or more, so only a path that repeats values has more matches.
  constexpr size_t kSpare = 1000;
  const size_t most = root.payload.size() + kSpare;
  matches.assign(1, root);
  for (const Step& step : steps_) {
    const size_t earlier = matches.size();
    for (size_t i = 0; i < earlier; ++i) {
      const JsonbValue value = matches[i];
      Follow(step, value, earlier + most, matches);
      if (matches.size() > earlier + most) {
        return Status::Invalid("the JSON path selects the same values too many times");
      }
    }
    matches.erase(matches.begin(), matches.begin() + earlier);
  }
  return Status::OK();
}

}  // namespace pennon::sql
