#include "job/fragment_task.h"

#include "base/roaring.h"

namespace pennon::job {

Result<table::FragmentEntry> ParseEntry(std::string_view message) {
  ARROW_ASSIGN_OR_RAISE(const auto fragment, In(table::Fragment::Parse(message), "a task"));
  return table::FragmentEntry(fragment);
}

Result<FragmentTask> FragmentTask::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  FragmentTask task{.rows = {root.Count(2), root.Count(3)},
                    .step = static_cast<Step>(root.Count(4, 4))};
  ARROW_ASSIGN_OR_RAISE(task.fragment, ParseEntry(root.Text(1)));
  for (const proto::Message& each : root.Subs(5)) {
    Donor& donor = task.donors.emplace_back(Donor{.to = {each.Count(4), each.Count(5)}});
    ARROW_ASSIGN_OR_RAISE(donor.receipt, Receipt::Parse(each.Text(1)));
    ARROW_ASSIGN_OR_RAISE(donor.origin, ParseEntry(each.Text(2)));
    ARROW_ASSIGN_OR_RAISE(donor.from, ParseRoaring(AsBytes(each.Text(3))));
  }
  for (const proto::Message& piece : root.Subs(6)) {
    ARROW_ASSIGN_OR_RAISE(task.pieces.emplace_back(), Receipt::Parse(piece.bytes()));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  return task;
}

std::string FragmentTask::Serialize() const {
  proto::Writer out;
  out.Sub(1, fragment.bytes()).Int(2, rows.begin).Int(3, rows.end).Int(4, step);
  for (const auto& [receipt, origin, from, to] : donors) {
    proto::Writer donor;
    donor.Sub(1, receipt.Serialize()).Sub(2, origin.bytes()).Sub(3, SerializeRoaring(from));
    out.Sub(5, donor.Int(4, to.begin).Int(5, to.end));
  }
  for (const Receipt& piece : pieces) out.Sub(6, piece.Serialize());
  return out.Finish();
}

}  // namespace pennon::job
