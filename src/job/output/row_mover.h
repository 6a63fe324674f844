// The second way to give existing rows new values: they move to a new fragment with all their
// columns, and are marked as deleted where they were. For a few rows that writes far less, and the
// other rows stay in every index.
#pragma once

#include "job/output/receipt.h"
#include "job/spec.h"
#include "table/commit/update.h"
#include "table/write/data_writer.h"
#include "table/write/deletions.h"

namespace pennon::job {

/// Sets the job's mode. `schema` is the table's.
Status SetUpdateMode(UpdateMode mode, const file::Schema& schema, Spec& spec);

/// Whether the job moves the rows of this fragment, if so many of them change.
Result<bool> ShouldMoveRows(const Spec& spec, const table::Storage& storage,
                            const table::Fragment& fragment, int64_t rows);

/// Writes the new fragments for one commit. That happens only now, since they hold all columns, and
/// so are outdated by any other writer's change. Not thread-safe; its arguments must outlive it.
class RowMover {
 public:
  /// `files` owns all that it writes, and nothing else between commits.
  RowMover(const Spec& spec, const table::JobFolder& job, const std::string& run,
           io::UncommittedFiles& files, const StopCheck& stop);

  /// Adds the moves for `receipts` to `update`, and gives the number of live rows. It may be called
  /// again for a later head, and then writes only what that has outdated.
  Result<int64_t> Move(const table::Snapshot& head, std::span<const Receipt* const> receipts,
                       table::Update& update);

  /// Makes the next `Move` write all anew, since the last one has failed or its files may be lost.
  void Discard();

  // These three are about the last call of `Move`.
  std::vector<table::DataFile*> data_files();
  const std::vector<table::Update::Moved>& moved() const { return moved_; }
  /// Where a row of the head will be.
  uint64_t AddressAfter(uint64_t address) const;

 private:
  struct Source {
    const Receipt* receipt = nullptr;
    table::Fragment fragment;
    /// The receipt's file, and the files of all columns.
    std::string state;
    RowSet rows;
  };

  /// Sources whose rows make one new fragment, in this order.
  struct Group {
    std::vector<Source> sources;
    std::optional<table::Fragment> made;
  };

  Result<std::map<int64_t, Source>> SourcesOf(const table::Snapshot& head,
                                              std::span<const Receipt* const> receipts) const;
  Status DiscardFiles(const Group& group);
  Status Regroup(const table::Snapshot& head, std::map<int64_t, Source> sources);
  Status Write(const table::Snapshot& head, Group& group) const;
  Status AddToUpdate(const table::Snapshot& head, Group& group, table::Update& update,
                     std::vector<table::Deletions>& deletions) const;

  const Spec& spec_;
  const table::JobFolder& job_;
  const std::string& run_;
  io::UncommittedFiles& files_;
  const StopCheck& stop_;
  std::vector<Group> groups_;
  std::vector<table::Update::Moved> moved_;
  std::vector<io::Location> deletion_files_;
};

}  // namespace pennon::job
