#include "file/structural/blocks.h"
#include "file/structural/page_writers.h"

namespace pennon::file::structural {

NewPage WriteConstant(const PageFrame& frame, const Bytes* value) {
  const Leaf& leaf = frame.leaf;
  NewPage page{.rows = leaf.rows};
  Constant form;
  std::vector<Declared> layers = frame.levels.layers;
  if (value != nullptr) {
    form.value = AsText(*value);
  } else if (layers.size() == 1 || leaf.shape->empty_struct) {
    layers = {Declared::kNullableItem};
  } else {
    const auto write = [&](std::span<const Level> levels, std::optional<Encoding>& encoding,
                           int64_t& count) {
      if (frame.version >= Version::k2_2 && !levels.empty()) {
        encoding = ChooseLevelEncoding(levels, 1, true);
        count = std::ssize(levels);
      }
      ByteVector block;
      EncodeLevels(encoding.value_or(Encoding{.bits = 16}), levels, block);
      page.buffers.emplace_back(std::move(block).ToBuffer());
    };
    write(leaf.rep, form.rep, form.rep_count);
    write(frame.levels.def, form.def, form.def_count);
  }
  page.encoding = Layout{std::move(layers), std::move(form)}.Serialize();
  return page;
}

}  // namespace pennon::file::structural
