#include "file/v2_0/reader.h"

#include <numeric>

#include <arrow/array/data.h>

#include "codec/booleans.h"
#include "file/arrow_values.h"
#include "file/v2_0/column_reader.h"

namespace pennon::file::v2_0 {
namespace {

using arrow::ArrayData;
using DataPtr = std::shared_ptr<ArrayData>;
using Kind = Shape::Kind;

/// A field, and where it and the fields below it are stored.
struct Node {
  const Shape* shape;
  /// Without one the field reads as null, unless it is a struct with a stored child.
  std::optional<ColumnSource> source;
  std::vector<int64_t> first_items;
  std::vector<Node> children;
  bool stored = false;
  /// A guess at the memory that one slot takes, with all below it.
  double slot_bytes = 0;
};

Status CheckColumn(const Shape& shape, const Column& column, int64_t rows, bool in_list) {
  // Lance's binary copy gives every struct's column the file's number of rows, even in a list.
  // The list's offsets say how many structs there are.
  const bool uncounted = in_list && shape.kind == Kind::kStruct;
  if (column.rows() != rows && !uncounted) {
    return Corrupt("it has ", column.rows(), " rows, where ", rows, " are expected");
  }
  if (shape.kind != Kind::kStruct || column.pages.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Encoding encoding, Encoding::Parse(column.pages[0].encoding));
  if (encoding.rows.form == Array::Form::kStruct) return Status::OK();
  return Corrupt("a page does not suit its column's type");
}

Result<Node> Locate(const Shape& shape, const ColumnMap& columns, int64_t rows, bool in_list) {
  Node node{.shape = &shape, .slot_bytes = double(shape.type.width)};
  const double slots = double(std::max<int64_t>(rows, 1));
  if (const auto found = columns.find(shape.id); found != columns.end()) {
    const ColumnSource& source = node.source.emplace(found->second);
    node.stored = true;
    ARROW_RETURN_NOT_OK(source.Blame(CheckColumn(shape, *source.column, rows, in_list)));
    if (shape.kind == Kind::kList) {
      ARROW_RETURN_NOT_OK(source.Blame(FirstItems(*source.column).Value(&node.first_items)));
    }
    if (shape.type.variable()) node.slot_bytes = 16 + double(source.column->stored_bytes()) / slots;
  }
  if (shape.kind == Kind::kList && !node.stored) return node;
  const int64_t below = shape.kind == Kind::kList ? node.first_items.back() : rows;
  for (const Shape& child : shape.children) {
    ARROW_ASSIGN_OR_RAISE(node.children.emplace_back(),
                          Locate(child, columns, below, in_list || shape.kind == Kind::kList));
    node.stored = node.stored || node.children.back().stored;
    node.slot_bytes +=
        node.children.back().slot_bytes * double(std::max<int64_t>(below, 1)) / slots;
  }
  return node;
}

/// Null if no slot is null.
std::shared_ptr<arrow::Buffer> ValidityOf(Slots& slots) {
  ByteVector& valid = slots.valid;
  if (std::memchr(valid.data(), 0, valid.size()) == nullptr) return nullptr;
  valid.PadTo(slots.values.count, 1);
  ByteVector bitmap(CeilDiv(valid.size(), 8));
  codec::BytesToBits(valid.data(), valid.size(), bitmap.data());
  return std::move(bitmap).ToBuffer();
}

class Read final : public FieldRead {
 public:
  Read(const Node& node, const RowSet& rows)
      : node_(node), shape_(*node.shape), rows_(rows.size()) {
    if (!node.stored) return;
    if (shape_.kind == Kind::kStruct) {
      StartChildren(rows);
    } else {
      column_.emplace(*node.source, shape_, rows);
    }
  }

