#include "job/state/commit_intent.h"

#include <algorithm>

#include "job/state/checkpoint.h"
#include "table/commit/succession.h"

namespace pennon::job {
namespace {

enum IntentField : uint8_t {
  kIntentRun = 1,
  kIntentVersion = 2,
  kIntentTransactionFile = 3,
  kIntentCommit = 4,
  kIntentNewColumn = 5,
  kIntentFragment = 6,
  kIntentFields = 7,
  kIntentSignature = 8,
};

io::Location IntentLocation(const table::JobFolder& job, const std::string& run) {
  return job.home().root() / "attempts" / run;
}

}  // namespace

Result<CommitIntent> CommitIntent::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  const auto fields = root.Ints<int32_t>(kIntentFields);
  CommitIntent intent{.run = std::string(root.Text(kIntentRun)),
                      .version = root.Count(kIntentVersion),
                      .transaction_file = std::string(root.Text(kIntentTransactionFile)),
                      .new_column = std::string(root.Text(kIntentNewColumn)),
                      .fragment_id = root.Count(kIntentFragment),
                      .fields = {fields.begin(), fields.end()},
                      .signature = std::string(root.Text(kIntentSignature))};
  if (root.Has(kIntentCommit)) {
    ARROW_ASSIGN_OR_RAISE(intent.commit, CommitRecord::Parse(root.Text(kIntentCommit)));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a commit's intent"));
  return intent;
}

std::string CommitIntent::Serialize() const {
  proto::Writer out;
  out.Text(kIntentRun, run).Int(kIntentVersion, version);
  out.Text(kIntentTransactionFile, transaction_file).Text(kIntentNewColumn, new_column);
  if (commit) out.Sub(kIntentCommit, commit->Serialize());
  out.Int(kIntentFragment, fragment_id).Ints(kIntentFields, fields);
  return out.Text(kIntentSignature, signature).Finish();
}

Status CommitIntent::Record(const table::JobFolder& job) const {
  const io::Location place = IntentLocation(job, run);
  return In(place.store->Replace(place.path, AsBytes(Serialize()), true),
            "cannot write a checkpoint");
}

Status CheckStillOpen(const table::JobFolder& job) {
  ARROW_ASSIGN_OR_RAISE(const auto ended, job.Recheck());
  return ended ? CommitConflict("another driver has ended the job '", job.id(), "'") : Status::OK();
}

void WithdrawIntent(const table::JobFolder& job, const std::string& run) {
  const io::Location place = IntentLocation(job, run);
  ARROW_UNUSED(place.store->Delete(place.path));  // Or else the end of the job does it.
}

Result<std::vector<CommitIntent>> ReadIntents(const table::JobFolder& job) {
  ARROW_ASSIGN_OR_RAISE(const auto records, ReadRecords(job, "attempts"));
  std::vector<CommitIntent> intents;
  for (const auto& [run, record] : records) {
    ARROW_ASSIGN_OR_RAISE(intents.emplace_back(),
                          In(CommitIntent::Parse(record), IntentLocation(job, run).name()));
  }
  return intents;
}

Result<Fate> FateOf(const CommitIntent& intent, const table::JobFolder& job,
                    const table::Snapshot& head) {
  if (intent.version == 0) return Fate::kLost;
  if (intent.version > head.version()) return Fate::kPending;
  ARROW_ASSIGN_OR_RAISE(const auto made, intent.version == head.version()
                                             ? std::optional(head)
                                             : head.AtIfPresent(intent.version));
  if (made && made->manifest().transaction_file != intent.transaction_file) return Fate::kLost;
  if (made && made->version() == head.version()) return Fate::kLanded;
  if (made) {
    // Its driver may have died before it could look at this.
    const auto inherits = [&](const table::Snapshot& later) { return NamesFilesOf(later, job); };
    ARROW_ASSIGN_OR_RAISE(const bool in_line, table::IsInLine(*made, inherits));
    if (in_line) return Fate::kLanded;
  }
  if (NamesFilesOf(head, job)) return Fate::kLanded;
  if (!intent.new_column.empty()) {
    return file::FindByName(head.schema().fields, intent.new_column) ? Fate::kUnknown : Fate::kLost;
  }
  const table::FragmentEntry* witness = head.manifest().FindFragment(intent.fragment_id);
  if (witness == nullptr) return Fate::kUnknown;
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, witness->Parse());
  return fragment.Signature(intent.fields) == intent.signature ? Fate::kLost : Fate::kUnknown;
}

Result<std::optional<CommitRecord>> ReadResult(const table::JobFolder& job) {
  ARROW_ASSIGN_OR_RAISE(const auto recorded, job.Recheck());
  if (!recorded) return std::nullopt;
  return In(CommitRecord::Parse(*recorded), job.home().root().name());
}

Result<std::optional<CommitRecord>> FindCommit(const table::JobFolder& job,
                                               const table::Snapshot& head) {
  // In this order, since the result is recorded before the intents are removed.
  ARROW_ASSIGN_OR_RAISE(const auto intents, ReadIntents(job));
  ARROW_ASSIGN_OR_RAISE(auto recorded, ReadResult(job));
  if (recorded) return recorded;
  const CommitIntent* doubtful = nullptr;
  for (const CommitIntent& intent : intents) {
    if (!intent.commit) continue;
    ARROW_ASSIGN_OR_RAISE(const Fate fate, FateOf(intent, job, head));
    if (fate == Fate::kLanded) return intent.commit;
    if (fate == Fate::kUnknown) doubtful = &intent;
  }
  if (doubtful == nullptr) return std::nullopt;
  return CommitUnknown("the job '", job.id(), "' may have committed version ", doubtful->version,
                       ", of which a cleanup or another writer has left no trace. Look at the "
                       "table, and abort the job to free its id");
}

bool NamesFilesOf(const table::Snapshot& version, const table::JobFolder& job) {
  const auto names = [prefix = job.file_prefix()](std::string_view message) {
    return message.find(prefix) != std::string_view::npos;
  };
  return names(version.manifest().transaction) ||
         std::ranges::any_of(version.manifest().fragments, names, &table::FragmentEntry::bytes);
}

}  // namespace pennon::job
