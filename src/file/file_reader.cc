#include "file/file_reader.h"

#include "file/blob/form.h"
#include "io/read_plan.h"

namespace pennon::file {
namespace {

constexpr int64_t kNone = -1;

}  // namespace

Status ColumnSource::Blame(const Status& status) const {
  if (status.ok() || KindOf(status) == ErrorKind::kStorage) return status;
  return In(status, file->bytes().name(), ", column ", index);
}

Status LoadColumns(ColumnMap& columns) {
  std::unordered_map<const FileReader*, std::vector<ColumnSource*>> missing;
  for (auto& [id, source] : columns) {
    if (source.column) continue;
    if (source.index < 0 || source.index >= source.file->footer().columns) {
      return source.Blame(Corrupt("the file has only ", source.file->footer().columns, " columns"));
    }
    source.column = source.file->cache().Find<Column>(source.file->Key(source.index, kNone));
    if (!source.column) missing[source.file.get()].push_back(&source);
  }
  for (const auto& [file, sources] : missing) ARROW_RETURN_NOT_OK(file->Load(sources));
  return Status::OK();
}

Result<std::shared_ptr<const FileReader>> FileReader::Open(const io::Location& location,
                                                           std::optional<int64_t> size,
                                                           std::shared_ptr<Cache> cache) {
  auto reader = std::shared_ptr<FileReader>(new FileReader);
  ARROW_ASSIGN_OR_RAISE(reader->file_, location.store->Open(location.path, size));
  reader->location_ = location;
  reader->cache_ = std::move(cache);
  io::ReadableFile& file = *reader->file_;
  std::string key = reader->Key(kNone, file.size());
  reader->tail_ = reader->cache_->Find<Tail>(key);
  if (reader->tail_) return reader;

  auto tail = std::make_shared<Tail>();
  tail->bytes.resize(std::min<int64_t>(file.size(), file.traits().remote ? 64 << 10 : 4 << 10));
  io::ReadPlan plan;
  plan.Add(file, file.size() - std::ssize(tail->bytes), AsMutableBytes(tail->bytes));
  ARROW_RETURN_NOT_OK(plan.Run());
  ARROW_ASSIGN_OR_RAISE(tail->footer,
                        In(Footer::Parse(AsBytes(tail->bytes), file.size()), file.name()));
  reader->cache_->Insert(std::move(key), tail, std::ssize(tail->bytes));
  reader->tail_ = std::move(tail);
  return reader;
}

std::string FileReader::Key(int64_t column, int64_t page) const {
  std::string key;
  key.reserve(file_->name().size() + 64);
  AppendInteger(key, column);
  AppendInteger(key, page);
  return key.append(file_->name()).append(1, '\0');
}

Result<std::vector<std::string>> FileReader::Read(std::span<const Range> ranges) const {
  const int64_t tail_start = file_->size() - std::ssize(tail_->bytes);
  std::vector<std::string> parts(ranges.size());
  io::ReadPlan plan;
  int64_t total = 0;
  for (size_t i = 0; i < ranges.size(); ++i) {
    total += ranges[i].size();
    if (total > file_->size()) return Corrupt(file_->name(), ": pieces of its metadata overlap");
    if (ranges[i].begin >= tail_start) {
      parts[i] = tail_->bytes.substr(ranges[i].begin - tail_start, ranges[i].size());
    } else {
      parts[i].resize(ranges[i].size());
      plan.Add(*file_, ranges[i].begin, AsMutableBytes(parts[i]));
    }
  }
  ARROW_RETURN_NOT_OK(plan.Run());
  return parts;
}

Result<std::vector<Range>> FileReader::ReadTable(int64_t table,
                                                 std::span<const int64_t> indices) const {
  std::vector<Range> ranges;
  for (const int64_t index : indices) {
    ranges.push_back({table + index * kTableEntryBytes, table + (index + 1) * kTableEntryBytes});
  }
  ARROW_ASSIGN_OR_RAISE(const auto entries, Read(ranges));
  for (size_t i = 0; i < entries.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(ranges[i],
                          In(ParseTableEntry(AsBytes(entries[i]), file_->size()), file_->name()));
  }
  return ranges;
}

Status FileReader::Load(std::span<ColumnSource* const> columns) const {
  std::vector<int64_t> indices;
  for (const ColumnSource* source : columns) indices.push_back(source->index);
  ARROW_ASSIGN_OR_RAISE(const auto ranges, ReadTable(footer().column_table, indices));
  ARROW_ASSIGN_OR_RAISE(const auto messages, Read(ranges));
  int64_t stored_bytes = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    auto column = Column::Parse(messages[i], version(), file_->size());
    ARROW_RETURN_NOT_OK(columns[i]->Blame(column.status()));
    // Shared bytes would be read and decoded once for each page that names them.
    stored_bytes += column->stored_bytes();
    if (stored_bytes > file_->size()) return columns[i]->Blame(Corrupt("its pages overlap"));
    const int64_t bytes = ranges[i].size() + std::ssize(column->pages) * int64_t{sizeof(Page)};
    columns[i]->column = std::make_shared<Column>(*std::move(column));
    cache_->Insert(Key(indices[i], kNone), columns[i]->column, bytes);
  }
  return Status::OK();
}

Result<Range> FileReader::LocateGlobalBuffer(int64_t index) const {
  if (index < 0 || index >= footer().global_buffers) {
    return Status::Invalid(file_->name(), " has ", footer().global_buffers,
                           " global buffers, and none numbered ", index);
  }
  ARROW_ASSIGN_OR_RAISE(const auto ranges, ReadTable(footer().global_table, {&index, 1}));
  return ranges[0];
}

Result<std::string> FileReader::ReadGlobalBuffer(int64_t index) const {
  ARROW_ASSIGN_OR_RAISE(const Range range, LocateGlobalBuffer(index));
  ARROW_ASSIGN_OR_RAISE(auto parts, Read({&range, 1}));
  return std::move(parts[0]);
}

Result<Descriptor> FileReader::ReadDescriptor() const {
  ARROW_ASSIGN_OR_RAISE(const std::string message, ReadGlobalBuffer(0));
  ARROW_ASSIGN_OR_RAISE(Descriptor descriptor, In(Descriptor::Parse(message), file_->name()));
  for (Field& field : descriptor.schema.fields) field = WithRestoredDescriptors(std::move(field));
  return descriptor;
}

}  // namespace pennon::file
