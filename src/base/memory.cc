#include "base/memory.h"

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <new>
#include <unordered_map>

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>

#include "base/bytes.h"
#include "base/fork_safe_mutex.h"

namespace pennon {
namespace {

constexpr int64_t kHugePage = 2 << 20;
/// Smaller allocations are left to the system's allocator. Arrow's default would have each new
/// thread clear several huge pages, which takes longer than a short read. With a higher bound,
/// cached metadata splits the holes that batches leave in the heap, and it grows with each file
/// read.
constexpr int64_t kSmallestMapping = 32 << 10;
constexpr int64_t kMostIdleBytes = 48 << 20;

/// Four sizes to each doubling, after a page for the slack: round sizes are the common ones.
int64_t MappingSize(int64_t size) {
  constexpr int64_t kPage = 4096;
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size - kPage)) / 4);
  return RoundUp(size - kPage, step) + kPage;
}

uint8_t* Map(int64_t size) {
  const int64_t extra = size >= kHugePage ? kHugePage : 0;
  void* mapped =
      mmap(nullptr, size + extra, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* start = static_cast<uint8_t*>(mapped);
  if (extra == 0) return start;
  // Huge pages need an aligned start.
  const auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(start) % kHugePage);
  if (head > 0) munmap(start, head);
  munmap(start + head + size, extra - head);
  madvise(start + head, size, MADV_HUGEPAGE);
  return start + head;
}

/// `posix_memalign` is several times slower than `malloc`, whose threads keep blocks of their own.
uint8_t* AllocateSmall(int64_t size, int64_t alignment) {
  alignment = std::max<int64_t>(alignment, alignof(std::max_align_t));
  auto* block = static_cast<uint8_t*>(std::malloc(size + alignment));
  if (block == nullptr) return nullptr;
  // The block's own alignment makes the padding long enough to hold its own length.
  const size_t padding = alignment - reinterpret_cast<uintptr_t>(block) % alignment;
  Store(block + padding - sizeof(size_t), padding);
  return block + padding;
}

void FreeSmall(uint8_t* start) { std::free(start - Load<size_t>(start - sizeof(size_t))); }

class RecyclingPool final : public arrow::MemoryPool {
 public:
  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    if (size < 0) return Status::Invalid("cannot allocate ", size, " bytes");
    *out = size < kSmallestMapping  ? AllocateSmall(size, alignment)
           : size > kLargestMapping ? nullptr
                                    : Take(MappingSize(size));
    if (*out == nullptr) return Status::OutOfMemory("cannot allocate ", size, " bytes");
    stats_.DidAllocateBytes(size);
    return Status::OK();
  }

  Status Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t** data) override {
    if (std::min(old_size, size) >= kSmallestMapping && Suits(*data, size)) {
      stats_.DidReallocateBytes(old_size, size);
      return Status::OK();
    }
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(size, alignment, &moved));
    std::memcpy(moved, *data, std::min(old_size, size));
    Free(std::exchange(*data, moved), old_size, alignment);
    return Status::OK();
  }

  void Free(uint8_t* data, int64_t size, int64_t /*alignment*/) override {
    stats_.DidFreeBytes(size);
    if (size < kSmallestMapping) return FreeSmall(data);
    const std::lock_guard lock(mutex_);
    idle_.push_front({data, in_use_.extract(data).mapped()});
    idle_bytes_ += idle_.front().size;
    // While much is in use, more is about to be asked for.
    Trim(std::clamp(4 * bytes_allocated(), kMostIdleBytes, 4 * kMostIdleBytes));
  }

  void ReleaseUnused() override {
    const std::lock_guard lock(mutex_);
    Trim(0);
  }

  int64_t bytes_allocated() const override { return stats_.bytes_allocated(); }
  int64_t max_memory() const override { return stats_.max_memory(); }
  int64_t total_bytes_allocated() const override { return stats_.total_bytes_allocated(); }
  int64_t num_allocations() const override { return stats_.num_allocations(); }
  std::string backend_name() const override { return "pennon"; }

 private:
  static constexpr int64_t kLargestMapping = int64_t{1} << 46;

  struct Mapping {
    uint8_t* data;
    int64_t size;
  };

  /// A mapping will do even if it is up to twice too large.
  static bool WillDo(int64_t mapped, int64_t size) { return size <= mapped && mapped <= 2 * size; }

  bool Suits(uint8_t* in_use, int64_t size) {
    const std::lock_guard lock(mutex_);
    return size <= kLargestMapping && WillDo(in_use_.at(in_use), size);
  }

  uint8_t* Take(int64_t size) {
    const std::lock_guard lock(mutex_);
    auto best = idle_.end();
    for (auto each = idle_.begin(); each != idle_.end(); ++each) {
      if (!WillDo(each->size, size)) continue;
      if (best == idle_.end() || each->size < best->size) best = each;
    }
    Mapping taken{nullptr, size};
    if (best != idle_.end()) {
      taken = *best;
      idle_.erase(best);
      idle_bytes_ -= taken.size;
    } else {
      Trim(kMostIdleBytes);
      taken.data = Map(size);
    }
    if (taken.data != nullptr) in_use_[taken.data] = taken.size;
    return taken.data;
  }

  void Trim(int64_t most) {
    for (; idle_bytes_ > most; idle_.pop_back()) {
      munmap(idle_.back().data, idle_.back().size);
      idle_bytes_ -= idle_.back().size;
    }
  }

  arrow::internal::MemoryPoolStats stats_;
  ForkSafeMutex mutex_;
  std::deque<Mapping> idle_;  // The most recently freed, and so the warmest, comes first.
  int64_t idle_bytes_ = 0;
  std::unordered_map<uint8_t*, int64_t> in_use_;
};

