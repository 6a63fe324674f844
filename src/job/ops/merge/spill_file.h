// A merge keeps its values, keys and routes in Lance files in its folder. These types describe
// them.
#pragma once

#include <map>

#include "base/row_set.h"
#include "table/format/fragment.h"

namespace pennon::job {

/// A file whose rows may be grouped: by fragment, by partition or by run.
struct SpillFile {
  struct Section {
    int64_t id = 0;
    /// It begins where the one before ends.
    int64_t end = 0;
  };

  table::DataFile file;
  int64_t rows = 0;
  std::vector<Section> sections;

  /// Check the parser afterwards, here and below.
  static SpillFile Parse(const proto::Message& message);
  std::string Serialize() const;
};

/// Values that fit in memory, and what says where they go. If that is known, `index` has a pair of
/// an address and a position in `values` for each, ascending and in sections by fragment. Otherwise
/// it has the keys that are not null, and their positions.
struct Run {
  SpillFile values;
  SpillFile index;
  /// What a hash table of its keys would take.
  int64_t key_memory = 0;

  static Run Parse(const proto::Message& message);
  std::string Serialize() const;
};

/// Some rows of a spill file, as a task is given them.
struct SpillRange {
  /// Without its sections.
  SpillFile spill;
  Range rows;
  /// For a run's keys: which run it is.
  int64_t run = 0;
  /// For a run's addresses: the values.
  SpillFile values;

  static SpillRange Parse(const proto::Message& message);
  std::string Serialize() const;
};

/// Adds each section to the ranges of its id.
void AddSections(const SpillFile& spill, std::map<int64_t, std::vector<SpillRange>>& by_id,
                 const SpillFile& values = {});

/// What one call of `StagedJob::Write` made. Checkpoints store it.
struct Part {
  std::string nonce;
  std::string name;
  /// Those with null keys too.
  int64_t rows = 0;
  /// The sum of its rows' hashes, which is the same for any order and any cut into parts. Only a
  /// job with an id works it out.
  uint64_t hash = 0;
  std::vector<Run> runs;

  static Result<Part> Parse(std::string_view message);
  std::string Serialize() const;
};

}  // namespace pennon::job
