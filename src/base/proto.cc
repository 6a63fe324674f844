#include "base/proto.h"

#include <algorithm>

namespace pennon::proto {
namespace {

constexpr uint64_t kMaxFieldNumber = (1 << 29) - 1;

bool TakeVarint(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 10); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

bool TakeBytes(std::string_view& bytes, uint64_t size, std::string_view& taken) {
  if (size > bytes.size()) return false;
  taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return true;
}

}  // namespace

Message::Iterator& Message::Iterator::operator++() {
  field_.number_ = 0;
  if (rest_.empty()) return *this;
  const std::string_view start = rest_;
  uint64_t tag = 0;
  bool ok = TakeVarint(rest_, tag) && tag >> 3 != 0 && tag >> 3 <= kMaxFieldNumber;
  field_.type_ = tag & 7;
  switch (field_.type_) {
    case Field::kVarint:
      ok = ok && TakeVarint(rest_, field_.value_);
      break;
    case Field::kSized:
      ok = ok && TakeVarint(rest_, field_.value_) &&
           TakeBytes(rest_, field_.value_, field_.payload_);
      break;
    case Field::kFixed64:
    case Field::kFixed32:
      ok = ok && TakeBytes(rest_, field_.type_ == Field::kFixed64 ? 8 : 4, field_.payload_);
      break;
    default:
      ok = false;
  }
  if (ok) {
    field_.number_ = static_cast<uint32_t>(tag >> 3);
    field_.raw_ = start.substr(0, start.size() - rest_.size());
  } else {
    *field_.ok_ = false;
  }
  return *this;
}

Message::Iterator Message::begin() const {
  Iterator first;
  first.rest_ = bytes_;
  first.field_.ok_ = ok_;
  return ++first;
}

std::optional<Field> Message::Find(uint32_t number) const {
  std::optional<Field> last;
  for (const Field& field : *this) {
    if (field.number() == number) last = field;
  }
  return last;
}

uint64_t Message::Int(uint32_t number) const { return Optional<uint64_t>(number).value_or(0); }

int64_t Message::Count(uint32_t number, int64_t limit) const {
  const uint64_t value = Int(number);
  if (value < static_cast<uint64_t>(limit)) return static_cast<int64_t>(value);
  *ok_ = false;
  return 0;
}

std::string_view Message::Text(uint32_t number) const {
  const auto field = Find(number);
  return field ? field->Text() : std::string_view();
}

Message Message::Sub(uint32_t number) const { return {Text(number), ok_}; }

std::vector<Message> Message::Subs(uint32_t number) const {
  std::vector<Message> messages;
  for (const Field& field : *this) {
    if (field.number() == number) messages.push_back(field.Sub());
  }
  return messages;
}

std::vector<uint64_t> Message::Varints(uint32_t number) const {
  std::vector<uint64_t> values;
  for (const Field& field : *this) {
    if (field.number() != number) continue;
    if (field.type_ == Field::kVarint) {
      values.push_back(field.value_);
      continue;
    }
    std::string_view packed = field.Text();
    values.reserve(values.empty() ? packed.size() : 0);
    for (uint64_t value = 0; TakeVarint(packed, value);) values.push_back(value);
    if (!packed.empty()) *ok_ = false;
  }
  return values;
}

std::string Message::Except(std::initializer_list<uint32_t> numbers) const {
  std::string others;
  for (const Field& field : *this) {
    if (std::ranges::find(numbers, field.number()) == numbers.end()) others.append(field.raw());
  }
  return others;
}

Writer& Writer::Varint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
  bytes_.push_back(static_cast<char>(value));
  return *this;
}

}  // namespace pennon::proto