  Result<bool> Schedule(ReadContext& context) override {
    if (!node_.stored) return true;
    if (column_ && !column_scheduled_) {
      ARROW_ASSIGN_OR_RAISE(column_scheduled_, column_->Schedule(context));
      if (!column_scheduled_) return false;
      if (shape_.kind == Kind::kList) {
        const RowSet items = column_->Items(node_.first_items);
        if (shape_.offset_width == 4 && items.size() > INT32_MAX) {
          return node_.source->Blame(
              Status::CapacityError("the rows hold more than 32-bit offsets can address"));
        }
        StartChildren(items);
      }
    }
    for (Read* child : std::exchange(unscheduled_, {})) {
      ARROW_ASSIGN_OR_RAISE(const bool done, child->Schedule(context));
      if (!done) unscheduled_.push_back(child);
    }
    return unscheduled_.empty();
  }

  Result<DataPtr> Decode(Allowance& allowance) override {
    if (!node_.stored) {
      return In(MakeNulls(shape_.arrow_type, rows_, allowance), "field '", shape_.name, "'");
    }
    // Structs without fields take no memory here, but a take makes an index for each.
    if (!column_ && children_.empty()) {
      ARROW_RETURN_NOT_OK(node_.source->Blame(allowance.Spend(rows_, sizeof(int64_t))));
    }
    arrow::ArrayDataVector children;
    for (const auto& child : children_) {
      ARROW_ASSIGN_OR_RAISE(children.emplace_back(), child->Decode(allowance));
    }
    if (!column_) return ArrayData::Make(shape_.arrow_type, rows_, {nullptr}, std::move(children));
    ARROW_ASSIGN_OR_RAISE(Slots slots, column_->Decode(allowance));
    Result<DataPtr> array = Assemble(std::move(slots), std::move(children));
    return array.ok() ? array : node_.source->Blame(array.status());
  }

 private:
  void StartChildren(const RowSet& rows) {
    for (const Node& child : node_.children) {
      unscheduled_.push_back(children_.emplace_back(std::make_unique<Read>(child, rows)).get());
    }
  }

  Result<DataPtr> Assemble(Slots slots, arrow::ArrayDataVector children) const {
    const auto& type = shape_.arrow_type;
    auto validity = ValidityOf(slots);
    if (shape_.kind == Kind::kDictionary) {
      return ToArrowDictionary(type, slots.items, slots.indices(), std::move(validity));
    }
    if (shape_.kind == Kind::kValues) {
      return ToArrow(type, std::move(slots.values), std::move(validity));
    }
    PoolVector<int64_t> ends(rows_ + 1);
    ends[0] = 0;
    std::partial_sum(slots.lengths().begin(), slots.lengths().end(), ends.begin() + 1);
    ARROW_ASSIGN_OR_RAISE(auto offsets, ToArrowOffsets(std::move(ends), shape_.offset_width));
    return ArrayData::Make(type, rows_, {std::move(validity), std::move(offsets)},
                           std::move(children));
  }

  const Node& node_;
  const Shape& shape_;
  const int64_t rows_;
  std::optional<ColumnRead> column_;
  bool column_scheduled_ = false;
  std::vector<std::unique_ptr<Read>> children_;
  std::vector<Read*> unscheduled_;
};

struct Reader final : FieldReader {
  std::unique_ptr<FieldRead> Start(const RowSet& rows) const override {
    return std::make_unique<Read>(root, rows);
  }

  int64_t row_bytes() const override {
    return static_cast<int64_t>(std::clamp(root.slot_bytes, 1.0, double(Allowance::kUnlimited)));
  }

  Shape shape;
  Node root;
};

}  // namespace

Result<std::unique_ptr<FieldReader>> MakeReader(const Field& field, const ColumnMap& columns,
                                                int64_t rows) {
  auto reader = std::make_unique<Reader>();
  ARROW_ASSIGN_OR_RAISE(reader->shape, Shape::Of(field));
  ARROW_ASSIGN_OR_RAISE(reader->root, Locate(reader->shape, columns, rows, false));
  return reader;
}

}  // namespace pennon::file::v2_0
