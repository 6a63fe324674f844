#include "file/structural/layout.h"

#include "codec/levels.h"

namespace pennon::file::structural {
namespace {

using proto::Message;
using proto::Writer;

enum Case : uint8_t { kMiniBlock = 1, kConstant = 2, kFullZip = 3, kBlob = 4 };

constexpr int64_t kMaxEntries = int64_t{1} << 44;

Result<std::optional<Encoding>> OptionalEncoding(const Message& message, uint32_t number) {
  if (!message.Has(number)) return std::nullopt;
  return Encoding::Parse(message.Sub(number));
}

void WriteEncoding(Writer& out, uint32_t number, const std::optional<Encoding>& encoding) {
  if (encoding) out.Sub(number, encoding->Serialize());
}

std::vector<Declared> ParseLayers(const Message& message, uint32_t number) {
  std::vector<Declared> layers;
  for (const uint64_t layer : message.Ints<uint64_t>(number)) {
    layers.push_back(static_cast<Declared>(std::min<uint64_t>(layer, UINT8_MAX)));
  }
  return layers;
}

Result<Layout> ParseMiniBlock(const Message& message) {
  MiniBlock page{.dictionary_size = message.Count(5, UINT32_MAX),
                 .value_buffers = message.Count(7),
                 .index_depth = message.Count(8, 256),
                 .slots = message.Count(9, kMaxEntries),
                 .large = message.Int(10) != 0};
  ARROW_ASSIGN_OR_RAISE(page.rep, OptionalEncoding(message, 1));
  ARROW_ASSIGN_OR_RAISE(page.def, OptionalEncoding(message, 2));
  ARROW_ASSIGN_OR_RAISE(page.values, Encoding::Parse(message.Sub(3)));
  ARROW_ASSIGN_OR_RAISE(page.dictionary, OptionalEncoding(message, 4));
  return Layout{ParseLayers(message, 6), std::move(page)};
}

Result<Layout> ParseFullZip(const Message& message) {
  FullZip page{.rep_bits = static_cast<int>(message.Count(1, 17)),
               .def_bits = static_cast<int>(message.Count(2, 17)),
               .bits = message.Count(message.Has(4) ? 4 : 3, UINT32_MAX),
               .variable = message.Has(4),
               .entries = message.Count(5),
               .slots = message.Count(6)};
  ARROW_ASSIGN_OR_RAISE(page.values, Encoding::Parse(message.Sub(7)));
  return Layout{ParseLayers(message, 8), std::move(page)};
}

Result<Layout> ParseConstant(const Message& message) {
  Constant page{.rep_count = message.Count(9, kMaxEntries),
                .def_count = message.Count(10, kMaxEntries)};
  if (message.Has(6)) page.value = message.Text(6);
  ARROW_ASSIGN_OR_RAISE(page.rep, OptionalEncoding(message, 7));
  ARROW_ASSIGN_OR_RAISE(page.def, OptionalEncoding(message, 8));
  return Layout{ParseLayers(message, 5), std::move(page)};
}

Result<Layout> ParseForm(const Message& root) {
  if (root.Has(kMiniBlock)) return ParseMiniBlock(root.Sub(kMiniBlock));
  if (root.Has(kFullZip)) return ParseFullZip(root.Sub(kFullZip));
  if (root.Has(kConstant)) return ParseConstant(root.Sub(kConstant));
  return Corrupt("a page has no layout that suits its column");
}

}  // namespace

Result<Layout> Layout::Parse(std::string_view message) {
  proto::Parser parser;
  const Message root = parser.Parse(message);
  Result<Layout> layout = ParseForm(root.Has(kBlob) ? root.Sub(kBlob).Sub(1) : root);
  if (layout.ok() && root.Has(kBlob)) layout->blob_layers = ParseLayers(root.Sub(kBlob), 2);
  ARROW_RETURN_NOT_OK(parser.Check("a page's layout"));
  return layout;
}

std::string Layout::Serialize() const {
  Writer out;
  if (blob_layers) {
    out.Sub(1, Layout{layers, form}.Serialize()).Ints(2, *blob_layers);
    return Writer().Sub(kBlob, out).Finish();
  }
  if (const auto* page = std::get_if<MiniBlock>(&form)) {
    WriteEncoding(out, 1, page->rep);
    WriteEncoding(out, 2, page->def);
    out.Sub(3, page->values.Serialize());
    WriteEncoding(out, 4, page->dictionary);
    out.Int(5, page->dictionary_size).Ints(6, layers).Int(7, page->value_buffers);
    out.Int(8, page->index_depth).Int(9, page->slots).Int(10, page->large);
    return Writer().Sub(kMiniBlock, out).Finish();
  }
  if (const auto* page = std::get_if<FullZip>(&form)) {
    out.Int(1, page->rep_bits).Int(2, page->def_bits);
    out.Optional(page->variable ? 4 : 3, std::optional(page->bits));
    out.Int(5, page->entries).Int(6, page->slots).Sub(7, page->values.Serialize()).Ints(8, layers);
    return Writer().Sub(kFullZip, out).Finish();
  }
  const auto& page = std::get<Constant>(form);
  out.Ints(5, layers);
  if (page.value) out.Sub(6, *page.value);
  WriteEncoding(out, 7, page.rep);
  WriteEncoding(out, 8, page.def);
  return Writer().Sub(kConstant, out.Int(9, page.rep_count).Int(10, page.def_count)).Finish();
}

Result<LevelMap> LevelMap::Make(const Shape& shape, std::span<const Declared> layers) {
  if (layers.size() != shape.layers.size()) {
    return Corrupt("a page has ", layers.size(), " layers of nesting, and its field ",
                   shape.layers.size());
  }
  using enum Declared;
  LevelMap map;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = shape.layers[i];
    const bool item = layers[i] == kValidItem || layers[i] == kNullableItem;
    if (item == layer.list() || layers[i] < kValidItem || layers[i] > kNullableEmptiableList) {
      return Corrupt("a page is not nested like its field");
    }
    const bool both = layers[i] == kNullableEmptiableList;
    if (both || layers[i] == kNullableItem || layers[i] == kNullableList) {
      map.to_shape_.push_back(layer.null);
    }
    if (both || layers[i] == kEmptiableList) map.to_shape_.push_back(layer.empty());
  }
  return map;
}

bool LevelMap::identity() const {
  return to_shape_.back() == max_def() && std::ranges::is_sorted(to_shape_);
}

Status LevelMap::ToShape(std::span<Level> levels) const {
  if (codec::MaxLevel(levels.data(), std::ssize(levels)) > max_def()) {
    return Corrupt("a definition level is out of range");
  }
  if (identity()) return Status::OK();
  if (max_def() == 1) {
    for (const Level only = to_shape_[1]; Level& level : levels) level *= only;
  } else {
    for (const Level* table = to_shape_.data(); Level& level : levels) level = table[level];
  }
  return Status::OK();
}

void LevelMap::ToPage(std::span<Level> levels) const {
  if (identity()) return;
  std::vector<Level> table(std::ranges::max(to_shape_) + 1);
  for (Level stored = 0; stored <= max_def(); ++stored) table[to_shape_[stored]] = stored;
  for (Level& level : levels) level = table[level];
}

}  // namespace pennon::file::structural
