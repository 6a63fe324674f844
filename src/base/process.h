// This process's limits; and telling that another has ended, so that what it left need not wait to
// expire.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pennon {

/// Names this process, with letters, digits and a dot.
std::string ProcessTag();

/// False if it runs, or if that cannot be told from here, as for another machine's.
bool HasEnded(std::string_view tag);

/// How many descriptors this process may have open.
int64_t OpenFileLimit();

}  // namespace pennon
