// An input is a Lance file. It is opened, described, scanned, read by range and by take, filtered,
// and used as the base of a backfill, whose output is read in turn.
#include "file/reorder.h"
#include "file_seeds.h"
#include "mutate_message.h"
#include "support/files.h"
#include "support/memory_store.h"
#include "validate.h"

namespace pennon::fuzz {
namespace {

using test::OpenFile;

/// A few bytes can hold billions of nulls, and reading them all is not a fault.
constexpr int64_t kMostRows = 4096;
constexpr int64_t kBatchBytes = 1 << 20;
constexpr int kMostBatches = 3;

Status Describe(const OpenFile& open) {
  const file::Footer& footer = open.reader->footer();
  for (int64_t i = 0; i < std::min<int64_t>(footer.global_buffers, 8); ++i) {
    ARROW_RETURN_NOT_OK(open.reader->ReadGlobalBuffer(i));
  }
  file::ColumnMap columns;
  for (int32_t i = 0; i < footer.columns; ++i) columns[i] = {open.reader, i};
  ARROW_RETURN_NOT_OK(file::LoadColumns(columns));
  for (const auto& [index, source] : columns) {
    for (const file::Page& page : source.column->pages) {
      ARROW_RETURN_NOT_OK(source.Blame(file::FormatOf(footer.version).describe(page).status()));
    }
  }
  return Status::OK();
}

/// Reads the first few batches of `rows`.
Result<arrow::RecordBatchVector> Read(const OpenFile& open, const file::BatchReader& reader,
                                      const RowSet& rows) {
  const auto schema = open.descriptor.schema.ToArrow();
  arrow::RecordBatchVector batches;
  for (int64_t done = 0; done < rows.size() && batches.size() < kMostBatches;) {
    ARROW_ASSIGN_OR_RAISE(file::SomeRows read,
                          reader.Read(rows.Slice(done, kMostRows), kBatchBytes));
    Require(read.count > 0, "a read gave no rows");
    for (int i = 0; i < schema->num_fields(); ++i) {
      Require(Validate(*read.arrays[i], *schema->field(i), read.count));
    }
    done += read.count;
    batches.push_back(arrow::RecordBatch::Make(schema, read.count, std::move(read.arrays)));
    if (read.count == 1 && reader.row_bytes() > kBatchBytes) break;
  }
  return batches;
}

Status Scan(const OpenFile& open) {
  ARROW_ASSIGN_OR_RAISE(const file::BatchReader reader, open.ReaderOf(open.fields()));
  return Read(open, reader, RowSet({0, open.rows()})).status();
}

Status ReadParts(const OpenFile& open, bool take) {
  ARROW_ASSIGN_OR_RAISE(const file::BatchReader reader, open.ReaderOf(open.fields()));
  const int64_t rows = open.rows();
  if (rows == 0) return Status::OK();
  if (!take) return Read(open, reader, RowSet({rows / 3, rows - rows / 4})).status();
  const std::vector<int64_t> wanted = {rows - 1, 0, rows / 2, 0};
  const RowSet distinct = RowSet::Of(wanted);
  ARROW_ASSIGN_OR_RAISE(const auto batches, Read(open, reader, distinct));
  if (batches[0]->num_rows() < distinct.size()) return Status::OK();
  const auto table = Must(file::Reorder(batches[0]->schema(), batches, wanted));
  Require(table->num_rows() == std::ssize(wanted), "a take lost rows");
  return table->Validate();
}

/// Any flag that a value's own bytes decide.
Result<ByteVector> Parities(const std::shared_ptr<arrow::ArrayData>& data) {
  const auto values = arrow::MakeArray(data);
  ByteVector flags(values->length());
  for (int64_t i = 0; i < flags.size(); ++i) {
    flags[i] = values->IsNull(i) ? 1 : Must(values->GetScalar(i))->hash() % 2;
  }
  return flags;
}

/// Testing the values as they are stored must agree with testing them once decoded.
Status TestStored(const OpenFile& open, const file::Field& field) {
  constexpr int64_t kTestedRows = 600;
  const RowSet rows({open.rows() / 8, std::min(open.rows(), open.rows() / 8 + kTestedRows)});
  const arrow::Type::type type = field.type->id();
  if (rows.empty() || !(arrow::is_primitive(type) || arrow::is_base_binary_like(type))) {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const file::BatchReader reader, open.ReaderOf({&field, 1}));
  ARROW_ASSIGN_OR_RAISE(const ByteVector flags, reader.Test(rows, kBatchBytes, Parities));
  ARROW_ASSIGN_OR_RAISE(const file::SomeRows read, reader.Read(rows, kBatchBytes));
  const ByteVector expected = Must(Parities(read.arrays[0]->data()));
  const int64_t both = std::min(flags.size(), expected.size());
  Require(both > 0 && std::equal(flags.begin(), flags.begin() + both, expected.begin()),
          "a stored value tests otherwise than a decoded one");
  return Status::OK();
}

/// As in a table whose struct has gained a field, or that has gained a column.
Status ScanWithoutFirstColumn(const OpenFile& open) {
  ARROW_ASSIGN_OR_RAISE(file::ColumnMap columns, open.Load(open.fields()));
  std::erase_if(columns, [](const auto& column) { return column.second.index == 0; });
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        file::BatchReader::Make(open.fields(), columns, open.rows()));
  return Read(open, reader, RowSet({0, std::min<int64_t>(open.rows(), 16)})).status();
}

/// Deletes one row, and gives the next the first row's values if those can be read.
Status Splice(const OpenFile& open, const io::Location& to) {
  const int64_t middle = open.rows() / 2;
  file::Base base{.rows = open.rows(),
                  .deleted = RowSet({std::max<int64_t>(middle - 1, 0), middle})};
  ARROW_ASSIGN_OR_RAISE(base.columns, open.Load(open.fields()));
  ARROW_ASSIGN_OR_RAISE(const file::BatchReader reader, open.ReaderOf(open.fields()));
  const file::WriterOptions options{.version = open.reader->version(), .page_bytes = 32 << 10};
  if (open.rows() > kMostRows || reader.row_bytes() > kBatchBytes / (open.rows() + 1) ||
      !file::CheckStorable(open.fields(), options.version).ok()) {
    return Status::NotImplemented("not a file to splice");
  }
  ARROW_ASSIGN_OR_RAISE(const auto writer, file::FileWriter::Create(to, open.descriptor.schema,
                                                                    options, std::move(base)));
  if (const auto first = Read(open, reader, RowSet({0, std::min<int64_t>(open.rows(), 1)}));
      first.ok() && !first->empty()) {
    // What a caller's own values may be refused for is not the base's fault.
    const auto values = file::Conform(*first->front(), writer->inputs());
    if (values.ok() && test::WriteFile(to / "trial", *first->front(), options).ok()) {
      ARROW_RETURN_NOT_OK(writer->Write(RowSet({middle, middle + 1}), *values));
    }
  }
  return writer->Finish(open.rows()).status();
}

bool RunFile(Bytes input) {
  const auto store = test::MemoryStore::Make({.max_gap = 64, .max_request = 1 << 20});
  const io::Location place = store->At("input.lance");
  store->Put(place.path, std::string(AsText(input)));
  const Result<OpenFile> open = OpenFile::Open(place);
  if (!Accepted(open.status(), place.name())) return false;
  bool accepted = true;
  for (const Status& status :
       {Describe(*open), Scan(*open), ReadParts(*open, false), ReadParts(*open, true)}) {
    accepted = Accepted(status, place.name()) && accepted;
  }
  if (!open->fields().empty()) Accepted(TestStored(*open, open->fields()[0]), place.name());
  Accepted(ScanWithoutFirstColumn(*open));

  // Pages are copied unseen, so damage may show only when the new file is read.
  const io::Location spliced = store->At("spliced.lance");
  if (!Accepted(Splice(*open, spliced), place.name())) return accepted;
  const Status reread = Scan(Must(OpenFile::Open(spliced)));
  return Accepted(reread, spliced.name()) && accepted;
}

/// Changes the schema or one column's metadata, and lays out the end of the file again.
bool MutateMetadata(std::string& input, Mutator& mutator) {
  Result<file::Footer> footer = file::Footer::Parse(AsBytes(input), std::ssize(input));
  if (!footer.ok()) return false;
  // The columns, and then the schema.
  std::vector<std::string> pieces;
  int64_t data_end = std::ssize(input);
  for (int64_t i = 0; i <= footer->columns; ++i) {
    const int64_t entry = i < footer->columns ? footer->column_table + i * file::kTableEntryBytes
                                              : footer->global_table;
    const auto bytes = file::ParseTableEntry(AsBytes(input).subspan(entry), std::ssize(input));
    if (!bytes.ok()) return false;
    pieces.push_back(input.substr(bytes->begin, bytes->size()));
    data_end = std::min(data_end, bytes->begin);
  }
  input.resize(data_end);
  if (const size_t choice = mutator.Below(8); choice < 3 && data_end > 0) {
    // Page buffers keep their places.
    const size_t first = mutator.Below(data_end) & (choice == 0 ? ~size_t{63} : ~size_t{0});
    std::string bytes = input.substr(first, 16);
    const size_t size = bytes.size();
    mutator.scramble(bytes);
    bytes.resize(size);
    input.replace(first, size, bytes);
  } else {
    MutateMessage(choice == 3 ? pieces.back() : pieces[mutator.Below(pieces.size())], mutator);
  }
  std::string tables;
  for (const std::string& piece : pieces) {
    file::AppendTableEntry({std::ssize(input), std::ssize(input) + std::ssize(piece)}, tables);
    input += piece;
  }
  footer->column_metadata = data_end;
  footer->column_table = std::ssize(input);
  footer->global_table = footer->column_table + footer->columns * file::kTableEntryBytes;
  footer->global_buffers = 1;
  input += tables + footer->Serialize();
  return true;
}

const Registration kRegistration({"file", RunFile, FileSeeds, MutateMetadata});

}  // namespace
}  // namespace pennon::fuzz
