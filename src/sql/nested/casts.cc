#include "sql/nested/casts.h"

#include <arrow/api.h>

#include "sql/column_path.h"
#include "sql/diagnostics.h"
#include "sql/nested/lists.h"

namespace pennon::sql {
namespace {

/// Converts the values of one field of a nested type.
struct PartCast {
  static Result<PartCast> Make(const arrow::Field& from, std::shared_ptr<arrow::Field> to,
                               OnBadValue on_bad_value) {
    NodePtr input = Input(from.type());
    ARROW_ASSIGN_OR_RAISE(NodePtr cast, Cast(input, to->type(), on_bad_value));
    return PartCast{from.name(), std::move(to), std::move(input), std::move(cast)};
  }

  bool can_fail() const { return cast->can_fail || !to->nullable(); }

  /// `hidden` of the values are null only because their parent is.
  Result<ArrayPtr> Run(const ArrayPtr& values, int64_t hidden, const Rows& outer) const {
    Rows rows(values->length(), outer.context());
    rows.Remember(*input, values);
    ARROW_ASSIGN_OR_RAISE(ArrayPtr converted, rows.Evaluate(*cast));
    if (to->nullable() || converted->null_count() <= hidden) return converted;
    return Status::Invalid("a value is null, but ", Quoted(to->name()), " is not nullable");
  }

  std::string source;
  std::shared_ptr<arrow::Field> to;
  NodePtr input;
  NodePtr cast;
};

Result<Datum> ToFixedSize(const TypePtr& to, const Lists& lists, const ArrayPtr& items,
                          OnBadValue on_bad_value, const Rows& rows) {
  const int64_t size = static_cast<const arrow::FixedSizeListType&>(*to).list_size();
  const auto fits = [&](int64_t row) { return lists.IsValid(row) && lists.size(row) == size; };
  int64_t fitting = 0;
  while (fitting < rows.length() && fits(fitting)) ++fitting;
  if (fitting == rows.length()) return MakeListsLike(to, items, rows, lists);
  return PickLists(to, items, rows, [&](int64_t row, Picks& picks) -> Result<bool> {
    if (fits(row)) {
      picks.AddRun(lists.begin(row), lists.end(row));
    } else if (lists.IsValid(row) && on_bad_value == OnBadValue::kFail) {
      return Status::Invalid("cannot cast a list of ", lists.size(row), " items to ", *to);
    }
    return fits(row);
  });
}

}  // namespace

Result<NodePtr> CastList(const NodePtr& list, const TypePtr& to, OnBadValue on_bad_value) {
  ARROW_ASSIGN_OR_RAISE(const PartCast item,
                        PartCast::Make(*list->type->field(0), to->field(0), on_bad_value));
  const bool fixed = to->id() == arrow::Type::FIXED_SIZE_LIST;
  const auto kernel = [=](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(args[0], rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, item.Run(lists.items(), 0, rows));
    return fixed ? ToFixedSize(to, lists, items, on_bad_value, rows)
                 : MakeListsLike(to, items, rows, lists);
  };
  const bool can_fail = item.can_fail() || (fixed && on_bad_value == OnBadValue::kFail);
  return Apply(to, {list}, kernel, can_fail ? Fails::kSometimes : Fails::kNever);
}

Result<NodePtr> CastStruct(const NodePtr& value, const TypePtr& to, OnBadValue on_bad_value) {
  std::vector<PartCast> parts;
  for (const auto& field : to->fields()) {
    ARROW_ASSIGN_OR_RAISE(const auto source, FindField(field->name(), true, *value->type));
    ARROW_RETURN_NOT_OK(PartCast::Make(*source, field, on_bad_value).Value(&parts.emplace_back()));
  }
  const auto kernel = [parts, to](const Datums& args, Rows& rows) -> Result<Datum> {
    const ArrayPtr structs = args[0].make_array();
    arrow::ArrayDataVector children;
    for (const PartCast& part : parts) {
      ARROW_ASSIGN_OR_RAISE(ArrayPtr values, StructField(structs, part.source, rows.pool()));
      ARROW_ASSIGN_OR_RAISE(values, part.Run(values, structs->null_count(), rows));
      children.push_back(values->data());
    }
    ARROW_ASSIGN_OR_RAISE(auto validity, ValidityOf(*structs->data(), rows));
    return arrow::ArrayData::Make(to, rows.length(), {std::move(validity)}, std::move(children));
  };
  const bool can_fail = std::ranges::any_of(parts, &PartCast::can_fail);
  return Apply(to, {value}, kernel, can_fail ? Fails::kSometimes : Fails::kNever);
}

}  // namespace pennon::sql
