#include "file/dictionary.h"

#include <random>

namespace pennon::file {
namespace {

/// Numbers values in the order in which they are first seen.
class Numbering {
 public:
  explicit Numbering(const ValueType& type) : items_(type), slots_(kFirstSlots) {}

  /// `value` lies in a `ByteVector`, whose slack makes reading a whole word safe.
  uint32_t Add(Bytes value) {
    const Slot wanted{Key(value), static_cast<uint32_t>(value.size())};
    for (size_t place = Place(wanted);; place = (place + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[place];
      if (slot.number == kFree) return Insert(place, wanted, value);
      if (slot.key == wanted.key && slot.size == wanted.size &&
          (value.size() <= sizeof slot.key || AsText(items_[slot.number]) == AsText(value))) {
        return slot.number;
      }
    }
  }

  Values& items() { return items_; }

 private:
  static constexpr size_t kFirstSlots = 1024;
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    /// A value of up to eight bytes itself, or else its hash.
    uint64_t key = 0;
    uint32_t size = 0;
    uint32_t number = kFree;
  };

  static uint64_t Key(Bytes value) {
    if (value.size() > sizeof(uint64_t)) return std::hash<std::string_view>()(AsText(value));
    return value.empty() ? 0
                         : Load<uint64_t>(value.data()) & ~uint64_t{0} >> (64 - 8 * value.size());
  }

  size_t Place(const Slot& slot) const {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return (slot.key ^ slot.key >> 32) * kGoldenRatio >> (64 - std::countr_zero(slots_.size()));
  }

  [[gnu::noinline]] uint32_t Insert(size_t place, Slot slot, Bytes value) {
    slot.number = static_cast<uint32_t>(items_.count);
    slots_[place] = slot;
    items_.Push(value);
    if (3 * items_.count < std::ssize(slots_)) return slot.number;
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.number == kFree) continue;
      for (place = Place(old); slots_[place].number != kFree;) place = (place + 1) % slots_.size();
      slots_[place] = old;
    }
    return slot.number;
  }

  Values items_;
  std::vector<Slot> slots_;
};

}  // namespace

std::optional<Dictionary> BuildDictionary(const ValueType& type, const Values& values,
                                          int64_t max_items) {
  Numbering numbering(type);
  PoolVector<uint32_t> indices(values.count);
  for (int64_t i = 0; i < values.count; ++i) {
    indices[i] = numbering.Add(values[i]);
    if (indices[i] >= max_items) return std::nullopt;
  }
  return Dictionary{std::move(numbering.items()), std::move(indices)};
}

// Chao's estimate, from how many values a sample has once and twice. It errs low, and common values
// do not mislead it. The sample is sized to have about 64 pairs at the limit.
bool MayHaveFewDistinct(const ValueType& type, const Values& values, int64_t max_items) {
  const auto picks = static_cast<int64_t>(std::sqrt(128 * double(max_items)));
  if (4 * picks > values.count) return true;
  Numbering numbering(type);
  std::minstd_rand random;  // Not seeded, so that files are reproducible.
  std::vector<int64_t> seen(picks);
  for (int64_t i = 0; i < picks; ++i) {
    ++seen[numbering.Add(values[static_cast<int64_t>(random()) % values.count])];
  }
  const int64_t once = std::ranges::count(seen, 1);
  const int64_t twice = std::ranges::count(seen, 2);
  return numbering.items().count + once * (once - 1) / (2 * (twice + 1)) <
         max_items + max_items / 4;
}

Result<Dictionary> Unify(const ValueType& type, const Values& items,
                         std::span<const uint32_t> indices, int64_t max_items) {
  Dictionary unified{.indices = PoolVector<uint32_t>(std::ssize(indices))};
  if (auto all = BuildDictionary(type, items, max_items)) {
    // Without any item, every slot is null.
    std::ranges::transform(indices, unified.indices.begin(), [&](uint32_t index) {
      return items.count > 0 ? all->indices[index] : 0;
    });
    unified.items = std::move(all->items);
    return unified;
  }
  Numbering used(type);
  std::ranges::transform(indices, unified.indices.begin(),
                         [&](uint32_t index) { return used.Add(items[index]); });
  if (used.items().count > max_items) {
    return Status::CapacityError("more than ", max_items, " distinct values for one dictionary");
  }
  unified.items = std::move(used.items());
  return unified;
}

}  // namespace pennon::file
