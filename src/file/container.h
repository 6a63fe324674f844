// What all versions of a Lance file share:
//
//     page buffers and further global buffers    each starts on a multiple of 64
//     the schema and the row count               global buffer 0
//     one ColumnMetadata message per column
//     column table, global buffer table          a u64 position and a u64 size each
//     footer                                     40 bytes
#pragma once

#include <vector>

#include "base/bytes.h"
#include "base/row_set.h"
#include "file/schema.h"
#include "file/version.h"

namespace pennon::file {

inline constexpr int64_t kBufferAlignment = 64;
inline constexpr int64_t kTableEntryBytes = 16;

struct Footer {
  static constexpr int64_t kSize = 40;

  int64_t column_metadata = 0;
  int64_t column_table = 0;
  int64_t global_table = 0;
  int64_t global_buffers = 0;
  int64_t columns = 0;
  Version version = kDefaultVersion;

  /// From the last bytes of a file. Both tables are checked to lie inside it.
  static Result<Footer> Parse(Bytes tail, int64_t file_size);
  std::string Serialize() const;
};

/// One entry of either table, checked to lie inside the file.
Result<Range> ParseTableEntry(Bytes entry, int64_t file_size);
void AppendTableEntry(Range bytes, std::string& table);

struct Page {
  /// Its rows within the column; never empty.
  Range rows;
  /// Inside the file.
  std::vector<Range> buffers;
  /// The message that says how the buffers encode the rows. Its type depends on the version.
  std::string encoding;

  int64_t stored_bytes() const;
};

struct Column {
  std::vector<Page> pages;
  /// The ColumnEncoding message. All but the blob columns of format 2.0 have this one.
  std::string encoding{"\x0a\x00", 2};

  static Result<Column> Parse(std::string_view message, Version version, int64_t file_size);
  std::string Serialize(Version version) const;

  int64_t rows() const { return pages.empty() ? 0 : pages.back().rows.end; }
  int64_t stored_bytes() const;
  /// The pages that hold any of `rows`.
  std::span<const Page> PagesOf(Range rows) const;
};

/// Global buffer 0.
struct Descriptor {
  Schema schema;
  int64_t rows = 0;

  static Result<Descriptor> Parse(std::string_view message);
  std::string Serialize() const;
};

}  // namespace pennon::file
