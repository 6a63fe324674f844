// The protobuf wire format, without schemas: messages are read and written by field number.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace pennon::proto {

class Message;

/// One field of a message. Asking for a value of the wrong wire type fails the `Parser`.
class Field {
 public:
  uint32_t number() const { return number_; }
  uint64_t Int() const { return Expect(kVarint) ? value_ : 0; }
  std::string_view Text() const { return Expect(kSized) ? payload_ : std::string_view(); }
  Message Sub() const;
  /// The whole field, with its tag.
  std::string_view raw() const { return raw_; }

 private:
  friend class Message;
  enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

  bool Expect(WireType type) const {
    if (type_ != type) *ok_ = false;
    return type_ == type;
  }

  uint32_t number_ = 0;
  uint8_t type_ = 0;
  uint64_t value_ = 0;
  std::string_view payload_;
  std::string_view raw_;
  bool* ok_ = nullptr;
};

/// A view of a message, valid while its bytes and its `Parser` live. Damage reads as absent fields
/// and fails the parser, so a whole message needs one check, before its values are used.
///
/// The lookups by number take the last occurrence, and each walks the message.
class Message {
 public:
  class Iterator {
   public:
    const Field& operator*() const { return field_; }
    Iterator& operator++();
    bool operator==(std::default_sentinel_t) const { return field_.number_ == 0; }

   private:
    friend class Message;
    std::string_view rest_;
    Field field_;
  };

  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

  std::optional<Field> Find(uint32_t number) const;
  bool Has(uint32_t number) const { return Find(number).has_value(); }
  uint64_t Int(uint32_t number) const;
  /// An unsigned count, size or position. One that does not fit below `limit` fails the parser.
  int64_t Count(uint32_t number, int64_t limit = kMaxCount) const;
  std::string_view Text(uint32_t number) const;
  Message Sub(uint32_t number) const;
  /// The messages of a repeated field.
  std::vector<Message> Subs(uint32_t number) const;

  /// A field with explicit presence.
  template <typename T>
  std::optional<T> Optional(uint32_t number) const {
    const auto field = Find(number);
    return field ? std::optional(static_cast<T>(field->Int())) : std::nullopt;
  }

  /// A repeated integer field, packed or not.
  template <typename T>
  std::vector<T> Ints(uint32_t number) const {
    const std::vector<uint64_t> values = Varints(number);
    return {values.begin(), values.end()};
  }

  /// All other fields, as stored, for passing through.
  std::string Except(std::initializer_list<uint32_t> numbers) const;

  std::string_view bytes() const { return bytes_; }

  /// Leaves room to add counts, and to multiply them by small numbers, without overflow.
  static constexpr int64_t kMaxCount = int64_t{1} << 56;

 private:
  friend class Field;
  friend class Parser;
  Message(std::string_view bytes, bool* ok) : bytes_(bytes), ok_(ok) {}

  std::vector<uint64_t> Varints(uint32_t number) const;

  std::string_view bytes_;
  bool* ok_;
};

inline Message Field::Sub() const { return {Text(), ok_}; }

/// Remembers whether any message read through it was damaged.
class Parser {
 public:
  Parser() = default;
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  Message Parse(std::string_view bytes) { return {bytes, &ok_}; }

  Status Check(std::string_view what) const {
    return ok_ ? Status::OK() : Corrupt(what, " is malformed");
  }

 private:
  bool ok_ = true;
};

/// Builds a message. As in proto3, zeros and empty strings are left out unless their presence
/// counts. Negative numbers take ten bytes.
class Writer {
 public:
  template <typename T>
  Writer& Int(uint32_t number, T value) {
    return value == T{} ? *this : Optional(number, std::optional(value));
  }

  template <typename T>
  Writer& Optional(uint32_t number, std::optional<T> value) {
    if (value) Varint(uint64_t{number} << 3).Varint(static_cast<uint64_t>(*value));
    return *this;
  }

  template <typename Integers>
  Writer& Ints(uint32_t number, const Integers& values) {
    Writer packed;
    for (const auto value : values) packed.Varint(static_cast<uint64_t>(value));
    return Text(number, packed.bytes_);
  }

  Writer& Text(uint32_t number, std::string_view text) {
    return text.empty() ? *this : Sub(number, text);
  }

  /// Written even if it is empty, since it may select a case of a oneof.
  Writer& Sub(uint32_t number, std::string_view message) {
    return Varint(uint64_t{number} << 3 | 2).Varint(message.size()).Raw(message);
  }
  Writer& Sub(uint32_t number, const Writer& message) { return Sub(number, message.bytes_); }

  /// Appends fields that are already encoded.
  Writer& Raw(std::string_view fields) {
    bytes_.append(fields);
    return *this;
  }

  std::string Finish() { return std::move(bytes_); }

 private:
  Writer& Varint(uint64_t value);

  std::string bytes_;
};

}  // namespace pennon::proto
