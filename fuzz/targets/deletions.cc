// An input is a deletion file, and is read as both forms.
#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>

#include "base/roaring.h"
#include "table/format/deletion_file.h"
#include "target.h"

namespace pennon::fuzz {
namespace {

constexpr int64_t kPhysicalRows = 1 << 20;

bool RunDeletions(Bytes input) {
  if (const Result<RowSet> members = ParseRoaring(input); Accepted(members.status())) {
    Require(Must(ParseRoaring(AsBytes(SerializeRoaring(*members)))) == *members,
            "a bitmap changes when it is written again");
  }
  bool accepted = false;
  for (const bool bitmap : {false, true}) {
    const auto rows = table::ParseDeletions(bitmap, std::string(AsText(input)), kPhysicalRows);
    if (!Accepted(rows.status())) continue;
    int64_t end = -1;
    for (const Range range : rows->ranges()) {
      Require(end < range.begin && range.end <= kPhysicalRows, "deleted rows are out of place");
      end = range.end;
    }
    accepted = true;
  }
  return accepted;
}

/// Pennon does not write this form; Lance does, with zstd.
std::string ArrowFile(const RowSet& rows, arrow::Compression::type compression) {
  arrow::UInt32Builder numbers;
  rows.ForEach([&](int64_t row) { Require(numbers.Append(row)); });
  const auto schema = arrow::schema({arrow::field("row_id", arrow::uint32(), false)});
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.codec = Must(arrow::util::Codec::Create(compression));
  const auto out = Must(arrow::io::BufferOutputStream::Create());
  const auto writer = Must(arrow::ipc::MakeFileWriter(out, schema, options));
  Require(writer->WriteRecordBatch(
      *arrow::RecordBatch::Make(schema, rows.size(), {Must(numbers.Finish())})));
  Require(writer->Close());
  return Must(out->Finish())->ToString();
}

std::vector<std::string> Seeds() {
  const RowSet few = RowSet::Of({1, 2, 40, 70'000, 140'000, 210'000, 280'000});
  RowSet alternate;
  for (int64_t row = 0; row < 10'000; row += 2) alternate.Add(row);
  std::vector<std::string> seeds;
  for (const RowSet& rows :
       {RowSet(), few, alternate, RowSet({5, 99}), few.Union(RowSet({9, 70}))}) {
    seeds.push_back(SerializeRoaring(rows));
  }
  for (const auto compression : {arrow::Compression::UNCOMPRESSED, arrow::Compression::ZSTD,
                                 arrow::Compression::LZ4_FRAME}) {
    for (const RowSet& rows : {RowSet(), few}) seeds.push_back(ArrowFile(rows, compression));
  }
  return seeds;
}

const Registration kRegistration({"deletions", RunDeletions, Seeds});

}  // namespace
}  // namespace pennon::fuzz
