#include "job/ops/refresh/definition_keeper.h"

namespace pennon::job {
namespace {

/// Rows that move take all their other columns along, so those stay as fresh as they were.
Status SealMovedRows(const table::Snapshot& head, std::span<const table::Update::Moved> moved,
                     const table::FieldIds& written, table::Definition& other) {
  Result<table::BoundDefinition> bound = table::BoundDefinition::Make(other, head.schema());
  const auto is_written = [&](int32_t id) { return written.contains(id); };
  if (!bound.ok() || std::ranges::any_of(bound->field_ids, is_written)) return Status::OK();
  for (const auto& [fragment, source_ids] : moved) {
    std::vector<table::FragmentEntry> sources;
    source_ids.ForEach([&](int64_t id) { sources.push_back(*head.manifest().FindFragment(id)); });
    ARROW_RETURN_NOT_OK(bound->InheritSeal(sources, table::FragmentEntry(fragment)));
  }
  other.seals = std::move(bound->definition.seals);
  return Status::OK();
}

bool HasOtherTerms(const table::Definition& one, const table::Definition& other) {
  return !one.HasSameRule(other) || one.keeps_edits != other.keeps_edits;
}

/// Until changed code has `settled` all rows, they are a mix that no code matches.
void Prove(bool settled, table::Definition& definition) {
  const table::Definition::Proven* then = definition.proof();
  std::string code = definition.code.empty() && then != nullptr ? then->code : definition.code;
  if (definition.CodeHasChanged() && !settled) code = code.substr(0, code.find(':')) + ":mixed";
  std::erase_if(definition.proven, [&](const auto& rule) { return rule.id == definition.id; });
  definition.proven.push_back({definition.id, std::move(code), definition.checked_columns});
}

}  // namespace

Status DefinitionKeeper::Follow(const table::Snapshot& head) const {
  ARROW_ASSIGN_OR_RAISE(const table::Definitions all, table::ReadDefinitions(head.manifest()));
  const table::Definition& own = bound_.definition;
  const table::Definition* now = table::FindDefinition(all, own.name());
  const auto is_like = [&](const table::Definition& other) {
    return now->HasSameRule(other) && now->id == other.id;
  };
  if (now != nullptr ? is_like(own) || (recorded_ && is_like(*recorded_)) : !recorded_) {
    return Status::OK();
  }
  return CommitConflict("another writer has redefined, renamed or undeclared it");
}

bool DefinitionKeeper::IsAhead() const {
  const table::Definition& own = bound_.definition;
  return !recorded_ || HasOtherTerms(*recorded_, own) || own.CodeHasChanged() ||
         !own.doubt.empty() || own.seals.size() > recorded_->seals.size();
}

Status DefinitionKeeper::Record(const table::Snapshot& head,
                                const std::map<int64_t, table::Seals::Seal>& fresh,
                                std::span<const table::Update::Moved> moved, Evidence evidence,
                                std::optional<table::Change>& change) const {
  ARROW_ASSIGN_OR_RAISE(table::Definitions all, table::ReadDefinitions(head.manifest()));
  table::Definition own = bound_.definition;
  const table::Definition* found = table::FindDefinition(all, own.name());
  const table::Definition recorded = found != nullptr ? *found : table::Definition();
  bool learned = HasOtherTerms(recorded, own);
  bool all_sealed = true;
  bool has_exceptions = false;
  own.seals = {};
  own.seals.version = head.version();
  for (const table::FragmentEntry& entry :
       (change ? change->manifest : head.manifest()).fragments) {
    ARROW_ASSIGN_OR_RAISE(const uint64_t digest, bound_.DigestOf(entry));
    const auto old = recorded.seals.Find(digest);
    const auto seal = fresh.contains(entry.id()) ? fresh.at(entry.id())
                      : old                      ? old
                                                 : bound_.definition.seals.Find(digest);
    if (seal) own.seals.Add(digest, *seal);
    learned = learned || (seal && !old);
    all_sealed = all_sealed && seal;
    has_exceptions = has_exceptions || (seal && seal->has_exceptions);
  }
  own.proven = recorded.proven;
  const bool is_in_use = all_sealed && !own.seals.empty() && !own.CodeHasChanged();
  if (!own.is_sql() && (evidence.works || is_in_use)) Prove(evidence.settled, own);
  // Only then is it certain that no row has the stamp of an earlier rule.
  if (all_sealed && !has_exceptions) {
    std::erase_if(own.proven, [&](const auto& rule) { return rule.id != own.id; });
  }
  if (evidence.settled) own.doubt.clear();
  learned = learned || own.proven != recorded.proven || own.doubt != recorded.doubt;
  if (!change && !learned) return Status::OK();
  for (table::Definition& other : all) {
    if (moved.empty() || other.Writes(own.name())) continue;
    ARROW_RETURN_NOT_OK(SealMovedRows(head, moved, table::IdsOf(bound_.targets()), other));
  }
  ARROW_RETURN_NOT_OK(table::PutDefinition(std::move(own), head.schema(), all));
  if (change) {
    table::WriteDefinitions(all, change->manifest);
  } else {
    change = table::ChangeOfDefinitions(head, all);
  }
  return Status::OK();
}

Status DefinitionKeeper::NoteCommit(const table::Snapshot& head) {
  ARROW_ASSIGN_OR_RAISE(const table::Definitions all, table::ReadDefinitions(head.manifest()));
  const table::Definition* now = table::FindDefinition(all, bound_.definition.name());
  if (now == nullptr) return Status::OK();
  recorded_ = *now;
  table::Definition own = bound_.definition;
  own.seals = now->seals;
  own.proven = now->proven;
  own.doubt = now->doubt;
  ARROW_ASSIGN_OR_RAISE(auto bound, table::BoundDefinition::Make(std::move(own), head.schema()));
  if (bound.checked.types() != bound_.checked.types()) {
    return CommitConflict("another writer has renamed a field of its inputs");
  }
  bound_ = std::move(bound);
  return Status::OK();
}

}  // namespace pennon::job
