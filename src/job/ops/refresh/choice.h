// Choosing the rows of a fragment that a refresh writes.
#pragma once

#include "job/operation.h"
#include "table/computed/survey.h"

namespace pennon::job {

/// What a call of `Refresh` asks of one definition.
struct Wishes {
  std::string filter;
  bool force = false;
  bool keep_values = false;
  bool retry_failed = false;
  /// What `keep_values` comes to if only the code has changed: rows that are stale stay so.
  bool accepts_code = false;

  /// Whether a fragment with this seal, or none, may have rows to write.
  bool NeedLookAt(std::optional<table::Seals::Seal> seal) const {
    return force || !seal || (retry_failed && seal->has_exceptions);
  }
};

struct Choice {
  /// The rows to write, and those of them that become null with no call.
  RowSet rows;
  RowSet cleared;
  /// The stale rows that are not chosen; and those of them that wait for a stale input.
  int64_t left = 0;
  int64_t waiting = 0;
  /// The rows whose values were accepted. A receipt has their new stamps.
  int64_t adopted = 0;
  /// Whether any row that is not chosen has failed or was corrected.
  bool has_exceptions = false;
  /// As in `FragmentTask`.
  bool outputs_intact = false;

  static Result<Choice> Parse(std::string_view message);
  std::string Serialize() const;

  int64_t calls() const { return rows.size() - cleared.size(); }
};

/// Takes the rows whose values are accepted, and their new stamps.
using Adopt = std::function<Status(const RowSet& rows, std::span<const table::Stamp> stamps)>;

/// `filter` is that of `wishes`, and `waiting` are the rows whose inputs are stale.
Result<Choice> Choose(const table::Storage& storage, const table::FragmentEntry& entry,
                      const table::BoundDefinition& bound, const Wishes& wishes,
                      const std::optional<table::Filter>& filter, const RowSet& waiting,
                      table::SurveyOptions options, const Adopt& adopt);

/// Gives a `Choice` as its details, unless it finds the fragment's files gone.
struct SurveyTask {
  table::FragmentEntry fragment;
  Wishes wishes;
  /// The definitions of the inputs that may be stale in this fragment, as JSON.
  std::vector<std::string> ancestors;

  static Result<SurveyTask> Parse(std::string_view message);
  std::string Serialize() const;

  /// `tasks` is how many run at once in this process. A receipt's signature is of `watched`.
  Result<Output> Run(const table::BoundDefinition& bound, const table::FieldIds& watched, int tasks,
                     TaskContext& context) const;

 private:
  Result<Output> TryRun(const table::BoundDefinition& bound, const table::FieldIds& watched,
                        int tasks, TaskContext& context) const;
};

}  // namespace pennon::job
