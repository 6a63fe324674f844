// From descriptors to the bytes that they stand for.
#pragma once

#include <unordered_map>

#include "file/blob/descriptor.h"
#include "io/read_plan.h"

namespace pennon::file {

/// The folder of a data file's sidecars, and one of them.
io::Location SidecarFolder(const io::Location& data_file);
io::Location SidecarOf(const io::Location& data_file, uint32_t id);

/// The data file, sidecar or other object that holds a blob's bytes.
Result<io::Location> ObjectOf(const ColumnSource& source, const BlobDescriptor& blob);

/// What some blobs take of one object.
struct ObjectUse {
  io::Location object;
  int64_t object_size = 0;
  /// The sum of their sizes, and where the last of them ends.
  double bytes = 0;
  int64_t end = 0;
};

/// By the objects' names, for the blobs that `VisitBlobs` finds and that are `wanted`.
Result<std::map<std::string, ObjectUse>> MeasureUses(
    const Field& field, const ColumnMap& columns, int64_t total, const RowSet& rows,
    const std::function<bool(const BlobDescriptor&)>& wanted);

/// Where some blobs lie. Add them, then measure, then use them. Not thread-safe.
class BlobExtents {
 public:
  struct Object {
    io::Location location;
    /// Not held open.
    std::shared_ptr<io::ReadableFile> file;
  };

  struct Extent {
    const Object* object;
    Range bytes;
  };

  /// These return the blob's index. `row` is for messages, and `source` must outlive `Measure`.
  Result<size_t> Add(const ColumnSource& source, const BlobDescriptor& blob, int64_t row);
  /// An empty range is the whole object.
  size_t AddExternal(io::Location location, Range bytes, int64_t row);

  /// For blobs that are read at once. It spares `Measure` the request for each remote sidecar whose
  /// blobs are all small. If such a sidecar is missing or too short, the read then fails.
  void TrustSmallBlobs();
  /// Learns the sizes of the objects, in parallel, and checks that each blob lies inside its own.
  Status Measure();

  const Extent& operator[](size_t index) const { return blobs_[index].extent; }
  /// This object must outlive the plan's run.
  void Schedule(size_t index, io::ReadPlan& plan, uint8_t* into) const;

 private:
  struct Blob {
    Extent extent;
    bool external;
    int64_t row;
    /// Null for a caller's URI.
    const ColumnSource* source;
  };

  size_t Add(io::Location location, Blob blob);
  static Status Blame(const Blob& blob, const Status& status);

  std::unordered_map<std::string, Object> objects_;
  /// Each with its first blob.
  std::vector<std::pair<Object*, size_t>> unmeasured_;
  std::vector<Blob> blobs_;
};

}  // namespace pennon::file
