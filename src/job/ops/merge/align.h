#pragma once

#include "job/ops/merge/scratch.h"
#include "job/output/fragment_writer.h"
#include "table/commit/edits.h"

namespace pennon::job {

struct Aligned {
  Receipt receipt;
  /// The live rows that have a value in the source, whether or not an edit stays in its place.
  int64_t matched = 0;
};

/// The new file of one fragment of a merge, and what its writer refers to.
struct AlignedFile {
  /// `rows` is about how many of the fragment's rows get a value, which decides whether they move.
  static Result<std::unique_ptr<AlignedFile>> Open(Scratch& scratch, table::DataSettings settings,
                                                   const table::FragmentEntry& entry,
                                                   const table::Edits& edits, int64_t rows);
  Result<Aligned> Finish(int64_t matched);

  const Spec& spec;
  const table::Fragment fragment;
  const table::DataSettings settings;
  const KeptCells kept;
  io::UncommittedFiles& files;
  const bool moves_rows;
  FragmentWriter writer{spec, settings, fragment,
                        kept, files,    moves_rows ? std::optional<int64_t>(0) : std::nullopt};
};

/// Makes one fragment's file from the sections of runs that name it. Values for deleted rows are
/// left out, and an address that occurs twice is an error.
Result<Aligned> Align(Scratch& scratch, table::DataSettings settings,
                      const table::FragmentEntry& entry, const table::Edits& edits,
                      std::span<const SpillRange> routes);

}  // namespace pennon::job
