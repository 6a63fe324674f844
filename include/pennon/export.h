#pragma once

/// Marks what the library exports.
#define PENNON_EXPORT __attribute__((visibility("default")))
