#include "sql/functions/arguments.h"

#include <arrow/api.h>

#include "sql/eval/calendar.h"
#include "sql/eval/cast.h"
#include "sql/eval/conversions.h"
#include "sql/eval/types.h"

namespace pennon::sql {

Status WrongArgument(std::string_view wanted, const NodePtr& arg) {
  return Status::Invalid("expected ", wanted, ", found ", *arg->type);
}

Result<NodePtr> TextArg(const NodePtr& arg) {
  if (!Is(*PlainType(arg->type), kString | kNull)) return WrongArgument("a string", arg);
  return PrintedArg(arg);
}

Result<NodePtr> PrintedArg(const NodePtr& arg) {
  const bool large = arrow::is_large_binary_like(PlainType(arg->type)->id());
  return Cast(arg, large ? arrow::large_utf8() : arrow::utf8());
}

Result<NodePtr> WholeArg(const NodePtr& arg) {
  if (!Is(*PlainType(arg->type), kInteger | kNull)) return WrongArgument("an integer", arg);
  return Cast(arg, arrow::int64());
}

Result<std::optional<std::string>> ConstantText(const NodePtr& arg, std::string_view what) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(arg));
  ARROW_RETURN_NOT_OK(text->certain_failure);
  if (!text->constant) return Status::NotImplemented(what, " must be a constant");
  if (!text->constant->is_valid) return std::nullopt;
  return std::string(TextOf(*text->constant));
}

Result<std::string> ZoneArg(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const auto zone, ConstantText(arg, "the time zone"));
  if (!zone) return Status::Invalid("the time zone is NULL");
  ARROW_RETURN_NOT_OK(CheckZone(*zone));
  return *zone;
}

Status TimeOutOfRange() { return Status::Invalid("the date or time is out of range"); }

Result<NodePtr> MomentArg(const NodePtr& arg, int families) {
  const NodePtr plain = Plain(arg);
  if (Is(plain, kString | kNull)) return Cast(plain, arrow::timestamp(arrow::TimeUnit::NANO));
  return Is(plain, families) ? plain : Result<NodePtr>(WrongArgument("a date or a timestamp", arg));
}

NodePtr ClockTicks(const NodePtr& moment) {
  const auto kernel = [](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Datum clock, ToWallClock(args[0], rows));
    if (clock.null_count() > args[0].null_count()) return TimeOutOfRange();
    return Ticks(clock, rows);
  };
  const bool shifts = ParseOffset(ZoneOf(*moment->type)) != 0 && !ZoneOf(*moment->type).empty();
  return Apply(arrow::int64(), {moment}, kernel, shifts ? Fails::kOnOverflow : Fails::kNever);
}

TypePtr CountType(const NodePtr& text) {
  return arrow::is_large_binary_like(PlainType(text->type)->id()) ? arrow::int64() : arrow::int32();
}

}  // namespace pennon::sql
