#include "file/container.h"

#include <algorithm>

namespace pennon::file {
namespace {

constexpr std::string_view kMagic = "LANC";
constexpr std::string_view kColumnType = "/lance.encodings.ColumnEncoding";
/// Far above any real column, and low enough that rows times any width cannot overflow.
constexpr int64_t kMaxColumnRows = int64_t{1} << 44;

std::string_view PageType(Version version) {
  return version == Version::k2_0 ? "/lance.encodings.ArrayEncoding"
                                  : "/lance.encodings21.PageLayout";
}

Result<Range> Inside(uint64_t position, uint64_t size, uint64_t file_size, std::string_view what) {
  if (position > file_size || size > file_size - position) {
    return Corrupt(what, " of ", size, " bytes at ", position, " lies outside the file");
  }
  return Range{static_cast<int64_t>(position), static_cast<int64_t>(position + size)};
}

/// An encoding is wrapped three times: Encoding, Direct, Any.
Result<std::string> Unwrap(const proto::Message& encoding, std::string_view type) {
  const proto::Message any = encoding.Sub(2).Sub(1);
  if (!any.Text(1).ends_with(type)) return Corrupt("an encoding is not of the type ", type);
  return std::string(any.Text(2));
}

proto::Writer Wrap(std::string_view type, std::string_view message) {
  return proto::Writer().Sub(
      2, proto::Writer().Sub(1, proto::Writer().Text(1, type).Text(2, message)));
}

}  // namespace

Result<Footer> Footer::Parse(Bytes tail, int64_t file_size) {
  if (std::ssize(tail) < kSize || AsText(tail.last(kMagic.size())) != kMagic) {
    return Corrupt("this is not a whole Lance file: it does not end with ", kMagic);
  }
  Cursor in(tail.last(kSize));
  Footer footer;
  footer.column_metadata = in.Read<int64_t>();
  footer.column_table = in.Read<int64_t>();
  footer.global_table = in.Read<int64_t>();
  footer.global_buffers = in.Read<uint32_t>();
  footer.columns = in.Read<uint32_t>();
  const auto major = in.Read<uint16_t>();
  ARROW_ASSIGN_OR_RAISE(footer.version, VersionOf(major, in.Read<uint16_t>()));
  ARROW_RETURN_NOT_OK(Inside(footer.column_table, footer.columns * kTableEntryBytes, file_size,
                             "the column table"));
  ARROW_RETURN_NOT_OK(Inside(footer.global_table, footer.global_buffers * kTableEntryBytes,
                             file_size, "the global buffer table"));
  if (footer.global_buffers == 0) return Corrupt("the file has no schema");
  return footer;
}

std::string Footer::Serialize() const {
  std::string out;
  AppendInteger(out, column_metadata);
  AppendInteger(out, column_table);
  AppendInteger(out, global_table);
  AppendInteger(out, static_cast<uint32_t>(global_buffers));
  AppendInteger(out, static_cast<uint32_t>(columns));
  // Older readers know 2.0 only as 0.3.
  AppendInteger<uint16_t>(out, version == Version::k2_0 ? 0 : 2);
  AppendInteger<uint16_t>(out, version == Version::k2_0 ? 3 : static_cast<uint16_t>(version));
  return out.append(kMagic);
}

Result<Range> ParseTableEntry(Bytes entry, int64_t file_size) {
  return Inside(Load<uint64_t>(entry.data()), Load<uint64_t>(entry.data() + 8), file_size,
                "a piece of metadata");
}

void AppendTableEntry(Range bytes, std::string& table) {
  AppendInteger(table, bytes.begin);
  AppendInteger(table, bytes.size());
}

int64_t Page::stored_bytes() const {
  int64_t bytes = 0;
  for (const Range buffer : buffers) bytes += buffer.size();
  return bytes;
}

Result<Column> Column::Parse(std::string_view message, Version version, int64_t file_size) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Column column;
  ARROW_ASSIGN_OR_RAISE(column.encoding, Unwrap(root.Sub(1), kColumnType));
  for (const proto::Message& stored : root.Subs(2)) {
    Page page{.rows = {column.rows(), column.rows() + stored.Count(3)}};
    if (page.rows.end > kMaxColumnRows) return Corrupt("a column claims ", page.rows.end, " rows");
    if (page.rows.size() == 0) continue;
    const auto positions = stored.Ints<uint64_t>(1);
    const auto sizes = stored.Ints<uint64_t>(2);
    if (positions.size() != sizes.size()) return Corrupt("a page's buffers lack their sizes");
    for (size_t i = 0; i < sizes.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(page.buffers.emplace_back(),
                            Inside(positions[i], sizes[i], file_size, "a page buffer"));
    }
    ARROW_ASSIGN_OR_RAISE(page.encoding, Unwrap(stored.Sub(4), PageType(version)));
    column.pages.push_back(std::move(page));
  }
  ARROW_RETURN_NOT_OK(parser.Check("the column's metadata"));
  return column;
}

std::string Column::Serialize(Version version) const {
  proto::Writer out;
  out.Sub(1, Wrap(kColumnType, encoding));
  for (const Page& page : pages) {
    std::vector<int64_t> positions;
    std::vector<int64_t> sizes;
    for (const Range buffer : page.buffers) {
      positions.push_back(buffer.begin);
      sizes.push_back(buffer.size());
    }
    proto::Writer stored;
    stored.Ints(1, positions).Ints(2, sizes).Int(3, page.rows.size());
    stored.Sub(4, Wrap(PageType(version), page.encoding));
    out.Sub(2, stored.Int(5, version == Version::k2_0 ? 0 : page.rows.begin));
  }
  return out.Finish();
}

int64_t Column::stored_bytes() const {
  int64_t bytes = 0;
  for (const Page& page : pages) bytes += page.stored_bytes();
  return bytes;
}

std::span<const Page> Column::PagesOf(Range rows) const {
  if (rows.size() <= 0) return {};
  return {
      std::ranges::partition_point(pages, [&](const Page& p) { return p.rows.end <= rows.begin; }),
      std::ranges::partition_point(pages, [&](const Page& p) { return p.rows.begin < rows.end; })};
}

Result<Descriptor> Descriptor::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  constexpr int32_t kLeastLineageId = -5;
  auto schema = Schema::Parse(root.Sub(1).Subs(1), root.Sub(1).Subs(5), kLeastLineageId);
  const int64_t rows = root.Count(2, kMaxColumnRows);
  ARROW_RETURN_NOT_OK(parser.Check("the schema"));
  ARROW_RETURN_NOT_OK(schema);
  return Descriptor{*std::move(schema), rows};
}

std::string Descriptor::Serialize() const {
  proto::Writer stored;
  schema.Serialize(stored, 1, 5);
  return proto::Writer().Sub(1, stored).Int(2, rows).Finish();
}

}  // namespace pennon::file