class BlockBuffer final : public arrow::MutableBuffer {
 public:
  BlockBuffer(PoolBlock block, int64_t size)
      : MutableBuffer(block.data(), size), block_(std::move(block)) {}

 private:
  PoolBlock block_;
};

template <typename Offset>
int64_t BytesOfStrings(const arrow::ArrayData& strings, int64_t first, int64_t count) {
  const auto* offsets = strings.GetValues<Offset>(1, first);
  return count * int64_t{sizeof(Offset)} + offsets[count] - offsets[0];
}

/// The common types are counted here, since Arrow's way takes longer than a small batch's work.
int64_t BytesOfRows(const arrow::ArrayData& data, int64_t skipped, int64_t count) {
  using arrow::Type;
  if (count == 0) return 0;
  const Type::type id = data.type->id();
  const int64_t first = data.offset + skipped;
  const int64_t validity = data.buffers[0] ? CeilDiv(count, 8) : 0;
  if (arrow::is_primitive(id) || arrow::is_fixed_size_binary(id)) {
    return validity + CeilDiv(count * data.type->bit_width(), 8);
  }
  if (arrow::is_binary_like(id)) return validity + BytesOfStrings<int32_t>(data, first, count);
  if (arrow::is_large_binary_like(id)) {
    return validity + BytesOfStrings<int64_t>(data, first, count);
  }
  if (id == Type::FIXED_SIZE_LIST) {
    const int64_t items = static_cast<const arrow::FixedSizeListType&>(*data.type).list_size();
    return validity + BytesOfRows(*data.child_data[0], first * items, count * items);
  }
  const auto referenced = arrow::util::ReferencedBufferSize(*data.Slice(skipped, count));
  return referenced.ok() ? *referenced : arrow::util::TotalBufferSize(data);
}

}  // namespace

arrow::MemoryPool* Pool() {
#ifdef PENNON_SANITIZED
  // Recycling would hide faults from the sanitizers.
  static auto* const pool = new arrow::ProxyMemoryPool(arrow::system_memory_pool());
#else
  static auto* const pool = new RecyclingPool;
#endif
  return pool;
}

int64_t BytesOf(const arrow::RecordBatch& batch) {
  int64_t bytes = 0;
  for (const auto& column : batch.column_data()) bytes += BytesOfRows(*column, 0, column->length);
  return bytes;
}

PoolBlock::PoolBlock(int64_t capacity) : capacity_(capacity) {
  if (!Pool()->Allocate(capacity + kSlack, &data_).ok()) throw std::bad_alloc();
}

PoolBlock::~PoolBlock() {
  if (data_ != nothing_) Pool()->Free(data_, capacity_ + kSlack);
}

std::shared_ptr<arrow::Buffer> PoolBlock::ToBuffer(int64_t size) && {
  return std::make_shared<BlockBuffer>(std::move(*this), size);
}

}  // namespace pennon
