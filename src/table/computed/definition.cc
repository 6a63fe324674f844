#include "table/computed/definition.h"

#include <charconv>
#include <ranges>
#include <set>

#include <arrow/util/string.h>

#include "base/json.h"
#include "file/row_hashes.h"
#include "sql/characters.h"
#include "sql/mentions.h"

namespace pennon::table {
namespace {

constexpr int64_t kDefinitionFormat = 1;

using DefinitionText = std::pair<const char*, std::string Definition::*>;
using DefinitionList = std::pair<const char*, std::vector<std::string> Definition::*>;

constexpr auto kDefinitionTexts = std::to_array<DefinitionText>({
    {"version", &Definition::version},
    {"arguments", &Definition::arguments},
    {"filter", &Definition::filter},
    {"transform", &Definition::transform},
    {"doubt", &Definition::doubt},
    {"stamp", &Definition::stamp},
});
constexpr auto kDefinitionLists = std::to_array<DefinitionList>({
    {"columns", &Definition::columns},
    {"sql", &Definition::sql},
    {"read_columns", &Definition::read_columns},
    {"checked_columns", &Definition::checked_columns},
});

/// As SQL finds a column: by its exact name, or else by one that differs only in case.
std::string Meant(const sql::Mention& mention, std::span<const std::string> known) {
  if (mention.exact || std::ranges::count(known, mention.name) > 0) return mention.name;
  const auto found = std::ranges::find(known, sql::LowerAscii(mention.name), sql::LowerAscii);
  return found == known.end() ? mention.name : *found;
}

/// Calls `visit(text, mention, is_whole_name)` for each input, from the end of each text.
template <typename Self, typename Visit>
Status ForEachMention(Self& definition, std::span<const std::string> known, const Visit& visit) {
  const auto in_expression = [&](auto& text) {
    ARROW_ASSIGN_OR_RAISE(const auto mentions, sql::MentionsIn(text));
    for (const sql::Mention& mention : std::views::reverse(mentions)) visit(text, mention, false);
    return Status::OK();
  };
  for (auto& expression : definition.sql) ARROW_RETURN_NOT_OK(in_expression(expression));
  for (auto* paths : {&definition.read_columns, &definition.checked_columns}) {
    for (auto& path : *paths) {
      const sql::Mention top = std::ranges::count(known, path) > 0
                                   ? sql::Mention{path, true, 0, path.size()}
                                   : sql::TopOfPath(path);
      visit(path, top, top.length == path.size());
    }
  }
  return definition.filter.empty() ? Status::OK() : In(in_expression(definition.filter), "filter");
}

bool ParseRuleId(const std::string& digits, uint64_t& id) {
  return std::from_chars(digits.data(), digits.data() + digits.size(), id, 16).ec == std::errc();
}

/// Gives false if the lists do not fit together.
bool ParseProven(JsonMembers& members, std::vector<Definition::Proven>& proven) {
  const auto& ids = members.string_lists["proven_ids"];
  const auto& code = members.string_lists["proven_code"];
  const auto& counts = members.integer_lists["proven_counts"];
  std::span columns(members.string_lists["proven_columns"]);
  if (code.size() != ids.size() || counts.size() != ids.size()) return false;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (counts[i] < 0 || counts[i] > std::ssize(columns)) return false;
    proven.push_back({0, code[i], {columns.begin(), columns.begin() + counts[i]}});
    columns = columns.subspan(counts[i]);
    if (!ParseRuleId(ids[i], proven.back().id)) return false;
  }
  return true;
}

}  // namespace

Result<Definition> Definition::Parse(std::string json) {
  ARROW_ASSIGN_OR_RAISE(JsonMembers head, ParseJsonObject(json, {.integers = {"format"}}));
  if (head.integers["format"] > kDefinitionFormat) {
    return Status::NotImplemented("it is in format ", head.integers["format"],
                                  ", which needs a later release of Pennon");
  }
  JsonNames names{.strings = {"id", "on_edit"},
                  .integer_lists = {"field_ids", "proven_counts"},
                  .string_lists = {"field_names", "field_types", "proven_ids", "proven_code",
                                   "proven_columns"}};
  for (const auto& [name, member] : kDefinitionTexts) names.strings.emplace_back(name);
  for (const auto& [name, member] : kDefinitionLists) names.string_lists.emplace_back(name);
  ARROW_ASSIGN_OR_RAISE(JsonMembers members, ParseJsonObject(std::move(json), names));

  Definition definition{.keeps_edits = members.strings["on_edit"] == "keep"};
  for (const auto& [name, member] : kDefinitionTexts) definition.*member = members.strings[name];
  for (const auto& [name, member] : kDefinitionLists) {
    definition.*member = members.string_lists[name];
  }
  const auto& fields = members.string_lists["field_names"];
  const auto& ids = members.integer_lists["field_ids"];
  const auto& types = members.string_lists["field_types"];
  if (!ParseRuleId(members.strings["id"], definition.id) ||
      !ParseProven(members, definition.proven) || definition.columns.empty() ||
      definition.is_sql() != definition.stamp.empty() ||
      (definition.is_sql() && definition.sql.size() != definition.columns.size()) ||
      ids.size() != fields.size() || types.size() != fields.size()) {
    return Corrupt("it is not whole");
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    definition.recorded_columns.push_back({fields[i], ids[i], types[i]});
  }
  return definition;
}

