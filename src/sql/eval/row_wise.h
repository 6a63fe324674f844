// Turns a function of single values into a kernel, for what Arrow lacks or does differently.
//
// Values are `bool`, a number that has the width of the array's type, `std::string_view` for
// strings and binaries, or `Decimal` for the unscaled value of a decimal. The function is not
// called for a row with a null operand, which gives null. It returns a value, an `std::optional`
// to give null, or a `Result` to fail.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <arrow/api.h>
#include <arrow/compute/cast.h>
#include <arrow/util/decimal.h>

#include "sql/eval/node.h"

namespace pennon::sql {

using Decimal = arrow::Decimal256;

/// The same buffers as another type with the same layout.
inline Datum Retyped(const Datum& array, TypePtr type) {
  auto data = array.array()->Copy();
  data->type = std::move(type);
  return data;
}

/// Reads the values of an array, or one value for all rows.
template <typename T>
class ValueReader {
 public:
  ValueReader(std::shared_ptr<arrow::ArrayData> data, bool repeated)
      : data_(std::move(data)),
        validity_(data_->MayHaveNulls() ? Bytes(0) : nullptr),
        values_(Bytes(1)),
        text_(reinterpret_cast<const char*>(Bytes(2))),
        offset_(data_->offset),
        step_(repeated ? 0 : 1),
        wide_(arrow::is_large_binary_like(data_->type->id()) ||
              data_->type->id() == arrow::Type::DECIMAL256) {}

  static Result<ValueReader> Of(const Datum& value, const Rows& rows) {
    if (value.is_array()) return ValueReader(value.array(), /*repeated=*/false);
    ARROW_ASSIGN_OR_RAISE(auto one, arrow::MakeArrayFromScalar(*value.scalar(), 1, rows.pool()));
    return ValueReader(one->data(), /*repeated=*/true);
  }

  bool IsValid(int64_t row) const {
    return validity_ == nullptr || arrow::bit_util::GetBit(validity_, offset_ + row * step_);
  }

  T operator[](int64_t row) const {
    const int64_t i = offset_ + row * step_;
    if constexpr (std::is_same_v<T, bool>) {
      return arrow::bit_util::GetBit(values_, i);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return wide_ ? T(text_ + Load<int64_t>(i), text_ + Load<int64_t>(i + 1))
                   : T(text_ + Load<int32_t>(i), text_ + Load<int32_t>(i + 1));
    } else if constexpr (std::is_same_v<T, Decimal>) {
      return wide_ ? Decimal(values_ + i * sizeof(Decimal))
                   : Decimal(arrow::Decimal128(values_ + i * sizeof(arrow::Decimal128)));
    } else {
      return Load<T>(i);
    }
  }

 private:
  const uint8_t* Bytes(size_t buffer) const {
    const auto& buffers = data_->buffers;
    return buffer < buffers.size() && buffers[buffer] ? buffers[buffer]->data() : nullptr;
  }

  template <typename Stored>
  Stored Load(int64_t i) const {
    return arrow::util::SafeLoadAs<Stored>(values_ + i * sizeof(Stored));
  }

  std::shared_ptr<arrow::ArrayData> data_;
  const uint8_t* validity_;
  const uint8_t* values_;
  const char* text_;
  int64_t offset_;
  int64_t step_;
  bool wide_;
};

/// Builds an array of `type` with a value for each row.
template <typename T>
class ValueWriter {
  static constexpr bool kText = std::is_same_v<T, std::string_view>;
  static constexpr bool kDecimal = std::is_same_v<T, Decimal>;

 public:
  ValueWriter(TypePtr type, const Rows& rows)
      : type_(std::move(type)), rows_(rows), builder_(MakeBuilder(*type_, rows.pool())) {}

  /// Call first.
  Status Start() { return builder_.Reserve(rows_.length()); }

  void AppendNull() { builder_.UnsafeAppendNull(); }

  Status Append(const T& value) {
    if constexpr (kText) {
      if (builder_.value_data_length() + std::ssize(value) > builder_.value_data_capacity()) {
        ARROW_RETURN_NOT_OK(ReserveForRest(std::ssize(value)));
      }
      ARROW_RETURN_NOT_OK(builder_.Append(value));
      if (builder_.value_data_length() > std::numeric_limits<int32_t>::max() &&
          !arrow::is_large_binary_like(type_->id())) {
        return Status::Invalid("the strings of one batch exceed 2 GiB; use smaller batches");
      }
    } else if constexpr (kDecimal) {
      builder_.UnsafeAppend(value.ToBytes().data());  // The low bytes come first.
    } else {
      builder_.UnsafeAppend(value);
    }
    return Status::OK();
  }

