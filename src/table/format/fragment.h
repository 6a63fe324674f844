// The DataFragment message: a run of rows, and the files that hold their columns.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "base/proto.h"

namespace pennon::table {

using FieldIds = std::set<int32_t>;

/// Stands for a field whose values are now in another file.
inline constexpr int32_t kTombstone = -2;

/// What a table with stable row ids keeps for each row. The numbers are the field ids under which a
/// data file lists it, if it is spilled from the manifest.
enum class Lineage : int8_t { kRowIds = -3, kCreatedAt = -4, kUpdatedAt = -5 };
inline constexpr std::array kLineages{Lineage::kRowIds, Lineage::kCreatedAt, Lineage::kUpdatedAt};

struct DataFile {
  /// Relative to the data directory.
  std::string path;
  std::vector<int32_t> fields;
  /// Parallel to `fields`; -1 for a field without a column of its own.
  std::vector<int32_t> columns;
  uint32_t major = 0;
  uint32_t minor = 0;
  /// 0 if it is not known.
  int64_t size = 0;
  std::optional<uint32_t> base_id;
  /// Unknown fields, to be passed through.
  std::string other;
  /// The number of its blob sidecars. Only its writer knows that; a manifest does not store it.
  int64_t sidecars = 0;

  /// Check the parser afterwards.
  static DataFile Parse(const proto::Message& message);
  std::string Serialize() const;
};

struct DeletionFile {
  /// A Roaring bitmap, or else an Arrow file.
  bool bitmap = false;
  uint64_t read_version = 0;
  uint64_t id = 0;
  /// 0 if it is not known.
  int64_t rows = 0;
  std::optional<uint32_t> base_id;
  std::string other;
  /// The bitmap, if the manifest holds it. Then there is no file.
  std::optional<std::string> inline_bitmap;

  /// Its name in the directory of deletions.
  std::string Name(int64_t fragment_id) const;
  bool operator==(const DeletionFile&) const = default;
};

/// Where one of a fragment's lineages is.
struct StoredSequence {
  enum class In : uint8_t { kManifest, kRangeOfFile, kColumn };

  In in = In::kManifest;
  /// The message itself, an ExternalFile message, or nothing.
  std::string bytes;
};

struct Fragment {
  int64_t id = 0;
  std::vector<DataFile> files;
  std::optional<DeletionFile> deletions;
  /// Deleted rows included.
  int64_t physical_rows = 0;
  /// These three exist in tables with stable row ids.
  std::optional<StoredSequence> row_ids;
  std::optional<StoredSequence> updated_at;
  std::optional<StoredSequence> created_at;
  std::string other;

  static Result<Fragment> Parse(std::string_view message);
  std::string Serialize() const;

  /// Equal for two states of a fragment exactly if the same files hold these fields.
  std::string Signature(const FieldIds& fields) const;

  const std::optional<StoredSequence>& Stored(Lineage lineage) const;
  /// The field ids of the lineages that are read from its data files.
  FieldIds SpilledFields() const;

  /// Tombstones `ids` in every file, and drops the files that are left with none of `live` and no
  /// spilled lineage.
  void Retire(const FieldIds& ids, const FieldIds& live);
};

/// The bytes in which entries lie.
struct EntrySource {
  std::string bytes;
  /// The file that they came from, for messages; empty if there is none.
  std::string name;
};

/// A fragment as a manifest lists it. It stays in its stored bytes until someone needs more, so a
/// commit that does not touch it costs a copy. Cheap to copy.
class FragmentEntry {
 public:
  FragmentEntry() = default;
  explicit FragmentEntry(const Fragment& fragment);
  /// `owner` holds the message. Check its parser afterwards.
  FragmentEntry(const proto::Message& message, std::shared_ptr<const EntrySource> owner);

  int64_t id() const { return id_; }
  int64_t physical_rows() const { return physical_rows_; }
  bool has_deletions() const { return deleted_rows_ != 0; }
  /// Unknown if only the deletion file can tell.
  std::optional<int64_t> live_rows() const {
    return deleted_rows_ < 0 ? std::nullopt : std::optional(physical_rows_ - deleted_rows_);
  }

  bool HasInlineDeletions() const;
  bool HasSpilledLineage() const;

  std::string_view bytes() const { return bytes_; }
  Result<Fragment> Parse() const;

  /// The highest id that its files list, dropped fields included; -1 if there is none.
  Result<int32_t> MaxFieldId() const;
  /// A hash of which file holds each of these fields. Seals store it, and it is far quicker than
  /// `Fragment::Signature`.
  Result<uint64_t> HashOfFiles(std::span<const int32_t> field_ids) const;

 private:
  Status Blame(const Status& status) const;

  std::shared_ptr<const EntrySource> owner_;
  std::string_view bytes_;
  int64_t id_ = 0;
  int64_t physical_rows_ = 0;
  int64_t deleted_rows_ = 0;
};

constexpr uint64_t RowAddress(int64_t fragment_id, int64_t row) {
  return static_cast<uint64_t>(fragment_id) << 32 | static_cast<uint64_t>(row);
}

/// The fragment's id and the row.
constexpr std::pair<int64_t, int64_t> SplitAddress(uint64_t address) {
  return {address >> 32, address & UINT32_MAX};
}

}  // namespace pennon::table
