#include "io/s3/sha256.h"

#include <array>
#include <bit>
#include <cmath>

#include "base/bytes.h"

namespace pennon::io::s3 {
namespace {

constexpr size_t kBlock = 64;
using State = std::array<uint32_t, 8>;

/// The first 32 bits after the point in the square roots and the cube roots of the first primes.
struct Constants {
  State initial{};
  std::array<uint32_t, 64> rounds{};

  Constants() {
    const auto fraction = [](double root) {
      return static_cast<uint32_t>(std::ldexp(root - std::floor(root), 32));
    };
    for (size_t number = 2, found = 0; found < rounds.size(); ++number) {
      size_t divisor = 2;
      while (number % divisor != 0) ++divisor;
      if (divisor < number) continue;
      if (found < initial.size()) initial[found] = fraction(std::sqrt(number));
      rounds[found++] = fraction(std::cbrt(number));
    }
  }
};

void Absorb(const Constants& constants, std::string_view blocks, State& state) {
  using std::rotr;
  for (; !blocks.empty(); blocks.remove_prefix(kBlock)) {
    std::array<uint32_t, 64> words{};
    for (size_t i = 0; i < 16; ++i) words[i] = __builtin_bswap32(Load<uint32_t>(&blocks[4 * i]));
    for (size_t i = 16; i < words.size(); ++i) {
      const uint32_t far = words[i - 15];
      const uint32_t near = words[i - 2];
      words[i] = words[i - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ (far >> 3)) + words[i - 7] +
                 (rotr(near, 17) ^ rotr(near, 19) ^ (near >> 10));
    }
    State next = state;
    for (size_t i = 0; i < words.size(); ++i) {
      const auto [a, b, c, d, e, f, g, h] = next;
      const uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) +
                             constants.rounds[i] + words[i];
      const uint32_t second =
          (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      next = {first + second, a, b, c, d + first, e, f, g};
    }
    for (size_t i = 0; i < state.size(); ++i) state[i] += next[i];
  }
}

}  // namespace

std::string Sha256(std::string_view message) {
  static const Constants constants;
  State state = constants.initial;
  const size_t whole = message.size() / kBlock * kBlock;
  Absorb(constants, message.substr(0, whole), state);
  std::string tail = std::string(message.substr(whole)) + '\x80';
  tail.resize(tail.size() + 8 <= kBlock ? kBlock : 2 * kBlock);
  pennon::Store(&tail[tail.size() - 8], __builtin_bswap64(message.size() * 8));
  Absorb(constants, tail, state);
  for (uint32_t& word : state) word = __builtin_bswap32(word);
  return {reinterpret_cast<const char*>(state.data()), sizeof state};
}

std::string HmacSha256(std::string key, std::string_view message) {
  if (key.size() > kBlock) key = Sha256(key);
  key.resize(kBlock);
  const auto padded = [&](char pad) {
    std::string block = key;
    for (char& byte : block) byte ^= pad;
    return block;
  };
  return Sha256(padded(0x5c) + Sha256(padded(0x36).append(message)));
}

}  // namespace pennon::io::s3
