#pragma once

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include "base/bytes.h"
#include "file/row_hashes.h"

namespace pennon::job {

/// Hashes and compares the rows of a batch in the form of `keys.h`, which must outlive it.
class KeyBytes {
 public:
  explicit KeyBytes(const arrow::RecordBatch& keys) {
    for (int i = 0; i + 1 < keys.num_columns(); ++i) {
      const arrow::ArrayData& data = *keys.column_data(i);
      const bool varies = arrow::is_binary_like(data.type->id());
      columns_.push_back(
          {.values = data.GetValues<uint8_t>(varies ? 2 : 1, 0),
           .offsets = varies ? data.GetValues<int32_t>(1, 0) : nullptr,
           .first = data.offset,
           .width = data.type->id() == arrow::Type::BOOL ? kBit : data.type->byte_width()});
    }
  }

  /// The same in every process of one release, which is all that the tasks of a plan need.
  uint64_t Hash(int64_t row) const {
    uint64_t hash = 0;
    for (const Column& column : columns_) {
      hash += column.is_word() ? column.Word(row) : file::HashOf(column.At(row));
      hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
      hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9;
      hash ^= hash >> 32;
    }
    return hash;
  }

  /// `other` has the same types.
  bool Equal(int64_t row, const KeyBytes& other, int64_t other_row) const {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Column& left = columns_[i];
      const Column& right = other.columns_[i];
      const bool same = left.is_word() ? left.Word(row) == right.Word(other_row)
                                       : left.At(row) == right.At(other_row);
      if (!same) return false;
    }
    return true;
  }

  /// Whether a key is a single integer of at most 64 bits, which `Word` gives.
  bool is_word() const { return columns_.size() == 1 && columns_[0].is_word(); }
  uint64_t Word(int64_t row) const { return columns_[0].Word(row); }

  void Prefetch(int64_t row) const {
    for (const Column& column : columns_) {
      if (column.width != kBit) __builtin_prefetch(column.At(row).data());
    }
  }

 private:
  static constexpr int kBit = -2;

  struct Column {
    const uint8_t* values;
    /// Null if the values have one width.
    const int32_t* offsets;
    int64_t first;
    int width;

    bool is_word() const { return width == 8 || width == 4 || width == kBit; }

    uint64_t Word(int64_t row) const {
      if (width == 8) return Load<uint64_t>(values + 8 * (first + row));
      if (width == 4) return Load<uint32_t>(values + 4 * (first + row));
      return arrow::bit_util::GetBit(values, first + row) ? 1 : 0;
    }

    std::string_view At(int64_t row) const {
      row += first;
      const int64_t begin = offsets != nullptr ? offsets[row] : row * width;
      const int64_t size = offsets != nullptr ? offsets[row + 1] - begin : width;
      return AsText({values + begin, static_cast<size_t>(size)});
    }
  };

  std::vector<Column> columns_;
};

}  // namespace pennon::job
