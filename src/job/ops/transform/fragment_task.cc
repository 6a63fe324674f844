#include "job/ops/transform/fragment_task.h"

#include "base/roaring.h"
#include "job/task_messages.h"

namespace pennon::job {
namespace {

enum FragmentTaskField : uint8_t {
  kShareFragment = 1,
  kShareBegin = 2,
  kShareEnd = 3,
  kShareMode = 4,
  kShareCarried = 5,
  kSharePieces = 6,
  kShareEdits = 7,
  kShareAnswered = 8,
  kShareCarriedReceipts = 9,
  kShareChosen = 10,
  kShareCleared = 11,
  kShareOutputsIntact = 12,
};

enum CarriedField : uint8_t {
  /// Its place among `kShareCarriedReceipts`.
  kCarriedReceipt = 1,
  kCarriedOrigin = 2,
  kCarriedFrom = 3,
  kCarriedBegin = 4,
  kCarriedEnd = 5,
  kCarriedProof = 6,
};

}  // namespace

Result<FragmentTask> FragmentTask::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  FragmentTask task{.rows = {root.Count(kShareBegin), root.Count(kShareEnd)},
                    .mode = static_cast<Mode>(root.Count(kShareMode, 5))};
  ARROW_ASSIGN_OR_RAISE(task.fragment, ParseEntry(root.Text(kShareFragment)));
  ARROW_ASSIGN_OR_RAISE(task.edits, ParseEdits(root.Text(kShareEdits)));
  if (root.Has(kShareAnswered)) {
    ARROW_ASSIGN_OR_RAISE(task.answered, ParseRoaring(AsBytes(root.Text(kShareAnswered))));
  }
  if (root.Has(kShareChosen)) {
    ARROW_ASSIGN_OR_RAISE(task.chosen, ParseRoaring(AsBytes(root.Text(kShareChosen))));
    ARROW_ASSIGN_OR_RAISE(task.cleared, ParseRoaring(AsBytes(root.Text(kShareCleared))));
    task.outputs_intact = root.Int(kShareOutputsIntact) != 0;
  }
  std::vector<std::shared_ptr<const Receipt>> receipts;
  for (const proto::Message& each : root.Subs(kShareCarriedReceipts)) {
    ARROW_ASSIGN_OR_RAISE(Receipt receipt, Receipt::Parse(each.bytes()));
    receipts.push_back(std::make_shared<Receipt>(std::move(receipt)));
  }
  for (const proto::Message& each : root.Subs(kShareCarried)) {
    CarriedRange& range = task.carried.emplace_back(
        CarriedRange{.to = {each.Count(kCarriedBegin), each.Count(kCarriedEnd)},
                     .proof = static_cast<CarriedRange::Proof>(each.Count(kCarriedProof, 3))});
    if (each.Int(kCarriedReceipt) >= receipts.size()) return Corrupt("a task lacks a receipt");
    range.receipt = receipts[each.Int(kCarriedReceipt)];
    ARROW_ASSIGN_OR_RAISE(range.origin, ParseEntry(each.Text(kCarriedOrigin)));
    ARROW_ASSIGN_OR_RAISE(range.from, ParseRoaring(AsBytes(each.Text(kCarriedFrom))));
  }
  for (const proto::Message& piece : root.Subs(kSharePieces)) {
    ARROW_ASSIGN_OR_RAISE(task.pieces.emplace_back(), Receipt::Parse(piece.bytes()));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  return task;
}

std::string FragmentTask::Serialize() const {
  proto::Writer out;
  out.Sub(kShareFragment, fragment.bytes()).Int(kShareBegin, rows.begin).Int(kShareEnd, rows.end);
  out.Int(kShareMode, mode).Text(kShareEdits, SerializeEdits(edits));
  if (!answered.empty()) out.Sub(kShareAnswered, SerializeRoaring(answered));
  if (chosen) {
    out.Sub(kShareChosen, SerializeRoaring(*chosen)).Sub(kShareCleared, SerializeRoaring(cleared));
    out.Int(kShareOutputsIntact, outputs_intact);
  }
  std::map<const Receipt*, size_t> places;
  for (const auto& [receipt, origin, from, to, proof] : carried) {
    const auto [place, is_new] = places.emplace(receipt.get(), places.size());
    if (is_new) out.Sub(kShareCarriedReceipts, receipt->Serialize());
    proto::Writer range;
    range.Int(kCarriedReceipt, place->second).Sub(kCarriedOrigin, origin.bytes());
    range.Sub(kCarriedFrom, SerializeRoaring(from)).Int(kCarriedProof, proof);
    out.Sub(kShareCarried, range.Int(kCarriedBegin, to.begin).Int(kCarriedEnd, to.end));
  }
  for (const Receipt& piece : pieces) out.Sub(kSharePieces, piece.Serialize());
  return out.Finish();
}

std::vector<FragmentTask> RemainingTasks(const table::FragmentEntry& entry,
                                         std::span<Receipt* const> standing, int64_t most_rows) {
  const Range all{0, entry.physical_rows()};
  FragmentTask join{entry, all, FragmentTask::Mode::kJoin};
  RowSet gaps(all);
  for (const Receipt* receipt : standing) {
    const int64_t before = gaps.size();
    gaps = gaps.Minus(receipt->Answered());
    if (gaps.size() < before) join.pieces.push_back(*receipt);
  }
  if (gaps.empty()) return {std::move(join)};
  std::vector<FragmentTask> tasks;
  for (RowSet some; !(some = gaps.From(some.bounds().end, most_rows)).empty();) {
    tasks.push_back(
        {.fragment = entry, .rows = some.bounds(), .answered = some.Complement(some.bounds())});
  }
  return tasks;
}

}  // namespace pennon::job
