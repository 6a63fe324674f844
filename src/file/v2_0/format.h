// File format 2.0, where every list and struct has a column of its own before its children's.
#pragma once

#include "file/formats.h"

namespace pennon::file::v2_0 {

extern const Format kFormat;

}  // namespace pennon::file::v2_0
