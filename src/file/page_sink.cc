#include "file/page_sink.h"

#include <array>

#include <arrow/buffer.h>

namespace pennon::file {
namespace {

/// Less than this is not worth a thread or a system call of its own.
constexpr int64_t kSmallBytes = 64 << 10;

/// Gives the file up to half of the cache, for what it has not sent yet. The pages keep a quarter
/// even if the store's parts are larger than the rest.
WriterOptions SharedWith(io::WritableFile& file, WriterOptions options) {
  const int64_t taken = file.LimitBuffers(options.cache_bytes / 2);
  options.cache_bytes = std::max(options.cache_bytes - taken, CeilDiv(options.cache_bytes, 4));
  return options;
}

}  // namespace

Status StoredBytes::AppendTo(io::WritableFile& target, const StopCheck& stop) const {
  constexpr int64_t kBetweenPolls = 128 << 20;
  for (Range left = bytes; left.size() > 0; left.begin += kBetweenPolls) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    ARROW_RETURN_NOT_OK(
        target.AppendFrom(*file, {left.begin, std::min(left.end, left.begin + kBetweenPolls)}));
  }
  return Status::OK();
}

// A quarter of the cache holds waiting rows, and as much again their buffers' room to grow. The
// other half is for the pages being encoded, which can take six times their rows.
PageSink::PageSink(std::unique_ptr<io::WritableFile> file, const WriterOptions& options,
                   int64_t columns)
    : options_(SharedWith(*file, options)),
      page_bytes_(std::clamp<int64_t>(options_.cache_bytes / 4 / std::max<int64_t>(columns, 3), 1,
                                      options.page_bytes)),
      global_buffers_(1),
      file_(std::move(file)),
      queue_(std::in_place, Cores() + 1, options_.cache_bytes / 12) {}

int32_t PageSink::AddColumn(Column column) {
  columns_.push_back(std::move(column));
  return static_cast<int32_t>(columns_.size() - 1);
}

Status PageSink::Submit(int32_t column, int64_t bytes,
                        std::function<Status(const EmitPage&)> make) {
  ARROW_RETURN_NOT_OK(MakeRoom(bytes));
  queue_->Push(bytes < kSmallBytes ? Threads::kNone : Threads::kWaiting, bytes,
               [this, column, make = std::move(make)]() -> Result<Written> {
                 Written written{column};
                 ARROW_RETURN_NOT_OK(make([&](const NewPage& page) {
                   return WritePage(page).Value(&written.pages.emplace_back());
                 }));
                 return written;
               });
  return Poll();
}

Status PageSink::Write(int32_t column, const NewPage& page) {
  ARROW_ASSIGN_OR_RAISE(Page written, WritePage(page));
  ARROW_RETURN_NOT_OK(MakeRoom(0));
  // It takes its place behind the pages that are still being made.
  queue_->Push(
      Threads::kNone, 0,
      [done = Written{column, {std::move(written)}}]() -> Result<Written> { return done; });
  return Status::OK();
}

Status PageSink::MakeRoom(int64_t bytes) {
  while (queue_->ready() || !queue_->HasRoom(bytes)) ARROW_RETURN_NOT_OK(CollectOldest());
  return Status::OK();
}

Status PageSink::CollectOldest() {
  ARROW_ASSIGN_OR_RAISE(Written written, queue_->Pop());
  Column& column = columns_[written.column];
  for (Page& page : written.pages) {
    page.rows = {column.rows(), column.rows() + page.rows.size()};
    column.pages.push_back(std::move(page));
  }
  return Status::OK();
}

Result<Page> PageSink::WritePage(const NewPage& page) {
  Page written{.rows = {0, page.rows}, .encoding = page.encoding};
  const std::lock_guard lock(mutex_);
  for (const auto& buffer : page.buffers) {
    ARROW_RETURN_NOT_OK(Poll());
    ARROW_RETURN_NOT_OK(Align());
    const int64_t start = size_;
    if (const auto* stored = std::get_if<StoredBytes>(&buffer)) {
      ARROW_RETURN_NOT_OK(Append(*stored));
    } else {
      const arrow::Buffer& bytes = *std::get<0>(buffer);
      ARROW_RETURN_NOT_OK(Append(Bytes(bytes.data(), bytes.size())));
    }
    written.buffers.push_back({start, size_});
  }
  return written;
}

Result<Range> PageSink::WriteBuffer(Bytes bytes) {
  const std::lock_guard lock(mutex_);
  ARROW_RETURN_NOT_OK(Align());
  return Append(bytes);
}

Result<Range> PageSink::WriteBuffer(StoredBytes stored) {
  const std::lock_guard lock(mutex_);
  ARROW_RETURN_NOT_OK(Align());
  return Append(stored);
}

Result<int64_t> PageSink::AddGlobalBuffer(Bytes bytes) {
  ARROW_ASSIGN_OR_RAISE(const Range place, WriteBuffer(bytes));
  global_buffers_.push_back(place);
  return std::ssize(global_buffers_) - 1;
}

Status PageSink::Align() {
  static constexpr std::array<uint8_t, kBufferAlignment> kPadding{};
  return Append(Bytes(kPadding).first(RoundUp(size_, kBufferAlignment) - size_)).status();
}

Result<Range> PageSink::Append(Bytes bytes) {
  if (std::ssize(bytes) < kSmallBytes) {
    small_writes_.Append(bytes);
    if (small_writes_.size() >= kSmallBytes) ARROW_RETURN_NOT_OK(Flush());
  } else {
    ARROW_RETURN_NOT_OK(Flush());
    ARROW_RETURN_NOT_OK(file_->Append(bytes));
  }
  size_ += std::ssize(bytes);
  return Range{size_ - std::ssize(bytes), size_};
}

Result<Range> PageSink::Append(StoredBytes stored) {
  ARROW_RETURN_NOT_OK(Flush());
  ARROW_RETURN_NOT_OK(stored.AppendTo(*file_, options_.stop));
  size_ += stored.bytes.size();
  return Range{size_ - stored.bytes.size(), size_};
}

Status PageSink::Flush() {
  if (small_writes_.empty()) return Status::OK();
  ARROW_RETURN_NOT_OK(file_->Append(small_writes_));
  small_writes_.Truncate(0);
  return Status::OK();
}

Result<int64_t> PageSink::Finish(const Descriptor& descriptor) {
  while (!queue_->empty()) ARROW_RETURN_NOT_OK(CollectOldest());
  ARROW_ASSIGN_OR_RAISE(global_buffers_[0], WriteBuffer(AsBytes(descriptor.Serialize())));

  const std::lock_guard lock(mutex_);
  Footer footer{.column_metadata = size_,
                .global_buffers = std::ssize(global_buffers_),
                .columns = std::ssize(columns_),
                .version = version()};
  std::string tables;
  for (const Column& column : columns_) {
    ARROW_ASSIGN_OR_RAISE(const Range place, Append(AsBytes(column.Serialize(version()))));
    AppendTableEntry(place, tables);
  }
  footer.column_table = size_;
  footer.global_table = size_ + std::ssize(tables);
  for (const Range place : global_buffers_) AppendTableEntry(place, tables);
  ARROW_RETURN_NOT_OK(Append(AsBytes(tables + footer.Serialize())));
  ARROW_RETURN_NOT_OK(Flush());
  ARROW_RETURN_NOT_OK(options_.sync_group ? file_->CloseInto(*options_.sync_group)
                                          : file_->Close());
  return size();
}

}  // namespace pennon::file