std::string Definition::Serialize() const {
  JsonMembers members{
      .integers = {{"format", kDefinitionFormat}},
      .strings = {{"id", file::SpellHash(id)}, {"on_edit", keeps_edits ? "keep" : "recompute"}}};
  for (const auto& [key, member] : kDefinitionTexts) members.strings[key] = this->*member;
  for (const auto& [key, member] : kDefinitionLists) members.string_lists[key] = this->*member;
  for (const Column& column : recorded_columns) {
    members.string_lists["field_names"].push_back(column.name);
    members.integer_lists["field_ids"].push_back(column.id);
    members.string_lists["field_types"].push_back(column.type);
  }
  for (const Proven& rule : proven) {
    members.string_lists["proven_ids"].push_back(file::SpellHash(rule.id));
    members.string_lists["proven_code"].push_back(rule.code);
    members.integer_lists["proven_counts"].push_back(std::ssize(rule.checked_columns));
    std::ranges::copy(rule.checked_columns,
                      std::back_inserter(members.string_lists["proven_columns"]));
  }
  return members.Serialize();
}

bool Definition::Writes(std::string_view column) const {
  return std::ranges::count(columns, column) > 0;
}

bool Definition::HasSameRule(const Definition& other) const {
  return columns == other.columns && HashOfRule() == other.HashOfRule();
}

uint64_t Definition::HashOfRule() const {
  std::vector<uint64_t> parts;
  for (const auto* list : {&sql, &read_columns, &checked_columns}) {
    std::vector<uint64_t> items;
    for (const std::string& item : *list) items.push_back(file::HashOf(item));
    parts.push_back(file::HashOf(items));
  }
  for (const auto* text : {&version, &arguments, &filter}) parts.push_back(file::HashOf(*text));
  return file::HashOf(parts);
}

const Definition::Proven* Definition::proof() const {
  const auto found = std::ranges::find(proven, id, &Proven::id);
  return found == proven.end() ? nullptr : &*found;
}

bool Definition::CodeHasChanged() const {
  const auto scheme = [](std::string_view hash) { return hash.substr(0, hash.find(':')); };
  const Proven* then = proof();
  return then != nullptr && !then->code.empty() && !code.empty() && then->code != code &&
         scheme(then->code) == scheme(code);
}

Result<std::vector<std::string>> Definition::Inputs(std::span<const std::string> known) const {
  std::set<std::string> inputs;
  ARROW_RETURN_NOT_OK(ForEachMention(*this, known, [&](auto&, const sql::Mention& mention, bool) {
    inputs.insert(Meant(mention, known));
  }));
  return std::vector(inputs.begin(), inputs.end());
}

Status Definition::Rename(const file::Metadata& new_names, std::span<const std::string> known) {
  const auto follow = [&](std::string& column) {
    if (const auto to = new_names.find(column); to != new_names.end()) column = to->second;
  };
  std::ranges::for_each(columns, follow);
  follow(stamp);
  for (Column& column : recorded_columns) follow(column.name);
  for (Proven& rule : proven) {
    Definition earlier{.checked_columns = std::move(rule.checked_columns)};
    ARROW_RETURN_NOT_OK(earlier.Rename(new_names, known));
    rule.checked_columns = std::move(earlier.checked_columns);
  }
  return ForEachMention(*this, known, [&](std::string& text, const sql::Mention& at, bool whole) {
    const auto to = new_names.find(Meant(at, known));
    if (to == new_names.end()) return;
    text.replace(at.offset, at.length,
                 whole ? to->second : sql::SpellName(to->second, at.in_lambda));
  });
}

std::string DoubtAfter(const Definition& recorded, const Definition& given) {
  if (recorded.columns != given.columns) {
    return "it was declared as [" + arrow::internal::JoinStrings(recorded.columns, ", ") + "]";
  }
  if (recorded.is_sql() == given.is_sql()) return recorded.doubt;
  return recorded.is_sql() ? "it was declared as SQL" : "it was declared as a function";
}

std::vector<std::string> NamesOf(const file::Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.fields.size());
  for (const file::Field& field : schema.fields) names.push_back(field.name);
  return names;
}

}  // namespace pennon::table
