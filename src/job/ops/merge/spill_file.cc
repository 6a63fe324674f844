#include "job/ops/merge/spill_file.h"

namespace pennon::job {
namespace {

enum SpillField : uint8_t { kSpillFile = 1, kSpillRows = 2, kSpillSections = 3 };
enum SectionField : uint8_t { kSectionId = 1, kSectionEnd = 2 };
enum RunField : uint8_t { kRunValues = 1, kRunIndex = 2, kRunKeyMemory = 3 };

enum SpillRangeField : uint8_t {
  kRangeSpill = 1,
  kRangeBegin = 2,
  kRangeEnd = 3,
  kRangeRun = 4,
  kRangeValues = 5,
};

enum PartField : uint8_t {
  kPartNonce = 1,
  kPartName = 2,
  kPartRows = 3,
  kPartRuns = 4,
  kPartHash = 5,
};

}  // namespace

SpillFile SpillFile::Parse(const proto::Message& message) {
  SpillFile spill{table::DataFile::Parse(message.Sub(kSpillFile)), message.Count(kSpillRows)};
  for (const proto::Message& section : message.Subs(kSpillSections)) {
    spill.sections.push_back(
        {section.Count(kSectionId), section.Count(kSectionEnd, spill.rows + 1)});
  }
  return spill;
}

std::string SpillFile::Serialize() const {
  proto::Writer out;
  out.Text(kSpillFile, file.Serialize()).Int(kSpillRows, rows);
  for (const auto& [id, end] : sections) {
    out.Sub(kSpillSections, proto::Writer().Int(kSectionId, id).Int(kSectionEnd, end));
  }
  return out.Finish();
}

Run Run::Parse(const proto::Message& message) {
  return {SpillFile::Parse(message.Sub(kRunValues)), SpillFile::Parse(message.Sub(kRunIndex)),
          message.Count(kRunKeyMemory)};
}

std::string Run::Serialize() const {
  proto::Writer out;
  out.Sub(kRunValues, values.Serialize()).Sub(kRunIndex, index.Serialize());
  return out.Int(kRunKeyMemory, key_memory).Finish();
}

SpillRange SpillRange::Parse(const proto::Message& message) {
  return {SpillFile::Parse(message.Sub(kRangeSpill)),
          {message.Count(kRangeBegin), message.Count(kRangeEnd)},
          message.Count(kRangeRun),
          SpillFile::Parse(message.Sub(kRangeValues))};
}

std::string SpillRange::Serialize() const {
  proto::Writer out;
  out.Sub(kRangeSpill, spill.Serialize()).Int(kRangeBegin, rows.begin).Int(kRangeEnd, rows.end);
  return out.Int(kRangeRun, run).Text(kRangeValues, values.Serialize()).Finish();
}

void AddSections(const SpillFile& spill, std::map<int64_t, std::vector<SpillRange>>& by_id,
                 const SpillFile& values) {
  int64_t begin = 0;
  for (const auto& [id, end] : spill.sections) {
    by_id[id].push_back({{spill.file, spill.rows}, {std::exchange(begin, end), end}, 0, values});
  }
}

Result<Part> Part::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Part part{.nonce = std::string(root.Text(kPartNonce)),
            .name = std::string(root.Text(kPartName)),
            .rows = root.Count(kPartRows),
            .hash = root.Int(kPartHash)};
  for (const proto::Message& run : root.Subs(kPartRuns)) part.runs.push_back(Run::Parse(run));
  ARROW_RETURN_NOT_OK(parser.Check("a part"));
  return part;
}

std::string Part::Serialize() const {
  proto::Writer out;
  out.Text(kPartNonce, nonce).Text(kPartName, name).Int(kPartRows, rows).Int(kPartHash, hash);
  for (const Run& run : runs) out.Sub(kPartRuns, run.Serialize());
  return out.Finish();
}

}  // namespace pennon::job
