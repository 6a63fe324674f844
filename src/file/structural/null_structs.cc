#include "file/structural/null_structs.h"

#include "codec/levels.h"
#include "file/structural/column_reader.h"
#include "file/structural/page_levels.h"

namespace pennon::file::structural {
namespace {

/// Where the structs around one leaf are null.
struct NullStructs {
  /// For each layer, a sum over its nulls of a hash of the row and the place in the row.
  std::vector<uint64_t> digests;
  bool shows_values = false;

  /// `first` numbers the leaf's first row. `hidden` says that its page lacks the leaf's own nulls.
  void Add(const Leaf& leaf, int64_t first, bool hidden) {
    const Shape& shape = *leaf.shape;
    const Level own = shape.layers[0].null;
    shows_values = shows_values || (hidden && codec::CountLevels(leaf.def.data(), leaf.def.size(),
                                                                 own + 1, shape.visible()) > 0);
    for (size_t i = 1; i < shape.layers.size(); ++i) {
      const Layer& layer = shape.layers[i];
      if (layer.list()) continue;
      std::array<int64_t, 2> place{first - 1, 0};
      for (int64_t entry = 0; entry < leaf.def.size(); ++entry) {
        const Level rep = shape.has_lists() ? leaf.rep[entry] : 0;
        if (rep == shape.max_rep()) place = {place[0] + 1, 0};
        if (rep < layer.rep || leaf.def[entry] > layer.last_def) continue;
        ++place[1];
        if (leaf.def[entry] < layer.null) continue;
        digests[i] += std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(place.data()), sizeof place});
      }
    }
  }
};

Result<NullStructs> FindNullStructs(const Shape& shape, const ColumnSource& source,
                                    const RowSet& rows) {
  constexpr int64_t kReadBytes = 4 << 20;
  NullStructs found{.digests = std::vector<uint64_t>(shape.layers.size())};
  int64_t done = 0;
  for (const Page& page : source.column->pages) {
    const RowSet own = rows.Within(page.rows);
    const int64_t first = std::exchange(done, done + own.size());
    const Result<Layout> layout = Layout::Parse(page.encoding);
    ARROW_RETURN_NOT_OK(source.Blame(layout.status()));
    const std::span<const Declared> layers = layout->layers;
    if (layers.size() < 2 || std::ranges::count(layers.subspan(1), Declared::kNullableItem) == 0) {
      continue;
    }
    const int64_t step =
        kReadBytes / GuessRowBytes(shape, page.stored_bytes(), page.rows.size()) + 1;
    for (int64_t next = 0; next < own.size(); next += step) {
      ARROW_ASSIGN_OR_RAISE(const Leaf leaf,
                            ColumnRead::Run(source, shape, own.Slice(next, step),
                                            Allowance::ForOneRow(page.stored_bytes())));
      found.Add(leaf, first + next, HidesLeafNulls(*layout));
    }
  }
  return found;
}

}  // namespace

Result<bool> HasMisreadStructs(const Field& field, const ColumnMap& columns, const RowSet& rows) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Shape> shapes, ShapesOf(field));
  // A struct is known by the children that lead to it.
  std::map<std::pair<const FileReader*, std::vector<int>>, uint64_t> digests;
  for (const Shape& shape : shapes) {
    const auto stored = columns.find(shape.id);
    if (stored == columns.end() || shape.layers.size() == 1 || shape.legacy_blob) continue;
    const ColumnSource& source = stored->second;
    if (shape.stride() > 1) {
      // No sibling of such a leaf was ever copied apart from it, so its pages tell enough.
      for (const Page& page : source.column->pages) {
        const Result<Layout> layout = Layout::Parse(page.encoding);
        ARROW_RETURN_NOT_OK(source.Blame(layout.status()));
        if (HidesLeafNulls(*layout)) return true;
      }
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const NullStructs found, FindNullStructs(shape, source, rows));
    if (found.shows_values) return true;
    std::vector<int> path;
    for (size_t i = shape.layers.size() - 1; i > 0; --i) {
      path.push_back(shape.layers[i].child);
      const uint64_t digest = found.digests[i];
      if (digests.try_emplace({source.file.get(), path}, digest).first->second != digest)
        return true;
    }
  }
  return false;
}

}  // namespace pennon::file::structural
