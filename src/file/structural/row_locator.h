#pragma once

#include "file/container.h"
#include "file/structural/layout.h"
#include "io/read_plan.h"

namespace pennon::file::structural {

/// Says where the rows of a full-zip page lie in the file: at a fixed stride, or where its second
/// buffer says, in `rows + 1` offsets whose width only the buffer's size tells.
class RowLocator {
 public:
  static Result<RowLocator> Make(const FullZip& form, const Page& page, bool has_lists);

  /// Whether `Schedule` reads anything.
  bool indexed() const { return offset_width_ != 0; }

  /// Plans to read into `index` what `Locate` needs for `rows`.
  void Schedule(const RowSet& rows, io::ReadableFile& file, io::ReadPlan& plan,
                ByteVector& index) const;

  /// The bytes of each range of `rows`, in ascending order.
  Result<std::vector<Range>> Locate(const RowSet& rows, Bytes index) const;

  int64_t offset_width() const { return offset_width_; }

 private:
  Range data_;
  int64_t stride_ = 0;
  int64_t index_start_ = 0;
  int64_t offset_width_ = 0;
};

}  // namespace pennon::file::structural
