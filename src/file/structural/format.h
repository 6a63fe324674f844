// File formats 2.1 and 2.2, where each leaf is one column that carries its ancestors' structure.
#pragma once

#include "file/formats.h"

namespace pennon::file::structural {

extern const Format kFormat;

}  // namespace pennon::file::structural
