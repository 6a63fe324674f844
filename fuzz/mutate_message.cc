#include "mutate_message.h"

#include <array>

#include "base/proto.h"

namespace pennon::fuzz {
namespace {

/// Nothing, unless all of `bytes` is a message.
std::vector<std::string> Split(std::string_view bytes) {
  proto::Parser parser;
  std::vector<std::string> fields;
  for (const proto::Field& field : parser.Parse(bytes)) fields.emplace_back(field.raw());
  return parser.Check("").ok() ? fields : std::vector<std::string>();
}

uint64_t OtherNumber(uint64_t number, Mutator& mutator) {
  const uint64_t power = uint64_t{1} << mutator.Below(64);
  const std::array<uint64_t, 8> choices = {mutator.Below(18), number + 1, number - 1, number * 2,
                                           number / 2,        power,      power - 1,  ~number};
  return choices[mutator.Below(choices.size())];
}

/// Type names hold their sizes as text.
void MutateText(std::string& text, Mutator& mutator) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t first = text.find_first_of(kDigits, mutator.Below(text.size() + 1));
  if (first == std::string::npos || mutator.Below(2) == 0) return mutator.scramble(text);
  text.replace(first, text.find_first_not_of(kDigits, first) - first,
               std::to_string(OtherNumber(8, mutator)));
}

std::string MutateField(std::string_view stored, Mutator& mutator) {
  proto::Parser parser;
  const proto::Field field = *parser.Parse(stored).begin();
  const uint32_t number = mutator.Below(24) == 0 ? 1 + mutator.Below(16) : field.number();
  if ((stored[0] & 7) == 0) {
    return proto::Writer().Int(number, OtherNumber(field.Int(), mutator)).Finish();
  }
  std::string payload(field.Text());
  std::vector<uint64_t> packed = parser.Parse(stored).Ints<uint64_t>(field.number());
  if (!Split(payload).empty() && mutator.Below(16) != 0) {
    MutateMessage(payload, mutator);
  } else if (!packed.empty() && packed.size() < 8 && mutator.Below(2) == 0) {
    uint64_t& one = packed[mutator.Below(packed.size())];
    one = OtherNumber(one, mutator);
    return proto::Writer().Ints(number, packed).Finish();
  } else if (number == field.number()) {
    MutateText(payload, mutator);
  }
  return proto::Writer().Sub(number, payload).Finish();
}

}  // namespace

void MutateMessage(std::string& message, Mutator& mutator) {
  std::vector<std::string> fields = Split(message);
  const size_t choice = mutator.Below(40);
  if (fields.empty() || choice == 0) {
    message += proto::Writer().Int(1 + mutator.Below(12), OtherNumber(1, mutator)).Finish();
    return;
  }
  std::string& field = fields[mutator.Below(fields.size())];
  if (choice == 1) {
    field.clear();
  } else if (choice == 2) {
    field += fields[mutator.Below(fields.size())];
  } else {
    field = MutateField(field, mutator);
  }
  message.clear();
  for (const std::string& kept : fields) message += kept;
}

}  // namespace pennon::fuzz
