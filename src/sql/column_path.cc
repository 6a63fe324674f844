#include "sql/column_path.h"

#include <algorithm>

#include <arrow/extension_type.h>
#include <arrow/type.h>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/syntax/lexer.h"

namespace pennon::sql {
namespace {

/// How many names an error lists when none is close.
constexpr size_t kListedNames = 20;

/// The schema's index spares a wide table a search for each name.
Result<std::shared_ptr<arrow::Field>> FindChild(std::string_view name, bool exact,
                                                const arrow::Schema& schema) {
  if (auto field = schema.GetFieldByName(name)) return field;
  return FindField(name, exact, schema.fields());
}

Result<std::shared_ptr<arrow::Field>> FindChild(std::string_view name, bool exact,
                                                const arrow::DataType& parent) {
  return FindField(name, exact, parent);
}

/// Resolves the name at the start of `rest`, and leaves the dot after it or nothing.
template <typename Parent>
Result<std::shared_ptr<arrow::Field>> TakeField(std::string_view& rest, const Parent& parent) {
  if (!rest.starts_with('`')) {
    const std::string_view name = rest.substr(0, rest.find('.'));
    rest.remove_prefix(name.size());
    return FindChild(name, /*exact=*/false, parent);
  }
  const std::string_view whole = rest;
  const std::optional<std::string> name = TakeQuoted(rest);
  if (!name || !(rest.empty() || rest.starts_with('.'))) {
    return Status::Invalid("misplaced backtick in the column name ", Quoted(whole));
  }
  return FindChild(*name, /*exact=*/true, parent);
}

}  // namespace

Result<ColumnPath> ResolveColumn(std::string_view name, const arrow::Schema& schema) {
  if (schema.GetFieldByName(name)) return ColumnPath{std::string(name)};
  std::string_view rest = name;
  ARROW_ASSIGN_OR_RAISE(auto field, TakeField(rest, schema));
  ColumnPath path{field->name()};
  while (!rest.empty()) {
    rest.remove_prefix(1);
    ARROW_ASSIGN_OR_RAISE(field, In(TakeField(rest, *field->type()), "in ", Quoted(name)));
    path.push_back(field->name());
  }
  return path;
}

Result<std::shared_ptr<arrow::Field>> FindField(std::string_view name, bool exact,
                                                const arrow::FieldVector& fields) {
  arrow::FieldVector matches;
  std::ranges::copy_if(fields, std::back_inserter(matches),
                       [&](const auto& field) { return field->name() == name; });
  if (matches.empty() && !exact) {
    const std::string lower = LowerAscii(name);
    std::ranges::copy_if(fields, std::back_inserter(matches),
                         [&](const auto& field) { return LowerAscii(field->name()) == lower; });
  }
  if (matches.empty()) return UnknownColumn(name, fields);
  if (matches.size() > 1) {
    return Status::Invalid("column ", Quoted(name), " could be ", Quoted(matches[0]->name()),
                           " or ", Quoted(matches[1]->name()));
  }
  return matches.front();
}

Result<std::shared_ptr<arrow::Field>> FindField(std::string_view name, bool exact,
                                                const arrow::DataType& parent) {
  if (parent.id() == arrow::Type::EXTENSION) {
    return FindField(name, exact, *static_cast<const arrow::ExtensionType&>(parent).storage_type());
  }
  if (parent.id() != arrow::Type::STRUCT) {
    return Status::Invalid("cannot take the field ", Quoted(name), " of ", parent,
                           ", which is not a struct");
  }
  const auto& children = static_cast<const arrow::StructType&>(parent);
  if (auto field = children.GetFieldByName(std::string(name))) return field;
  return FindField(name, exact, parent.fields());
}

Status UnknownColumn(std::string_view name, const arrow::FieldVector& candidates) {
  std::vector<std::string_view> names;
  for (const auto& field : candidates) names.emplace_back(field->name());
  if (const auto nearest = NearestName(name, names)) {
    return Status::Invalid("unknown column ", Quoted(name), "; did you mean '", *nearest, "'?");
  }
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kListedNames); ++i) {
    list += (i == 0 ? "; the columns are " : ", ") + Quoted(names[i]);
  }
  if (names.size() > kListedNames) list += ", ...";
  return Status::Invalid("unknown column ", Quoted(name), list);
}

}  // namespace pennon::sql
