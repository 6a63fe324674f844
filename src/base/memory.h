// The memory behind Pennon's buffers.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <arrow/type_fwd.h>

namespace pennon {

/// The pool for all large buffers. It keeps a few freed ones for reuse, because touching fresh
/// pages costs more than filling them. Thread-safe, also across `fork`, and never destroyed.
arrow::MemoryPool* Pool();

/// The memory that a batch's rows take, even if it is a slice.
int64_t BytesOf(const arrow::RecordBatch& batch);

/// An allocation from `Pool()`. Like a standard container, it throws `std::bad_alloc`.
class PoolBlock {
 public:
  /// This many bytes past the capacity may be read and written, so kernels can copy whole words.
  static constexpr int64_t kSlack = 64;

  PoolBlock() = default;
  explicit PoolBlock(int64_t capacity);
  PoolBlock(PoolBlock&& other) noexcept { *this = std::move(other); }
  PoolBlock& operator=(PoolBlock&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~PoolBlock();

  uint8_t* data() const { return data_; }
  int64_t capacity() const { return capacity_; }

  /// Hands the first `size` bytes to Arrow.
  std::shared_ptr<arrow::Buffer> ToBuffer(int64_t size) &&;

 private:
  /// Stands in for an empty block, so that `data()` is never null.
  alignas(64) static inline uint8_t nothing_[kSlack] = {};

  uint8_t* data_ = nothing_;
  int64_t capacity_ = 0;
};

/// A vector of plain values that does not initialize them, and becomes an Arrow buffer for free.
template <typename T>
class PoolVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  PoolVector() = default;
  explicit PoolVector(int64_t size) { Grow(size); }
  PoolVector(PoolVector&& other) noexcept { *this = std::move(other); }
  PoolVector& operator=(PoolVector&& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~PoolVector() = default;

  T* data() { return reinterpret_cast<T*>(block_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(block_.data()); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](int64_t index) { return data()[index]; }
  const T& operator[](int64_t index) const { return data()[index]; }
  const T& back() const { return data()[size_ - 1]; }
  int64_t size() const { return size_; }
  int64_t byte_size() const { return size_ * kWidth; }
  bool empty() const { return size_ == 0; }

  void Reserve(int64_t size) {
    if (size * kWidth > block_.capacity()) Move(size * kWidth);
  }

  /// Adds `count` uninitialized values, and returns the first.
  T* Grow(int64_t count) {
    const int64_t bytes = (size_ + count) * kWidth;
    if (bytes > block_.capacity()) Move(std::max(bytes, 2 * block_.capacity()));
    size_ += count;
    return end() - count;
  }

  /// Makes room for `count` more values.
  void Expect(int64_t count) {
    Grow(count);
    size_ -= count;
  }

  void Push(T value) { *Grow(1) = value; }
  void Fill(int64_t count, T value) { std::fill_n(Grow(count), count, value); }
  void Append(const void* values, int64_t count) {
    if (count > 0) std::memcpy(Grow(count), values, count * kWidth);
  }
  void Append(std::span<const T> values) { Append(values.data(), std::ssize(values)); }

  /// Fills up to `size` with `value`, if the vector is shorter.
  void PadTo(int64_t size, T value) {
    if (size > size_) Fill(size - size_, value);
  }
  void Truncate(int64_t size) { size_ = size; }

  std::shared_ptr<arrow::Buffer> ToBuffer() && {
    return std::move(block_).ToBuffer(std::exchange(size_, 0) * kWidth);
  }

 private:
  static constexpr int64_t kWidth = sizeof(T);

  [[gnu::noinline]] void Move(int64_t capacity) {
    PoolBlock larger(capacity);
    std::memcpy(larger.data(), block_.data(), byte_size());
    block_ = std::move(larger);
  }

  PoolBlock block_;
  int64_t size_ = 0;
};

using ByteVector = PoolVector<uint8_t>;

}  // namespace pennon
