#include "file/structural/page_writers.h"
#include "file/structural/value_encoder.h"

namespace pennon::file::structural {

Result<NewPage> WriteFullZip(const PageFrame& frame, const Encoding& encoding,
                             const Values& values) {
  const Leaf& leaf = frame.leaf;
  const Shape& shape = *leaf.shape;
  if (leaf.entries > UINT32_MAX) return Status::CapacityError("a row has too many items");
  const FullZip form{
      .rep_bits = static_cast<int>(std::bit_width(shape.max_rep())),
      .def_bits = static_cast<int>(std::bit_width(frame.levels.max_def)),
      .bits = 8 * (values.variable() ? shape.type.offset_width : encoding.ZippedWidth()),
      .variable = values.variable(),
      .entries = leaf.entries,
      .slots = values.count,
      .values = encoding};
  const bool indexed = form.variable || shape.has_lists();
  const int64_t length_width = form.variable ? form.bits / 8 : 0;

  ByteVector data;
  data.Reserve(values.memory() + leaf.entries * form.control_width());
  PoolVector<int64_t> starts;
  for (Position at; at.entry < leaf.entries; ++at.entry) {
    const Level rep = shape.has_lists() ? leaf.rep[at.entry] : 0;
    const Level def = form.def_bits > 0 ? frame.levels.def[at.entry] : 0;
    if (indexed && rep == shape.max_rep()) starts.Push(data.size());
    const uint32_t control = uint32_t{rep} << form.def_bits | def;
    data.Append(&control, form.control_width());
    if (def != 0 && leaf.def[at.entry] > shape.visible()) continue;
    const int64_t slot = at.slot++;
    if (def != 0 && form.variable) continue;
    data.Grow(length_width);
    const int64_t start = data.size();
    ARROW_RETURN_NOT_OK(EncodeValue(encoding, values, slot, data));
    const int64_t length = data.size() - start;
    std::memcpy(data.data() + start - length_width, &length, length_width);
  }

  starts.Push(data.size());
  const auto width = static_cast<int64_t>(
      std::bit_ceil(uint64_t(CeilDiv(std::bit_width(uint64_t(data.size())), 8))));
  NewPage page{
      leaf.rows, Layout{frame.levels.layers, form}.Serialize(), {std::move(data).ToBuffer()}};
  if (indexed) {
    ByteVector index;
    for (const int64_t start : starts) index.Append(&start, width);
    page.buffers.emplace_back(std::move(index).ToBuffer());
  }
  return page;
}

NewPage WritePlain(const Shape& shape, int64_t rows, std::shared_ptr<arrow::Buffer> values) {
  const FullZip form{.bits = 8 * shape.type.width,
                     .entries = rows,
                     .slots = rows,
                     .values = Encoding::Plain(shape.type)};
  const Layout layout{std::vector(shape.layers.size(), Declared::kValidItem), form};
  return {rows, layout.Serialize(), {std::move(values)}};
}

}  // namespace pennon::file::structural
