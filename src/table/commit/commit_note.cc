#include "table/commit/commit_note.h"

#include "base/json.h"

namespace pennon::table {
namespace {

constexpr const char* kNoteKey = "pennon.commit";
constexpr const char* kMessageKey = "__lance_commit_message";

}  // namespace

CommitNote CommitNote::Parse(const file::Metadata& properties) {
  CommitNote note;
  if (properties.contains(kMessageKey)) note.message = properties.at(kMessageKey);
  if (!properties.contains(kNoteKey)) return note;
  JsonMembers members = ParseJsonObject(properties.at(kNoteKey),
                                        {.integers = {"restored_version"},
                                         .strings = {"operation", "transform", "transform_version"},
                                         .string_lists = {"columns"}})
                            .ValueOr(JsonMembers());
  return {members.strings["operation"],
          members.string_lists["columns"],
          members.strings["transform"],
          members.strings["transform_version"],
          note.message,
          members.integers["restored_version"]};
}

file::Metadata CommitNote::ToProperties() const {
  JsonMembers members{.strings = {{"operation", operation},
                                  {"transform", transform},
                                  {"transform_version", transform_version}},
                      .string_lists = {{"columns", columns}}};
  if (restored_version > 0) members.integers["restored_version"] = restored_version;
  file::Metadata properties{{kNoteKey, members.Serialize()}};
  if (!message.empty()) properties[kMessageKey] = message;
  return properties;
}

std::string SpellSql(std::span<const std::string> columns, std::span<const std::string> sql) {
  if (sql.size() == 1) return sql[0];
  std::string text;
  for (size_t i = 0; i < sql.size(); ++i) text += (i > 0 ? ", " : "") + columns[i] + " = " + sql[i];
  return text;
}

}  // namespace pennon::table
