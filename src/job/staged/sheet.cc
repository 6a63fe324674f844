#include "job/staged/sheet.h"

namespace pennon::job {

using proto::Message;
using proto::Writer;

Sheet Sheet::Parse(const Message& message) {
  Sheet sheet{table::DataFile::Parse(message.Sub(1)), message.Count(2)};
  for (const Message& section : message.Subs(3)) {
    sheet.sections.push_back({section.Count(1), section.Count(2, sheet.rows + 1)});
  }
  return sheet;
}

std::string Sheet::Serialize() const {
  Writer out;
  out.Text(1, file.Serialize()).Int(2, rows);
  for (const auto& [id, end] : sections) out.Sub(3, Writer().Int(1, id).Int(2, end));
  return out.Finish();
}

Run Run::Parse(const Message& message) {
  return {Sheet::Parse(message.Sub(1)), Sheet::Parse(message.Sub(2)), message.Count(3)};
}

std::string Run::Serialize() const {
  return Writer().Sub(1, values.Serialize()).Sub(2, index.Serialize()).Int(3, key_memory).Finish();
}

Excerpt Excerpt::Parse(const Message& message) {
  return {Sheet::Parse(message.Sub(1)),
          {message.Count(2), message.Count(3)},
          message.Count(4),
          Sheet::Parse(message.Sub(5))};
}

std::string Excerpt::Serialize() const {
  Writer out;
  out.Sub(1, sheet.Serialize()).Int(2, rows.begin).Int(3, rows.end).Int(4, run);
  return out.Text(5, values.Serialize()).Finish();
}

void AddSections(const Sheet& sheet, std::map<int64_t, std::vector<Excerpt>>& by_id,
                 const Sheet& values) {
  int64_t begin = 0;
  for (const auto& [id, end] : sheet.sections) {
    by_id[id].push_back({{sheet.file, sheet.rows}, {std::exchange(begin, end), end}, 0, values});
  }
}

Result<Part> Part::Parse(std::string_view message) {
  proto::Parser parser;
  const Message root = parser.Parse(message);
  Part part{std::string(root.Text(1)), std::string(root.Text(2)), root.Count(3)};
  for (const Message& run : root.Subs(4)) part.runs.push_back(Run::Parse(run));
  ARROW_RETURN_NOT_OK(parser.Check("a part"));
  return part;
}

std::string Part::Serialize() const {
  Writer out;
  out.Text(1, nonce).Text(2, name).Int(3, rows);
  for (const Run& run : runs) out.Sub(4, run.Serialize());
  return out.Finish();
}

}  // namespace pennon::job
