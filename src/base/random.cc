#include "base/random.h"

#include <unistd.h>

#include <random>

namespace pennon {

uint64_t RandomNumber() {
  // Not through `random_device`, which lacks this source in conda-forge's libstdc++.
  if (uint64_t number = 0; getentropy(&number, sizeof number) == 0) return number;
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

std::string RandomUuid() {
  std::string uuid = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
  uint64_t bits = 0;
  int digits = 0;
  for (char& place : uuid) {
    if (place != 'x' && place != 'y') continue;
    bits = digits++ % 16 == 0 ? RandomNumber() : bits >> 4;
    place = "0123456789abcdef"[place == 'x' ? bits & 15 : 8 | (bits & 3)];
  }
  return uuid;
}

}  // namespace pennon
