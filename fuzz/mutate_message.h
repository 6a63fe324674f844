#pragma once

#include "target.h"

namespace pennon::fuzz {

/// Changes one field of a protobuf message, at any depth, and keeps the lengths around it right.
/// Blind changes rarely get past those lengths.
void MutateMessage(std::string& message, Mutator& mutator);

}  // namespace pennon::fuzz
