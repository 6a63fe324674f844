#include "file/v2_0/column_reader.h"

namespace pennon::file::v2_0 {

ColumnRead::ColumnRead(const ColumnSource& source, const Shape& shape, const RowSet& rows)
    : source_(source), shape_(shape), rows_(rows.size()), slots_(shape) {
  const Column& column = *source.column;
  for (const Page& page : column.PagesOf(rows.bounds())) {
    RowSet own = rows.Within(page.rows, -page.rows.begin);
    if (!own.empty()) parts_.push_back({&page - column.pages.data(), std::move(own)});
  }
}

Result<bool> ColumnRead::Schedule(ReadContext& context) {
  Result<bool> done = ScheduleAll(context);
  return done.ok() ? done : source_.Blame(done.status());
}

Result<bool> ColumnRead::ScheduleAll(ReadContext& context) {
  if (!std::exchange(reserved_, true)) ARROW_RETURN_NOT_OK(Reserve(context.allowance));
  bool done = true;
  for (Part& part : parts_) {
    if (!part.reader) ARROW_RETURN_NOT_OK(Open(part, context.plan));
    if (part.reader && !part.scheduled) {
      if (!part.read) {
        part.read.emplace(
            part.reader->Start(source_.file->bytes(), std::move(part.rows), part.place));
      }
      ARROW_ASSIGN_OR_RAISE(part.scheduled, part.read->Schedule(context));
    }
    done = done && part.scheduled;
  }
  return done;
}

// With values of a fixed width, every page's place in the result is known.
Status ColumnRead::Reserve(Allowance& allowance) {
  Values& values = slots_.values;
  if (values.width == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(allowance.Spend(rows_, shape_.type.cost()));
  values.bytes.Reserve(rows_ * values.width);
  uint8_t* place = values.bytes.data();
  for (Part& part : parts_) {
    part.place = place;
    place += part.rows.size() * values.width;
  }
  return Status::OK();
}

Status ColumnRead::Open(Part& part, io::ReadPlan& plan) const {
  const FileReader& file = *source_.file;
  const Page& page = source_.column->pages[part.page];
  std::string key = file.Key(source_.index, part.page) + shape_.key;
  if (!part.encoding) {
    part.reader = file.cache().Find<PageReader>(key);
    if (part.reader) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(part.encoding, Encoding::Parse(page.encoding));
    ARROW_ASSIGN_OR_RAISE(part.buffers, PageReader::Load(*part.encoding, page, file.bytes(), plan));
    const auto loads = [](const PageBuffer& buffer) { return buffer.loaded.has_value(); };
    if (std::ranges::any_of(part.buffers, loads)) return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(part.reader, PageReader::Make(shape_, *std::move(part.encoding),
                                                      page.rows.size(), std::move(part.buffers)));
  constexpr int64_t kReaderBytes = 1024;
  file.cache().Insert(std::move(key), part.reader, kReaderBytes + part.reader->memory());
  return Status::OK();
}

RowSet ColumnRead::Items(std::span<const int64_t> first_items) const {
  RowSet items;
  for (const Part& part : parts_) {
    const int64_t first = first_items[part.page];
    for (const Range run : part.read->extents().ranges()) {
      items.Add({first + run.begin, first + run.end});
    }
  }
  return items;
}

Result<Slots> ColumnRead::Decode(Allowance& allowance) {
  for (Part& part : parts_) {
    ARROW_RETURN_NOT_OK(source_.Blame(part.reader->Decode(*part.read, slots_, allowance)));
    part.read.reset();
  }
  return std::move(slots_);
}

Result<std::vector<int64_t>> FirstItems(const Column& column) {
  constexpr int64_t kMostItems = int64_t{1} << 44;
  std::vector<int64_t> firsts{0};
  for (const Page& page : column.pages) {
    ARROW_ASSIGN_OR_RAISE(const Encoding encoding, Encoding::Parse(page.encoding));
    firsts.push_back(firsts.back() + encoding.rows.items);
    if (firsts.back() > kMostItems) return Corrupt("its lists claim ", firsts.back(), " items");
  }
  return firsts;
}

}  // namespace pennon::file::v2_0
