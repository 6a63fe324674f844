// A bucket as a `Store`. Requests go through libcurl, since Arrow's file systems have no
// conditional write, no copy of a range and no read into several buffers, and write marker objects
// when they delete.
#pragma once

#include "io/object/client.h"

namespace pennon::io {

/// With a `refusal`, which says why, the store is only read.
std::shared_ptr<Store> MakeObjectStore(std::shared_ptr<const Client> client,
                                       std::string refusal = "");

}  // namespace pennon::io
