#pragma once

#include <string>
#include <vector>

namespace pennon::fuzz {

/// Small files from our writer, in each format, that between them use every layout and encoding.
std::vector<std::string> FileSeeds();

}  // namespace pennon::fuzz
