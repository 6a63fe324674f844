#include "io/object/object_reader.h"

#include <unistd.h>

#include <algorithm>

#include "io/object/wire.h"
#include "io/remote/traits.h"

namespace pennon::io {
namespace {

constexpr int64_t kTailBytes = 64 << 10;
constexpr size_t kMostWindows = 4;
constexpr int kRangeNotSatisfiable = 416;

int64_t SizeOf(std::span<const Target> targets) {
  int64_t size = 0;
  for (const Target& target : targets) size += target.size;
  return size;
}

void Scatter(Bytes bytes, std::span<const Target> targets) {
  for (const Target& target : targets) {
    if (target.data != nullptr) std::memcpy(target.data, bytes.data(), target.size);
    bytes = bytes.subspan(target.size);
  }
}

struct Extent {
  int64_t offset;
  int64_t object_size;
};

/// Where in the object the body of a successful reply lies.
std::optional<Extent> ExtentOf(const Reply& reply) {
  if (reply.status == 200) return Extent{0, reply.received};
  constexpr std::string_view kUnit = "bytes ";
  std::string_view range = reply.header("content-range");
  if (!range.starts_with(kUnit)) return std::nullopt;
  range.remove_prefix(kUnit.size());
  const auto offset = ParseCount(range.substr(0, range.find('-')));
  const auto size = ParseCount(range.substr(range.find('/') + 1));
  if (!offset || !size || *offset > *size) return std::nullopt;
  return Extent{*offset, *size};
}

Status WrongRange(const std::string& name) {
  return Status::IOError("cannot read ", name, ": the server sent other bytes than were asked for");
}

}  // namespace

Result<std::shared_ptr<ReadableFile>> ObjectReader::Open(std::shared_ptr<const Client> client,
                                                         std::string path,
                                                         std::optional<int64_t> size) {
  auto reader = std::make_shared<ObjectReader>();
  reader->name_ = client->Name(path);
  if (path.empty()) return Status::Invalid(reader->name_, " is a bucket, not a file");
  reader->client_ = std::move(client);
  reader->path_ = std::move(path);
  reader->size_ = size.value_or(0);
  if (!size) ARROW_RETURN_NOT_OK(reader->FetchTail());
  return reader;
}

Status ObjectReader::FetchTail() {
  const bool from_end = client_->dialect().features().suffix_ranges;
  const std::string range =
      from_end ? "bytes=-" + std::to_string(kTailBytes) : RangeHeader({0, kTailBytes});
  Reply reply = client_->Send({"GET", path_, {}, {{"range", range}}});
  // Servers differ in how they answer for an empty object.
  if (reply.status == kRangeNotSatisfiable || (reply.ok() && reply.received == 0)) {
    return Status::OK();
  }
  if (!reply.ok()) return client_->Failure("open", path_, reply);
  const auto extent = ExtentOf(reply);
  const bool is_tail = extent && extent->object_size - extent->offset == reply.received;
  if (!extent || (from_end && !is_tail)) return WrongRange(name_);
  size_ = extent->object_size;
  if (is_tail) tail_ = std::move(reply.body);
  return Status::OK();
}

Traits ObjectReader::traits() const { return kRemoteTraits; }

bool ObjectReader::ReadIfCached(int64_t offset, std::span<const Target> targets) {
  const std::lock_guard lock(mutex_);
  const int64_t at = offset - (size_ - std::ssize(tail_));
  if (at < 0 || offset + SizeOf(targets) > size_) return false;
  Scatter(AsBytes(tail_).subspan(at), targets);
  return true;
}

Status ObjectReader::Read(int64_t offset, std::span<const Target> targets) {
  const Range wanted{offset, offset + SizeOf(targets)};
  if (wanted.size() == 0 || ReadIfCached(offset, targets)) return Status::OK();
  if (const std::shared_ptr<Window> window = WindowAround(wanted)) {
    const std::lock_guard lock(window->mutex);
    if (window->bytes.empty()) ARROW_RETURN_NOT_OK(FetchAll(window->range).Value(&window->bytes));
    Scatter(AsBytes(window->bytes).subspan(offset - window->range.begin), targets);
    return Status::OK();
  }
  if (wanted.end != size_ || wanted.size() > kTailBytes) return Fetch(wanted, targets);

  // The rest of a small object costs less now than with a request of its own.
  const Range end{size_ <= kRemoteTraits.max_gap ? 0 : wanted.begin, size_};
  ARROW_ASSIGN_OR_RAISE(std::string bytes, FetchAll(end));
  Scatter(AsBytes(bytes).last(wanted.size()), targets);
  const std::lock_guard lock(mutex_);
  if (bytes.size() > tail_.size()) tail_ = std::move(bytes);
  return Status::OK();
}

Status ObjectReader::FetchWhole() {
  std::unique_lock lock(mutex_);
  if (std::ssize(tail_) == size_) return Status::OK();
  lock.unlock();
  ARROW_ASSIGN_OR_RAISE(std::string bytes, FetchAll({0, size_}));
  lock.lock();
  tail_ = std::move(bytes);
  return Status::OK();
}

void ObjectReader::ExpectReadsIn(Range bytes) {
  if (bytes.size() > kRemoteTraits.max_gap || WindowAround(bytes)) return;
  const std::lock_guard lock(mutex_);
  // Neighbours become one window, so that the reads that a plan joins still fall into one.
  if (!windows_.empty()) {
    const Range last = windows_.front()->range;
    const Range both{std::min(last.begin, bytes.begin), std::max(last.end, bytes.end)};
    if (both.size() <= kRemoteTraits.max_gap) {
      bytes = both;
      windows_.pop_front();
    }
  }
  windows_.push_front(std::make_shared<Window>(bytes, getpid()));
  if (windows_.size() > kMostWindows) windows_.pop_back();
}

std::shared_ptr<ObjectReader::Window> ObjectReader::WindowAround(Range wanted) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(windows_, [&](const auto& window) {
    return window->range.begin <= wanted.begin && wanted.end <= window->range.end &&
           window->process == getpid();
  });
  return found == windows_.end() ? nullptr : *found;
}

Result<std::string> ObjectReader::FetchAll(Range range) {
  std::string bytes(range.size(), '\0');
  const Target all{AsMutableBytes(bytes).data(), range.size()};
  ARROW_RETURN_NOT_OK(Fetch(range, {&all, 1}));
  return bytes;
}

Status ObjectReader::Fetch(Range wanted, std::span<const Target> targets) {
  const Reply reply = client_->Send({.method = "GET",
                                     .path = path_,
                                     .headers = {{"range", RangeHeader(wanted)}},
                                     .into = targets});
  if (reply.status == kRangeNotSatisfiable) return Corrupt(name_, " is cut short");
  if (!reply.ok()) return client_->Failure("read", path_, reply);
  const auto extent = ExtentOf(reply);
  if (!extent || extent->offset != wanted.begin) return WrongRange(name_);
  if (extent->object_size < wanted.end) return Corrupt(name_, " is cut short");
  return reply.received == wanted.size() ? Status::OK() : WrongRange(name_);
}

}  // namespace pennon::io
