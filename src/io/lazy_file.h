#pragma once

#include "io/location.h"

namespace pennon::io {

/// A file of known size that is open only during each read, so that there can be any number.
std::shared_ptr<ReadableFile> OpenLazily(Location location, int64_t size);

}  // namespace pennon::io
