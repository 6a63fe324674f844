#include "table/computed/seals.h"

#include <arrow/util/base64.h>

#include "base/bytes.h"

namespace pennon::table {

Seals Seals::Parse(std::string_view text) {
  const arrow::Result<std::string> bytes = arrow::util::base64_decode(text);
  Seals parsed;
  if (!bytes.ok() || bytes->empty() || bytes->size() % sizeof(uint64_t) != 0) return parsed;
  parsed.version = std::max<int64_t>(0, Load<int64_t>(bytes->data()));
  for (size_t at = sizeof(uint64_t); at < bytes->size(); at += sizeof(uint64_t)) {
    const auto word = Load<uint64_t>(bytes->data() + at);
    parsed.seals_.emplace_hint(parsed.seals_.end(), word & ~uint64_t{1}, Seal{(word & 1) != 0});
  }
  return parsed;
}

std::string Seals::Serialize() const {
  std::string bytes;
  AppendInteger(bytes, version);
  for (const auto& [digest, seal] : seals_) {
    AppendInteger(bytes, digest | (seal.has_exceptions ? 1 : 0));
  }
  return arrow::util::base64_encode(bytes);
}

std::optional<Seals::Seal> Seals::Find(uint64_t digest) const {
  const auto found = seals_.find(digest);
  return found == seals_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace pennon::table
