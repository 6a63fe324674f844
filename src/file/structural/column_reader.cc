#include "file/structural/column_reader.h"

#include "codec/levels.h"
#include "file/arrow_values.h"
#include "file/structural/blob_page.h"

namespace pennon::file::structural {

ColumnRead::ColumnRead(const ColumnSource& source, const Shape& shape, const RowSet& rows)
    : source_(source), leaf_(shape) {
  for (Range range : rows.ranges()) {
    range = {range.begin * shape.stride(), range.end * shape.stride()};
    leaf_.rows += range.size();
    while (range.size() > 0) {
      if (parts_.empty() || parts_.back().page->rows.end <= range.begin) {
        parts_.push_back({source.column->PagesOf(range).data(), {&source.file->bytes()}});
      }
      const Range page = parts_.back().page->rows;
      const int64_t end = std::min(range.end, page.end);
      parts_.back().request.rows.Add({range.begin - page.begin, end - page.begin});
      range.begin = end;
    }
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
      if (!part.read) part.read = part.reader->Start(std::move(part.request));
      ARROW_ASSIGN_OR_RAISE(part.scheduled, part.read->Schedule(context));
    }
    done = done && part.scheduled;
  }
  return done;
}

// Where each row is one value of a fixed width, every page's place in the result is known.
Status ColumnRead::Reserve(Allowance& allowance) {
  Values& values = leaf_.values;
  if (leaf_.shape->has_lists() || values.width == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(allowance.Spend(leaf_.rows, leaf_.shape->type.cost()));
  values.bytes.Reserve(leaf_.rows * values.width);
  uint8_t* place = values.bytes.data();
  for (Part& part : parts_) {
    part.request.place = place;
    place += part.request.rows.size() * values.width;
  }
  return Status::OK();
}

Status ColumnRead::Open(Part& part, io::ReadPlan& plan) const {
  const FileReader& file = *source_.file;
  const Page& page = *part.page;
  std::string key = file.Key(source_.index, &page - source_.column->pages.data());
  key += leaf_.shape->key;
  if (!part.layout) {
    part.reader = file.cache().Find<PageReader>(key);
    if (part.reader) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(part.layout, Layout::Parse(page.encoding));
    part.buffers.resize(page.buffers.size());
    // The values follow the index, and other batches of a scan follow this one.
    if (!page.buffers.empty()) {
      file.bytes().ExpectReadsIn({std::ranges::min(page.buffers, {}, &Range::begin).begin,
                                  std::ranges::max(page.buffers, {}, &Range::end).end});
    }
    bool waits = false;
    for (size_t i = 0; i < page.buffers.size(); ++i) {
      if (!IsIndexBuffer(*part.layout, i)) continue;
      part.buffers[i].Grow(page.buffers[i].size());
      file.bytes().ExpectReadsIn(page.buffers[i]);  // Several batches may open the page at once.
      plan.Add(file.bytes(), page.buffers[i].begin, part.buffers[i]);
      waits = true;
    }
    if (waits) return Status::OK();
  }
  const PageParts parts{*leaf_.shape, page, *part.layout, part.buffers};
  ARROW_ASSIGN_OR_RAISE(
      part.reader, part.layout->blob_layers ? MakeBlobPageReader(parts) : MakePageReader(parts));
  constexpr int64_t kReaderBytes = 1024;
  file.cache().Insert(std::move(key), part.reader, kReaderBytes + part.reader->memory());
  part.buffers.clear();
  return Status::OK();
}

Result<Leaf> ColumnRead::Decode(Allowance& allowance) {
  ARROW_RETURN_NOT_OK(source_.Blame(DecodeAll(allowance)));
  return std::move(leaf_);
}

Status ColumnRead::DecodeAll(Allowance& allowance) {
  const Shape& shape = *leaf_.shape;
  // What `Reserve` has paid for is not charged again. Levels and indices add a few bytes a row.
  Allowance prepaid(Allowance::kUnlimited);
  Workspace workspace{!shape.has_lists() && shape.type.fixed() ? prepaid : allowance};
  int64_t guess = 0;
  for (const Part& part : parts_) guess += part.read->GuessVariableBytes();
  leaf_.values.bytes.Reserve(guess);
  for (Part& part : parts_) {
    ARROW_RETURN_NOT_OK(part.read->Decode(leaf_, workspace));
    part.read.reset();
  }
  if (!shape.has_lists() || leaf_.rows == 0) return Status::OK();
  const PoolVector<Level>& rep = leaf_.rep;
  if (codec::CountLevels(rep.data(), rep.size(), shape.max_rep(), UINT16_MAX) != leaf_.rows ||
      rep[0] != shape.max_rep() || codec::MaxLevel(rep.data(), rep.size()) != shape.max_rep()) {
    return Corrupt("a page's repetition levels do not match its rows");
  }
  return Status::OK();
}

bool ColumnRead::repeats_values() const {
  const Shape& shape = *leaf_.shape;
  return shape.layers.size() == 1 && shape.type.kind != ValueType::Kind::kNone &&
         shape.type.scalar() && !shape.dictionary &&
         std::ranges::all_of(parts_, [](const Part& part) { return part.read->repeats_values(); });
}

Result<ByteVector> ColumnRead::Test(const std::shared_ptr<arrow::DataType>& type,
                                    const ValueTest& test, Allowance& allowance) {
  const StoredTest test_stored = [&](const Values& stored) -> Result<ByteVector> {
    if (stored.count == 0) return ByteVector();
    ARROW_RETURN_NOT_OK(allowance.Spend(stored.memory()));
    Values copy(leaf_.shape->type);
    copy.Append(stored, {0, stored.count});
    ARROW_ASSIGN_OR_RAISE(const auto array, ToArrow(type, std::move(copy), nullptr));
    return test(array);
  };
  // Levels, indices and flags take a few bytes a row.
  Allowance unlimited(Allowance::kUnlimited);
  Workspace workspace{unlimited};
  leaf_.values = Values(ValueType::Fixed(1));
  ByteVector& flags = leaf_.values.bytes;
  flags.Reserve(leaf_.rows);
  for (const Part& part : parts_) {
    ARROW_RETURN_NOT_OK(source_.Blame(part.read->Test(test_stored, leaf_, workspace)));
  }
  if (leaf_.def.empty()) return std::move(flags);
  ARROW_ASSIGN_OR_RAISE(const auto null, MakeNulls(type, 1, unlimited));
  ARROW_ASSIGN_OR_RAISE(const ByteVector of_null, test(null));
  std::transform(leaf_.def.begin(), leaf_.def.end(), flags.begin(), flags.begin(),
                 [other = of_null[0]](Level def, uint8_t own) { return def == 0 ? own : other; });
  return std::move(flags);
}

Result<Leaf> ColumnRead::Run(const ColumnSource& source, const Shape& shape, const RowSet& rows,
                             int64_t max_bytes) {
  ColumnRead read(source, shape, rows);
  ReadContext context{.allowance = Allowance(max_bytes)};
  for (bool done = false; !done;) {
    ARROW_ASSIGN_OR_RAISE(done, read.Schedule(context));
    ARROW_RETURN_NOT_OK(context.plan.Run());
  }
  return read.Decode(context.allowance);
}

int64_t GuessRowBytes(const Shape& shape, int64_t stored_bytes, int64_t rows) {
  if (!shape.has_lists() && !shape.type.variable()) return std::max<int64_t>(shape.type.width, 1);
  // Short values are mostly compressed, and long ones mostly cannot be.
  const int64_t stored = CeilDiv(stored_bytes, std::max<int64_t>(rows, 1));
  return 16 + stored + std::min<int64_t>(2 * stored, 512);
}

}  // namespace pennon::file::structural
