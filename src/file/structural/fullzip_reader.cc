// Full-zip pages. Each entry is a control word, `rep << def_bits | def`, and then:
//
//                        fixed width          variable width
//     a value            its bytes            a length and its bytes
//     a null with a slot as many bytes        nothing
//     any other          nothing              nothing

#include "file/structural/page_reader.h"
#include "file/structural/row_locator.h"

namespace pennon::file::structural {
namespace {

struct FullZipReader final : PageReader {
  std::unique_ptr<PageRead> Start(PageRequest request) const override;
  int64_t memory() const override { return 3 * std::ssize(form.values.symbols); }

  /// Whether the page is an array of values, just as they are wanted in memory.
  bool plain() const { return form.control_width() == 0 && form.values.verbatim(); }

  FullZip form;
  LevelMap levels;
  ValueDecoder decoder;
  RowLocator locator;
};

class FullZipRead final : public PageRead {
 public:
  FullZipRead(const FullZipReader& page, PageRequest request)
      : page_(page), request_(std::move(request)) {}

  Result<bool> Schedule(ReadContext& context) override {
    if (page_.locator.indexed() && index_.empty()) {
      ARROW_RETURN_NOT_OK(context.allowance.Spend(request_.rows.size(), 8));
      page_.locator.Schedule(request_.rows, *request_.file, context.plan, index_);
      return false;
    }
    ARROW_ASSIGN_OR_RAISE(const auto places, page_.locator.Locate(request_.rows, index_));
    uint8_t* to = request_.place;
    if (!in_place()) {
      int64_t total = 0;
      for (const Range bytes : places) total += bytes.size();
      ARROW_RETURN_NOT_OK(context.allowance.Spend(total));
      to = stored_.Grow(total);
    }
    for (const Range bytes : places) {
      context.plan.Add(*request_.file, bytes.begin, {to, to + bytes.size()});
      to += bytes.size();
    }
    return true;
  }

  int64_t GuessVariableBytes() const override {
    const bool shrunk = page_.form.values.scheme == Scheme::kFsst;
    return !page_.form.variable ? 0 : shrunk ? stored_.size() / 4 * 9 : stored_.size();
  }

  Status Decode(Leaf& out, Workspace& workspace) override {
    const int64_t rows = request_.rows.size();
    if (in_place()) {
      out.values.Grow(rows);
      out.entries += rows;
      return Status::OK();
    }
    // Room was made for the values of fixed width and no lists, and must not move.
    const bool lists = out.shape->has_lists();
    if (request_.place == nullptr) out.values.bytes.Expect(stored_.size());
    Cursor in(stored_);
    for (int64_t entry = 0; lists ? in.remaining() > 0 : entry < rows; ++entry) {
      ARROW_RETURN_NOT_OK(DecodeEntry(in, out, workspace));
    }
    if (in.remaining() > 0) return Corrupt("a full-zip page's rows do not match its row index");
    return Status::OK();
  }

 private:
  bool in_place() const { return page_.plain() && request_.place != nullptr; }

  Status DecodeEntry(Cursor& in, Leaf& out, Workspace& workspace) const {
    const FullZip& form = page_.form;
    const uint64_t control = in.ReadUnsigned(form.control_width());
    const auto rep = static_cast<Level>(control >> form.def_bits);
    auto def = static_cast<Level>(control & ((1U << form.def_bits) - 1));
    if (def > page_.levels.max_def()) return Corrupt("a definition level is out of range");
    def = page_.levels.ToShape(def);
    out.AppendLevels(&rep, def == 0 ? nullptr : &def, 1);
    const bool has_slot = def <= out.shape->visible();
    const bool has_bytes = form.variable ? def == 0 : has_slot;
    const Bytes stored =
        has_bytes ? in.Take(form.variable ? in.ReadUnsigned(form.bits / 8) : form.bits / 8)
                  : Bytes();
    ARROW_RETURN_NOT_OK(in.Check("a full-zip row"));
    if (has_bytes) return page_.decoder.DecodeValue(stored, out.values, workspace);
    if (has_slot) out.values.AppendBlank(1);
    return Status::OK();
  }

  const FullZipReader& page_;
  const PageRequest request_;
  ByteVector index_;
  ByteVector stored_;
};

std::unique_ptr<PageRead> FullZipReader::Start(PageRequest request) const {
  return std::make_unique<FullZipRead>(*this, std::move(request));
}

bool SizesAgree(const FullZip& form) {
  const Encoding& values = form.values;
  if (form.variable) return values.variable() && (form.bits == 32 || form.bits == 64);
  return (values.scheme == Scheme::kFlat || values.scheme == Scheme::kPacked ||
          values.scheme == Scheme::kNullItems) &&
         !values.general && form.bits == 8 * values.ZippedWidth();
}

}  // namespace

Result<std::unique_ptr<PageReader>> MakePageReader(const FullZip& form, const PageParts& parts) {
  const Shape& shape = parts.shape;
  auto reader = std::make_unique<FullZipReader>();
  reader->form = form;
  ARROW_ASSIGN_OR_RAISE(reader->levels, LevelMap::Make(shape, parts.layout.layers));
  ARROW_ASSIGN_OR_RAISE(reader->decoder, ValueDecoder::Make(form.values, shape.type));
  if (shape.dictionary || (form.rep_bits > 0) != shape.has_lists() || !SizesAgree(form)) {
    return Corrupt("a full-zip page does not suit its column's type");
  }
  ARROW_ASSIGN_OR_RAISE(reader->locator, RowLocator::Make(form, parts.page, shape.has_lists()));
  return reader;
}

}  // namespace pennon::file::structural
