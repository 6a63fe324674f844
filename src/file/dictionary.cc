#include "file/dictionary.h"

#include <random>

namespace pennon::file {
namespace {

/// A value of up to eight bytes itself, or else its hash. `value` lies in a `ByteVector`, whose
/// slack makes reading a whole word safe.
inline uint64_t KeyOf(Bytes value) {
  if (value.size() > sizeof(uint64_t)) return std::hash<std::string_view>()(AsText(value));
  return Load<uint64_t>(value.data()) & ~(~uint64_t{0} << 4 * value.size() << 4 * value.size());
}

/// Where to look first in a table of `size` places, which is a power of two.
size_t PlaceOf(uint64_t key, size_t size) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return (key ^ key >> 32) * kGoldenRatio >> (64 - std::countr_zero(size));
}

/// Numbers values in the order in which they are first seen.
class Numbering {
 public:
  /// Each collision is a mispredicted branch, so many values are worth a sparse table.
  Numbering(const ValueType& type, int64_t values)
      : items_(type), slots_(std::bit_ceil(std::clamp<size_t>(values / 8, 256, 8192))) {}

  [[gnu::always_inline]] uint32_t Add(Bytes value) {
    const Slot wanted{KeyOf(value), static_cast<uint32_t>(value.size())};
    const size_t size = slots_.size();
    for (size_t place = PlaceOf(wanted.key, size);; place = (place + 1) & (size - 1)) {
      const Slot& slot = slots_[place];
      if (slot.number == kFree) return Insert(place, wanted, value);
      if (slot.key == wanted.key && slot.size == wanted.size &&
          (value.size() <= sizeof slot.key || AsText(items_[slot.number]) == AsText(value))) {
        return slot.number;
      }
    }
  }

  /// Numbers the values from `first` on, up to one that is new, long or out of its first place.
  /// Returns that one's index, or `count`. With no call in it, this loop stays in registers.
  template <typename ValueAt>
  int64_t NumberKnown(ValueAt value_at, int64_t first, int64_t count, uint32_t* numbers) const {
    const Slot* slots = slots_.data();
    const size_t size = slots_.size();
    for (; first < count; ++first) {
      const Bytes value = value_at(first);
      if (value.size() > sizeof(uint64_t)) break;
      const uint64_t key = KeyOf(value);
      const Slot& slot = slots[PlaceOf(key, size)];
      if (slot.key != key || slot.size != value.size()) break;
      numbers[first] = slot.number;
    }
    return first;
  }

  Values& items() { return items_; }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    uint64_t key = 0;
    uint32_t size = kFree;
    uint32_t number = kFree;
  };

  [[gnu::noinline]] uint32_t Insert(size_t place, Slot slot, Bytes value) {
    slot.number = static_cast<uint32_t>(items_.count);
    slots_[place] = slot;
    items_.Push(value);
    if (3 * items_.count < std::ssize(slots_)) return slot.number;
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.number == kFree) continue;
      place = PlaceOf(old.key, slots_.size());
      while (slots_[place].number != kFree) place = (place + 1) & (slots_.size() - 1);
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
  Numbering numbering(type, values.count);
  PoolVector<uint32_t> indices(values.count);
  const auto number_all = [&numbering, max_items, count = values.count,
                           to = indices.data()](auto value_at) {
    for (int64_t i = 0; (i = numbering.NumberKnown(value_at, i, count, to)) < count; ++i) {
      to[i] = numbering.Add(value_at(i));
      if (to[i] >= max_items) return false;
    }
    return true;
  };
  // A loop for each kind, so that only strings pay for having sizes of their own.
  const uint8_t* bytes = values.bytes.data();
  const auto word_at = [=]<typename Word>(Word) {
    return [=](int64_t i) { return Bytes(bytes + i * sizeof(Word), sizeof(Word)); };
  };
  const auto string_at = [bytes, offsets = values.offsets.data()](int64_t i) {
    return Bytes(bytes + offsets[i], bytes + offsets[i + 1]);
  };
  const bool few =
      values.variable() ? number_all(string_at)
      : type.word() ? VisitWord(values.width, [&](auto word) { return number_all(word_at(word)); })
                    : number_all([&](int64_t i) { return values[i]; });
  if (!few) return std::nullopt;
  return Dictionary{std::move(numbering.items()), std::move(indices)};
}

// Chao's estimate, from how many values a sample has once and twice. It errs low, and common values
// do not mislead it. The sample is sized to have about 64 pairs at the limit.
bool MayHaveFewDistinct(const Values& values, int64_t max_items) {
  const auto picks = static_cast<int64_t>(std::sqrt(128 * double(max_items)));
  if (4 * picks > values.count) return true;
  // The picks miss the cache. In a loop of their own they do so together.
  std::minstd_rand random;  // Not seeded, so that files are reproducible.
  std::vector<Bytes> sample(picks);
  for (Bytes& value : sample) {
    value = values[static_cast<int64_t>(random()) % values.count];
    __builtin_prefetch(value.data());
  }
  // In an estimate, values may pass for equal if they have the same size and start.
  constexpr size_t kTellingBytes = 128;
  std::vector<uint64_t> keys(std::bit_ceil(4 * sample.size()));
  std::vector<uint32_t> seen(keys.size());
  for (const Bytes value : sample) {
    const uint64_t key = KeyOf(value.first(std::min(value.size(), kTellingBytes))) + value.size();
    size_t place = PlaceOf(key, keys.size());
    while (seen[place] > 0 && keys[place] != key) place = (place + 1) & (keys.size() - 1);
    keys[place] = key;
    ++seen[place];
  }
  const int64_t distinct = std::ssize(seen) - std::ranges::count(seen, 0);
  const int64_t once = std::ranges::count(seen, 1);
  const int64_t twice = std::ranges::count(seen, 2);
  return distinct + once * (once - 1) / (2 * (twice + 1)) < max_items + max_items / 4;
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
  Numbering used(type, std::ssize(indices));
  std::ranges::transform(indices, unified.indices.begin(),
                         [&](uint32_t index) { return used.Add(items[index]); });
  if (used.items().count > max_items) {
    return Status::CapacityError("more than ", max_items, " distinct values for one dictionary");
  }
  unified.items = std::move(used.items());
  return unified;
}

}  // namespace pennon::file
