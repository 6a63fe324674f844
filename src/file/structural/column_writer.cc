#include "file/structural/column_writer.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>

#include "file/arrow_values.h"
#include "file/structural/column_reader.h"
#include "file/structural/page_copy.h"
#include "file/structural/page_encoder.h"
#include "file/structural/page_writers.h"
#include "file/structural/selection.h"
#include "file/structural/shred.h"

namespace pennon::file::structural {
namespace {

constexpr int64_t kMostBlankRows = 1 << 20;
/// A row counts as at least this, so that pages of narrow values stay small enough for the cache.
constexpr int64_t kLeastRowBytes = 16;

/// The cheapest valid row. It depends on the schema alone, so that sibling columns agree.
Level FillerLevel(const Shape& shape) {
  if (shape.empty_struct) return 0;
  for (auto layer = shape.layers.rbegin(); layer != shape.layers.rend(); ++layer) {
    if (layer->nullable) return layer->null;
    if (layer->list()) return layer->empty();
  }
  return 0;
}

}  // namespace

ColumnWriter::ColumnWriter(const Shape& shape, const Hints& hints, const ColumnSource* old,
                           const RowSet& deleted, PageSink& sink, std::string name)
    : shape_(shape),
      hints_(hints),
      old_(old),
      deleted_(deleted),
      sink_(sink),
      name_(std::move(name)),
      index_(sink.AddColumn()),
      segment_{.fresh = Leaf(shape)} {}

Status ColumnWriter::Write(const RowSet& rows, const DataPtr& values) {
  for (int64_t done = 0; done < rows.size();) {
    const Range slots{done, done + CountFitting(*values, done)};
    const RowSet piece = rows.Slice(done, slots.size());
    ARROW_RETURN_NOT_OK(piece.ranges().size() == 1 ? WriteRun(piece.bounds(), values, slots)
                                                   : WriteScattered(piece, values, slots));
    done = slots.end;
  }
  return Status::OK();
}

Status ColumnWriter::Carry(const ColumnSource& source, const RowSet& rows, int64_t first) {
  ARROW_RETURN_NOT_OK(SkipTo(first));
  for (const Page& page : source.column->PagesOf(rows.bounds())) {
    const int64_t row_bytes = GuessRowBytes(shape_, page.stored_bytes(), page.rows.size());
    const RowSet own = rows.Within(page.rows);
    RowSet short_runs;
    for (const Range run : own.ranges()) {
      const Range local{run.begin - page.rows.begin, run.end - page.rows.begin};
      const Result<bool> copy =
          run.size() * row_bytes >= kWorthAPage ? CanCopy(shape_, page, local) : false;
      ARROW_RETURN_NOT_OK(source.Blame(copy.status()));
      if (!*copy) {
        short_runs.Add(run);
        continue;
      }
      ARROW_RETURN_NOT_OK(CarryDecoded(source, std::exchange(short_runs, {}), row_bytes));
      ARROW_RETURN_NOT_OK(Flush(run.size()));
      const Result<NewPage> copied = CopyRows(source.file->bytes(), page, local);
      ARROW_RETURN_NOT_OK(copied.ok() ? sink_.Write(index_, *copied)
                                      : source.Blame(copied.status()));
    }
    ARROW_RETURN_NOT_OK(CarryDecoded(source, short_runs, row_bytes));
  }
  return Status::OK();
}

Status ColumnWriter::CarryDecoded(const ColumnSource& source, const RowSet& rows,
                                  int64_t row_bytes) {
  for (RowSet next = rows.From(0, room() / row_bytes + 1); !next.empty();) {
    const Result<Leaf> leaf =
        ColumnRead::Run(source, shape_, next, MostToRead(source, next.size()));
    if (leaf.status().IsCapacityError()) {
      if (next.size() == 1) return Allowance::OneRowIsTooLarge(leaf.status());
      next = next.Slice(0, next.size() / 2);
      continue;
    }
    ARROW_RETURN_NOT_OK(leaf);
    Position from;
    segment_.fresh.AppendRows(*leaf, from, leaf->rows);
    ARROW_RETURN_NOT_OK(Extend(leaf->rows));
    next = rows.From(next.bounds().end, room() / row_bytes + 1);
  }
  return Status::OK();
}

int64_t ColumnWriter::MostToRead(const ColumnSource& source, int64_t rows) const {
  return rows > 1 ? 4 * std::max(sink_.page_bytes(), kWorthAPage)
                  : Allowance::ForOneRow(source.column->stored_bytes());
}

Status ColumnWriter::Finish(int64_t rows) {
  ARROW_RETURN_NOT_OK(SkipTo(rows));
  return Flush();
}

int64_t ColumnWriter::CountFitting(const arrow::ArrayData& values, int64_t first) const {
  const int64_t most = room() + sink_.page_bytes() / 4;
  int64_t count = values.length - first;
  while (count > 1) {
    const int64_t bytes =
        std::max(count * kLeastRowBytes, ShreddedBytes(shape_, values, {first, first + count}));
    if (bytes <= most) break;
    const double share = (double(room()) + double(sink_.page_bytes()) / 16) / double(bytes);
    count = std::clamp<int64_t>(static_cast<int64_t>(share * double(count)), 1, count - 1);
  }
  return count;
}

// The thread that encodes borrowed rows copies them too, into memory that is still in its cache.
bool ColumnWriter::MayBorrow(const arrow::ArrayData& values) const {
  constexpr int64_t kFewestRows = 256;  // Holding a shorter array costs more than copying it.
  return sink_.options().values_stay && values.length >= kFewestRows && old_ == nullptr &&
         !shape_.dictionary && segment_.fresh.rows == 0;
}

Status ColumnWriter::WriteRun(Range rows, const DataPtr& values, Range slots) {
  ARROW_RETURN_NOT_OK(SkipTo(rows.begin));
  if (shape_.layers.size() == 1 && rows.size() * shape_.type.width >= kWorthAPage &&
      StoresVectorsPlainly(shape_.type, hints_)) {
    if (const auto bytes = VectorBytes(shape_.type, *values, slots)) {
      ARROW_RETURN_NOT_OK(Flush(rows.size()));
      auto view = std::make_shared<arrow::Buffer>(bytes->data(), std::ssize(*bytes));
      return sink_.Write(index_, WritePlain(shape_, rows.size(), std::move(view)));
    }
  }
  if (MayBorrow(*values)) {
    segment_.borrowed.push_back({values, slots});
    segment_.borrowed_bytes += ShreddedBytes(shape_, *values, slots);
  } else {
    ARROW_RETURN_NOT_OK(In(Shred(*values, slots, segment_.fresh), name_));
  }
  return Extend(rows.size());
}

Status ColumnWriter::WriteScattered(const RowSet& rows, const DataPtr& values, Range slots) {
  // Indices mean nothing apart from their leaf's dictionary.
  if (shape_.dictionary) {
    for (const Range run : rows.ranges()) {
      ARROW_RETURN_NOT_OK(WriteRun(run, values, {slots.begin, slots.begin + run.size()}));
      slots.begin += run.size();
    }
    return Status::OK();
  }
  Leaf shredded(shape_);
  ARROW_RETURN_NOT_OK(In(Shred(*values, slots, shredded), name_));
  Position from;
  for (const Range run : rows.ranges()) {
    ARROW_RETURN_NOT_OK(SkipTo(run.begin));
    segment_.fresh.AppendRows(shredded, from, run.size() * shape_.stride());
    ARROW_RETURN_NOT_OK(Extend(run.size()));
  }
  return Status::OK();
}

Status ColumnWriter::SkipTo(int64_t row) {
  const Range gap{segment_.rows.end, row};
  if (gap.size() == 0) return Status::OK();
  if (deleted_.Contains(gap)) {
    // A few zeros keep a page of vectors a plain array, which one null would not.
    const bool zeros = shape_.layers.size() == 1 && !shape_.type.dimensions.empty() &&
                       gap.size() * shape_.type.width < kWorthAPage;
    return FillTo(row, zeros ? 0 : FillerLevel(shape_));
  }
  if (old_ == nullptr) {
    const Layer& top = shape_.layers.back();
    if (!top.nullable)
      return Status::Invalid(name_, " is not nullable, but some rows get no value");
    return FillTo(row, top.null);
  }
  for (const Page& page : old_->column->PagesOf(gap)) {
    ARROW_RETURN_NOT_OK(KeepTo(std::min(row, page.rows.end), page));
  }
  return Status::OK();
}

Status ColumnWriter::FillTo(int64_t row, Level level) {
  const int64_t row_bytes = GuessRowBytes(shape_, 0, 1) * shape_.stride();
  while (segment_.rows.end < row) {
    const int64_t left = row - segment_.rows.end;
    if (level == 0 || left * row_bytes < kWorthAPage || shape_.legacy_blob) {
      const int64_t rows = std::min(left, room() / row_bytes + 1);
      segment_.fresh.AppendBlank(rows * shape_.stride(), level);
      ARROW_RETURN_NOT_OK(Extend(rows));
      continue;
    }
    const int64_t rows = std::min(left, CeilDiv(kMostBlankRows, shape_.stride()));
    ARROW_RETURN_NOT_OK(Flush(rows));
    ARROW_RETURN_NOT_OK(Submit(8 * rows * shape_.stride(), [=, this](const EmitPage& emit) {
      Leaf nulls(shape_);
      nulls.rows = nulls.entries = rows * shape_.stride();
      if (shape_.has_lists()) nulls.rep.Fill(nulls.entries, shape_.max_rep());
      nulls.def.Fill(nulls.entries, level);
      return EncodePages(std::move(nulls), hints_, sink_.version(), emit);
    }));
  }
  return Status::OK();
}

Status ColumnWriter::KeepTo(int64_t row, const Page& page) {
  const Range rows{segment_.rows.end - page.rows.begin, row - page.rows.begin};
  const int64_t stored_bytes = page.stored_bytes();
  if (rows.size() == page.rows.size() ||
      rows.size() * (stored_bytes / page.rows.size()) >= kWorthAPage) {
    const Result<bool> copy = CanCopy(shape_, page, rows);
    ARROW_RETURN_NOT_OK(old_->Blame(copy.status()));
    if (*copy) {
      ARROW_RETURN_NOT_OK(Flush(rows.size()));
      return Submit(std::min(stored_bytes, kWorthAPage), [this, &page, rows](const EmitPage& emit) {
        const Result<NewPage> copied = CopyRows(old_->file->bytes(), page, rows);
        return copied.ok() ? emit(*copied) : old_->Blame(copied.status());
      });
    }
  }
  const int64_t row_bytes = GuessRowBytes(shape_, stored_bytes, page.rows.size());
  while (segment_.rows.end < row) {
    const int64_t count =
        std::min(row - segment_.rows.end, room() / std::max(row_bytes, kLeastRowBytes) + 1);
    segment_.kept.Add({segment_.rows.end, segment_.rows.end + count});
    segment_.kept_bytes += count * row_bytes;
    ARROW_RETURN_NOT_OK(Extend(count));
  }
  return Status::OK();
}

int64_t ColumnWriter::room() const {
  return sink_.page_bytes() - std::max(segment_.bytes(), segment_.rows.size() * kLeastRowBytes);
}

Status ColumnWriter::Extend(int64_t rows) {
  segment_.rows.end += rows;
  const int64_t used = sink_.page_bytes() - room();
  if (used >= sink_.page_bytes()) return Flush();
  // Doubling all the way would touch twice the memory.
  if (8 * used >= sink_.page_bytes() && !std::exchange(segment_.sized, true)) {
    ReservePage(segment_.fresh, used);
  }
  return Status::OK();
}

// Every page asks for the most that one can hold, so each fits the buffers that the last has freed.
void ColumnWriter::ReservePage(const Leaf& model, int64_t used) {
  segment_.fresh.ReserveLike(model, 1.25 * double(sink_.page_bytes()) / double(used));
}

Status ColumnWriter::Flush(int64_t skipped) {
  const int64_t next = segment_.rows.end + skipped;
  const int64_t bytes = segment_.bytes();
  const int64_t used = sink_.page_bytes() - room();
  auto full = std::make_shared<Segment>(
      std::exchange(segment_, Segment{.rows = {next, next}, .fresh = Leaf(shape_)}));
  if (full->rows.size() == 0) return Status::OK();
  segment_.sized = used >= sink_.page_bytes() && bytes < 2 * sink_.page_bytes();
  if (segment_.sized) ReservePage(full->fresh, used);
  return Submit(bytes,
                [this, full](const EmitPage& emit) { return Encode(std::move(*full), emit); });
}

Status ColumnWriter::Submit(int64_t bytes, std::function<Status(const EmitPage&)> make) {
  return sink_.Submit(index_, bytes, [this, make = std::move(make)](const EmitPage& emit) {
    const Status status = make(emit);
    return status.IsInvalid() ? In(status, name_) : status;
  });
}

Status ColumnWriter::Encode(Segment segment, const EmitPage& emit) const {
  if (!segment.borrowed.empty()) ARROW_RETURN_NOT_OK(ShredBorrowed(segment).Value(&segment.fresh));
  if (segment.kept.empty()) {
    return EncodePages(std::move(segment.fresh), hints_, sink_.version(), emit);
  }
  Position from;
  for (Range rows = segment.rows; rows.size() > 0;) {
    Result<Leaf> merged = Merge(segment, rows, from);
    if (merged.status().IsCapacityError()) {
      if (rows.size() == 1) return Allowance::OneRowIsTooLarge(merged.status());
      rows.end -= rows.size() / 2;
      continue;
    }
    ARROW_RETURN_NOT_OK(merged);
    const Status status = EncodePages(*std::move(merged), hints_, sink_.version(), emit);
    if (status.IsInvalid()) return BlameValues(status, std::move(segment.fresh));
    ARROW_RETURN_NOT_OK(status);
    rows = {rows.end, std::min(segment.rows.end, rows.end + 2 * rows.size())};
  }
  return Status::OK();
}

Result<Leaf> ColumnWriter::ShredBorrowed(const Segment& segment) const {
  Leaf leaf(shape_);
  for (const auto& [array, slots] : segment.borrowed) {
    if (leaf.rows == segment.borrowed[0].slots.size() * shape_.stride()) {
      const int64_t first_bytes = std::max<int64_t>(leaf.memory(), 1);
      leaf.ReserveLike(leaf, 1.25 * double(segment.bytes()) / double(first_bytes));
    }
    ARROW_RETURN_NOT_OK(Shred(*array, slots, leaf));
  }
  Position from;
  leaf.AppendRows(segment.fresh, from, segment.fresh.rows);
  return leaf;
}

Status ColumnWriter::BlameValues(const Status& refusal, Leaf fresh) const {
  if (fresh.rows > 0) {
    const auto discard = [](const NewPage&) { return Status::OK(); };
    ARROW_RETURN_NOT_OK(EncodePages(std::move(fresh), hints_, sink_.version(), discard));
  }
  return old_->Blame(Corrupt(refusal.message()));
}

Result<Leaf> ColumnWriter::Merge(const Segment& segment, Range rows, Position& from) const {
  const RowSet kept = segment.kept.Within(rows);
  const RowSet fresh = kept.Complement(rows);
  // Where most rows stay, reading them all and patching the others spares a copy.
  const bool patch =
      fresh.empty() || (!shape_.has_lists() && shape_.type.fixed() && kept.size() > fresh.size());
  ARROW_ASSIGN_OR_RAISE(Leaf old, ColumnRead::Run(*old_, shape_, patch ? RowSet(rows) : kept,
                                                  MostToRead(*old_, rows.size())));
  if (patch) {
    for (const Range run : fresh.ranges()) {
      old.Overwrite({run.begin - rows.begin, run.end - rows.begin}, segment.fresh, from);
    }
    return old;
  }
  Leaf merged(shape_);
  merged.values.bytes.Reserve(old.values.bytes.size() + segment.fresh.values.bytes.size());
  Position from_old;
  for (const Range run : fresh.ranges()) {
    merged.AppendRows(old, from_old, run.begin - rows.begin - merged.rows);
    merged.AppendRows(segment.fresh, from, run.size());
  }
  merged.AppendRows(old, from_old, rows.size() - merged.rows);
  return merged;
}

}  // namespace pennon::file::structural
