#pragma once

#include <map>
#include <optional>
#include <string>

namespace pennon::table {

/// The states of fragments in which a computed column had no stale row. They are only a cache:
/// without them a refresh reads more, and computes the same.
class Seals {
 public:
  struct Seal {
    /// Whether the fragment may have rows that failed or were corrected, which only a read can
    /// find.
    bool has_exceptions = false;
  };

  /// Text that it cannot read gives no seals.
  static Seals Parse(std::string_view text);
  std::string Serialize() const;

  /// A digest is what `BoundDefinition::DigestOf` gives.
  std::optional<Seal> Find(uint64_t digest) const;
  void Add(uint64_t digest, Seal seal) { seals_[digest] = seal; }
  size_t size() const { return seals_.size(); }
  bool empty() const { return seals_.empty(); }

  /// The version on top of which they were recorded.
  int64_t version = 0;

 private:
  std::map<uint64_t, Seal> seals_;
};

}  // namespace pennon::table