  template <typename U>
  Status Append(const std::optional<U>& value) {
    if (value) return Append(*value);
    AppendNull();
    return Status::OK();
  }

  template <typename U>
  Status Append(const Result<U>& value) {
    return value.ok() ? Append(value.ValueUnsafe()) : value.status();
  }

  Result<Datum> Finish() {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, builder_.Finish());
    if constexpr (kText) {
      const TypePtr large = arrow::is_string(*type_) ? arrow::large_utf8() : arrow::large_binary();
      return arrow::compute::Cast(Retyped(array, large), type_, arrow::compute::CastOptions::Safe(),
                                  rows_.context());
    } else {
      return Retyped(array, type_);
    }
  }

 private:
  /// Once a sixteenth of the rows tell how long strings are, this makes room for all at once.
  /// Doubling would copy them, and touch twice as much memory.
  Status ReserveForRest(int64_t next_size) {
    constexpr int64_t kMostGuessed = 256 << 20;
    const int64_t done = builder_.length();
    if (done < 64 || 16 * done < rows_.length()) return Status::OK();
    const int64_t rest = (builder_.value_data_length() / done + 1) * (rows_.length() - done);
    return builder_.ReserveData(next_size + std::min(rest + rest / 8, kMostGuessed));
  }

  static auto MakeBuilder(const arrow::DataType& type, arrow::MemoryPool* pool) {
    if constexpr (kText) {
      return arrow::LargeBinaryBuilder(pool);
    } else if constexpr (kDecimal) {
      return arrow::FixedSizeBinaryBuilder(arrow::fixed_size_binary(type.byte_width()), pool);
    } else {
      return typename arrow::CTypeTraits<T>::BuilderType(pool);
    }
  }

  TypePtr type_;
  const Rows& rows_;
  decltype(MakeBuilder(*type_, nullptr)) builder_;
};

/// Calls `function(row)` for each row in order, and returns the results as an array of `type`.
template <typename Out, typename Function>
Result<Datum> ForEachRow(const TypePtr& type, const Rows& rows, Function function) {
  ValueWriter<Out> writer(type, rows);
  ARROW_RETURN_NOT_OK(writer.Start());
  for (int64_t row = 0; row < rows.length(); ++row) {
    ARROW_RETURN_NOT_OK(writer.Append(function(row)));
  }
  return writer.Finish();
}

/// Calls `function(In...)` for each row of `args`, and returns the results as an array of `type`.
template <typename Out, typename... In, typename Function>
Result<Datum> MapRows(const TypePtr& type, const Datums& args, const Rows& rows,
                      Function function) {
  const auto loop = [&](const Result<ValueReader<In>>&... readers) -> Result<Datum> {
    ARROW_RETURN_NOT_OK((readers.status() & ...));
    ValueWriter<Out> writer(type, rows);
    ARROW_RETURN_NOT_OK(writer.Start());
    for (int64_t row = 0; row < rows.length(); ++row) {
      if ((readers.ValueUnsafe().IsValid(row) && ...)) {
        ARROW_RETURN_NOT_OK(writer.Append(function(readers.ValueUnsafe()[row]...)));
      } else {
        writer.AppendNull();
      }
    }
    return writer.Finish();
  };
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return loop(ValueReader<In>::Of(args[kIndex], rows)...);
  }(std::index_sequence_for<In...>());
}

template <typename T>
inline constexpr Fails kFailsReturning = Fails::kNever;
template <typename T>
inline constexpr Fails kFailsReturning<Result<T>> = Fails::kSometimes;

/// A node that runs `MapRows`. Each batch gets its own copy of `function`, which may thus keep
/// scratch space.
template <typename Out, typename... In, typename Function>
NodePtr RowWise(const TypePtr& type, Nodes operands, Function function) {
  return Apply(
      type, std::move(operands),
      [type, function](const Datums& args, Rows& rows) {
        return MapRows<Out, In...>(type, args, rows, function);
      },
      kFailsReturning<std::invoke_result_t<Function&, In...>>);
}

}  // namespace pennon::sql
