// A manifest file: one version of a table. Each section is a u32 length and a message.
//
//     the indices          optional
//     the transaction      optional
//     the manifest         says where the other two are
//     i64 position of the manifest section, u16 0, u16 2, "LANC"
#pragma once

#include <chrono>

#include "file/schema.h"
#include "file/version.h"
#include "table/format/fragment.h"

namespace pennon::table {

struct BasePath {
  uint32_t id = 0;
  std::optional<std::string> name;
  /// Whether it has a table's folders, or is a data directory itself.
  bool is_dataset_root = false;
  std::string path;
  std::string other;

  static BasePath Parse(const proto::Message& message);
  std::string Serialize() const;
};

/// An IndexMetadata message. Pennon only ever changes its fragment bitmap.
struct Index {
  std::string name;
  std::vector<int32_t> fields;
  std::string message;
};

struct Manifest {
  /// Stands for the version of a detached commit, which has no place in the table's history.
  static constexpr int64_t kDetached = -1;

  /// 0 for a table that does not exist yet.
  int64_t version = 0;
  std::chrono::system_clock::time_point timestamp;
  file::Schema schema;
  /// By ascending id.
  std::vector<FragmentEntry> fragments;
  std::vector<Index> indices;
  /// The format of new data files.
  file::Version file_version = file::kDefaultVersion;
  uint64_t reader_flags = 0;
  uint64_t writer_flags = 0;
  /// The highest ever used or reserved; -1 if there was none.
  int64_t max_fragment_id = -1;
  uint64_t next_row_id = 0;
  std::vector<BasePath> bases;
  /// The Transaction message that made this version, if it is inline; and the file that has it.
  std::string transaction;
  std::string transaction_file;
  /// Unlike the schema's metadata, it outlives an overwrite.
  file::Metadata table_metadata;
  /// Settings for writers, such as `lance.compaction.target_rows_per_fragment`.
  file::Metadata config;
  /// Empty on the main branch.
  std::string branch;
  /// Unknown fields, to be passed through.
  std::string other;

  /// Refuses, by name, what Pennon cannot read. Fragments are parsed later, and then blame `name`.
  static Result<Manifest> Parse(std::string content, std::string name = "");
  /// Derives the feature flags that follow from the content.
  std::string Serialize() const;

  /// Refuses, by name, what Pennon cannot safely commit on top of.
  Status CheckWritable() const;

  /// The branch that a Manifest message names. The rest of it need not be of a kind that Pennon
  /// reads.
  static Result<std::string> BranchIn(std::string_view message);

  /// Whether descriptors may name blobs that belong to no data file.
  bool has_managed_blobs() const;
  bool stable_row_ids() const;
  /// Whether an index of any kind may hold row addresses, rather than stable row ids.
  bool has_address_indices() const;
  void EnableStableRowIds();
  /// Takes over the feature flags that no later version may lose, not even a restored one.
  void KeepLastingFlags(const Manifest& earlier);

  /// Deleted rows included.
  int64_t physical_rows() const;
  /// Null if there is none.
  const FragmentEntry* FindFragment(int64_t id) const;
  /// Above every id in the schema or in any data file.
  Result<int32_t> NextFieldId() const;
};

/// The ids of `fields` and of all below them.
FieldIds IdsOf(std::span<const file::Field> fields);

}  // namespace pennon::table
