#pragma once

#include "file/compression.h"
#include "file/schema.h"

namespace pennon::file {

/// What a field's `lance-encoding:` metadata asks of the writer.
struct Hints {
  enum class Choice : uint8_t { kAuto, kOff, kOn };

  /// Bit-packing, runs and FSST are all off.
  bool plain = false;
  bool fsst = false;
  std::optional<Compression> general;
  Choice byte_split = Choice::kAuto;
  Choice full_zip = Choice::kAuto;
  /// Runs are used only if there are fewer than this many for each value.
  double max_runs = 1;
  int64_t string_chunk_bytes = 4096;
  /// A dictionary has at most one item for this many values.
  double dictionary_divisor = 2;
  /// A dictionary must bring the page below this share of its size.
  double dictionary_ratio = 0.8;
  std::optional<Compression> dictionary_compression = Compression{codec::Compressor::kLz4};

  /// Refuses a value that it does not understand. Unknown keys are someone else's.
  static Result<Hints> Parse(const Metadata& settings);
};

/// The field's `lance-encoding:` metadata without that prefix, over that of the fields around it.
Metadata SettingsOf(const Field& field, Metadata inherited);

}  // namespace pennon::file
