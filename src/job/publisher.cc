#include "job/publisher.h"

#include <deque>

#include "base/random.h"
#include "job/envelope.h"
#include "job/stopwatch.h"
#include "table/read/fragment_files.h"

namespace pennon::job {
namespace {

/// How many of the rows that `receipt` changed are live in this state of its fragment.
Result<int64_t> CountStillLive(const Receipt& receipt, const table::Storage& storage,
                               const table::FragmentEntry& entry) {
  ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(storage, entry));
  if (entry.physical_rows() - live == receipt.deleted_rows || !receipt.changed) {
    return std::min(receipt.rows_updated, live);
  }
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(storage, fragment));
  return receipt.changed->Minus(*deleted).size();
}

}  // namespace

Publisher::Publisher(const Spec& spec, std::optional<table::JobFolder> folder, Replace replace)
    : spec_(spec), folder_(std::move(folder)), replace_(std::move(replace)) {}

Publisher::~Publisher() {
  files_.reset();
  if (!attempt_.name.empty()) attempt_.Withdraw(*folder_);
}

Result<std::optional<JobResult>> Publisher::TryCommit(table::Snapshot& known,
                                                      const Propose& propose,
                                                      const StopCheck& stop) {
  Stopwatch watch;
  const Meter meter(known.storage());
  const auto derive = [&](const table::Snapshot& head) { return Derive(head, propose, stop); };
  const Status status = table::Commit(known, derive, *files_, stop).Value(&known);
  if (!status.ok()) {
    // The record is all that can tell later whether it landed.
    if (KindOf(status) == ErrorKind::kCommitUnknown) attempt_.name.clear();
    return status;
  }
  if (!result_) return std::nullopt;
  if (!by_another_) {
    result_ = meter.AddTo(*std::move(result_));
    result_->version = known.version();
    result_->seconds.commit += watch.Lap();
  }
  if (!folder_) return result_;
  // Failures no longer count: the next run of the job, or a cleanup, does what is left.
  if (committing_) {
    const Attempt landed = std::exchange(attempt_, {});
    // Sparing the sweep a look at it. A job with an id needs it until the result is recorded.
    if (!folder_->named()) landed.Withdraw(*folder_);
  } else if (!attempt_.name.empty()) {
    files_ = std::make_unique<io::UncommittedFiles>();
    std::exchange(attempt_, {}).Withdraw(*folder_);
  }
  ARROW_UNUSED(Conclude(*folder_, *result_));
  return result_;
}

Result<std::optional<table::Change>> Publisher::Derive(const table::Snapshot& head,
                                                       const Propose& propose,
                                                       const StopCheck& stop) {
  result_.reset();
  if (folder_) {
    ARROW_ASSIGN_OR_RAISE(result_, FindResult(*folder_, head));
  }
  committing_ = false;
  by_another_ = result_.has_value();
  if (by_another_) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(std::optional<Proposal> proposal, propose(head));
  if (!proposal) return std::nullopt;
  result_ = std::move(proposal->result);

  std::deque<table::DataFile> entries;
  std::vector<table::DataFile*> to_link;
  std::vector<table::ColumnFile> files;
  for (const Receipt* receipt : proposal->receipts) {
    for (const auto& [row, message] : receipt->failures) {
      result_->errors.push_back({table::RowAddress(receipt->fragment_id, row), message});
    }
    if (!receipt->file) continue;
    const table::FragmentEntry& entry = *head.manifest().FindFragment(receipt->fragment_id);
    ARROW_ASSIGN_OR_RAISE(const int64_t rows, CountStillLive(*receipt, head.storage(), entry));
    result_->rows_updated += rows;
    to_link.push_back(&entries.emplace_back(*receipt->file));
    files.push_back({entry.id(), to_link.back(), receipt->changed ? &*receipt->changed : nullptr});
  }
  result_->fragments_written = std::ssize(files);
  if (!folder_) return ChangeOf(head, files);

  if (!links_) {
    attempt_.name = folder_->record().nonce + "-" + RandomUuid().substr(0, 8);
    links_.emplace(folder_->home(), head.storage(), attempt_.name, *files_);
    ARROW_RETURN_NOT_OK(attempt_.Record(*folder_));
  }
  ARROW_RETURN_NOT_OK(links_->Make(to_link, stop));
  ARROW_ASSIGN_OR_RAISE(std::optional<table::Change> change, ChangeOf(head, files));
  if (!change) return change;
  change->announce =
      std::bind_front(&Publisher::Announce, this, head, files.empty() ? 0 : files[0].fragment_id);
  return change;
}

Result<std::optional<table::Change>> Publisher::ChangeOf(const table::Snapshot& head,
                                                         std::span<const table::ColumnFile> files) {
  if (spec_.kind == Kind::kUpdate && files.empty()) return std::nullopt;
  committing_ = true;
  if (spec_.kind == Kind::kUpdate) {
    return table::UpdateColumns(head, spec_.targets, files, result_->indices_pruned);
  }
  if (spec_.kind == Kind::kCast) return replace_(head, spec_.targets, files);
  if (!spec_.targets.empty()) return table::MergeColumns(head, spec_.targets, files);
  if (!result_->errors.empty()) {
    return Status::Invalid("the transform failed on every row, on the first with ",
                           result_->errors[0].message);
  }
  return Status::Invalid(
      "no row matched, so the new columns have no type; give it in output_schema");
}

Status Publisher::Announce(const table::Snapshot& head, int64_t witness,
                           const std::string& transaction_file) {
  attempt_.result = *result_;
  attempt_.result.version = attempt_.version = head.version() + 1;
  attempt_.transaction_file = transaction_file;
  if (spec_.kind == Kind::kUpdate) {
    ARROW_ASSIGN_OR_RAISE(const auto fragment, head.manifest().FindFragment(witness)->Parse());
    attempt_.fragment_id = witness;
    attempt_.fields = table::IdsOf(spec_.targets);
    attempt_.signature = fragment.Signature(attempt_.fields);
  } else {
    attempt_.new_column = spec_.targets[0].name;
  }
  ARROW_RETURN_NOT_OK(attempt_.Record(*folder_));
  ARROW_ASSIGN_OR_RAISE(const auto ended, folder_->Recheck());
  return ended ? CommitConflict("another driver has ended the job '", folder_->id(), "'")
               : Status::OK();
}

}  // namespace pennon::job
