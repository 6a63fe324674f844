// Reading rows of one page, whatever its layout.
#pragma once

#include "file/container.h"
#include "file/field_reader.h"
#include "file/structural/layout.h"
#include "file/structural/leaf.h"
#include "file/structural/value_decoder.h"

namespace pennon::file::structural {

/// As `ValueTest`, for values as pages hold them.
using StoredTest = std::function<Result<ByteVector>(const Values&)>;

/// One read of one page, in progress.
class PageRead {
 public:
  virtual ~PageRead() = default;

  /// As `FieldRead::Schedule`.
  virtual Result<bool> Schedule(ReadContext& context) = 0;

  /// Appends the rows' levels and values. With lists, the caller checks that they are the rows'.
  virtual Status Decode(Leaf& out, Workspace& workspace) = 0;

  /// About how many bytes of strings or binaries `Decode` appends, or 0 if the page cannot tell.
  /// The caller reserves them for all pages at once, which saves copies as the values grow.
  virtual int64_t GuessVariableBytes() const { return 0; }

  /// Whether the page holds one value for many of the rows: a constant, in runs or in a dictionary.
  virtual bool repeats_values() const { return false; }

  /// In place of `Decode`, if `repeats_values()` and there are no lists. The values of `out` have
  /// one byte, which becomes each row's flag. That of a null means nothing.
  virtual Status Test(const StoredTest& /*test*/, Leaf& /*out*/, Workspace& /*workspace*/) {
    return Status::NotImplemented("the values of this page must be decoded to be tested");
  }
};

struct PageRequest {
  io::ReadableFile* file;
  /// Counted within the page.
  RowSet rows;
  /// Where the values will end up, if that is known. A read may put them there at once.
  uint8_t* place = nullptr;
};

/// A page whose layout is checked and whose small buffers are decoded. Immutable and thread-safe.
class PageReader {
 public:
  virtual ~PageReader() = default;

  /// The read must not outlive this reader.
  virtual std::unique_ptr<PageRead> Start(PageRequest request) const = 0;

  virtual int64_t memory() const = 0;
};

/// What makes a `PageReader`.
struct PageParts {
  const Shape& shape;
  const Page& page;
  const Layout& layout;
  /// One for each of the page's buffers: its bytes if `IsIndexBuffer`, or else nothing.
  std::span<const ByteVector> buffers;
};

/// Whether a buffer is read whole and once, rather than in parts for the rows that are wanted.
inline bool IsIndexBuffer(const Layout& layout, size_t buffer) {
  return std::holds_alternative<Constant>(layout.form) ||
         (std::holds_alternative<MiniBlock>(layout.form) && buffer != 1);
}

Result<std::unique_ptr<PageReader>> MakePageReader(const Constant& form, const PageParts& parts);
Result<std::unique_ptr<PageReader>> MakePageReader(const MiniBlock& form, const PageParts& parts);
Result<std::unique_ptr<PageReader>> MakePageReader(const FullZip& form, const PageParts& parts);

inline Result<std::unique_ptr<PageReader>> MakePageReader(const PageParts& parts) {
  return std::visit([&](const auto& form) { return MakePageReader(form, parts); },
                    parts.layout.form);
}

}  // namespace pennon::file::structural
