// Random names. They come from the operating system, so forked processes never share one.
#pragma once

#include <cstdint>
#include <string>

namespace pennon {

uint64_t RandomNumber();

/// A hyphenated version 4 UUID.
std::string RandomUuid();

}  // namespace pennon
