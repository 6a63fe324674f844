#include "file/structural/blob_page.h"

#include "file/structural/page_encoder.h"
#include "file/structural/page_levels.h"

namespace pennon::file::structural {
namespace {

constexpr int kLevelShift = 16;

struct Stored {
  uint64_t position;
  uint64_t size;
};

struct Reader final : PageReader {
  struct Read final : PageRead {
    Read(const Reader& reader, PageRequest request)
        : levels(reader.levels), descriptors(reader.descriptors->Start(std::move(request))) {}

    Result<bool> Schedule(ReadContext& context) override { return descriptors->Schedule(context); }

    Status Decode(Leaf& out, Workspace& workspace) override {
      const int64_t first = out.entries;
      ARROW_RETURN_NOT_OK(descriptors->Decode(out, workspace));
      for (int64_t slot = first; slot < out.entries; ++slot) {
        const auto [position, size] = Load<Stored>(out.values[slot].data());
        if (size != 0 || position == 0) continue;
        // Lance may take a page's layers from its first rows alone.
        const uint64_t level = position >> kLevelShift;
        const bool declared = level > 0 && level <= levels.max_def();
        out.def.PadTo(slot + 1, 0);
        out.def[slot] =
            declared ? levels.ToShape(static_cast<Level>(level)) : out.shape->layers[0].null;
      }
      return Status::OK();
    }

    const LevelMap& levels;
    const std::unique_ptr<PageRead> descriptors;
  };

  std::unique_ptr<PageRead> Start(PageRequest request) const override {
    return std::make_unique<Read>(*this, std::move(request));
  }
  int64_t memory() const override { return descriptors->memory(); }

  LevelMap levels;
  std::unique_ptr<PageReader> descriptors;
};

}  // namespace

Result<std::unique_ptr<PageReader>> MakeBlobPageReader(const PageParts& parts) {
  if (!parts.shape.legacy_blob) return Corrupt("a page of blobs lies in a column of other values");
  if (parts.shape.has_lists()) {
    return Status::NotImplemented("format 2.1 does not keep the lists around its blobs");
  }
  auto reader = std::make_unique<Reader>();
  ARROW_ASSIGN_OR_RAISE(reader->levels, LevelMap::Make(parts.shape, *parts.layout.blob_layers));
  const Layout valid{std::vector(parts.shape.layers.size(), Declared::kValidItem),
                     parts.layout.form};
  ARROW_ASSIGN_OR_RAISE(reader->descriptors,
                        MakePageReader({parts.shape, parts.page, valid, parts.buffers}));
  return reader;
}

Status EncodeBlobPages(Leaf leaf, Version version, const EmitPage& emit) {
  if (!leaf.def.empty()) leaf.def.PadTo(leaf.entries, 0);
  ARROW_ASSIGN_OR_RAISE(const PageLevels levels, PageLevels::Of(leaf));
  for (int64_t slot = 0; slot < levels.def.size(); ++slot) {
    if (levels.def[slot] == 0) continue;
    Store(&leaf.values.bytes[leaf.values.Start(slot)],
          Stored{uint64_t{levels.def[slot]} << kLevelShift, 0});
  }
  Shape flat = *leaf.shape;
  flat.layers.resize(1);
  flat.legacy_blob = false;
  leaf.shape = &flat;
  leaf.def.Truncate(0);
  return EncodePages(std::move(leaf), {}, version, [&](NewPage page) {
    ARROW_ASSIGN_OR_RAISE(Layout layout, Layout::Parse(page.encoding));
    layout.blob_layers = levels.layers;
    page.encoding = layout.Serialize();
    return emit(page);
  });
}

}  // namespace pennon::file::structural
