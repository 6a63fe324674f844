#include "job/output/output_set.h"

#include <algorithm>

#include "table/read/fragment_files.h"

namespace pennon::job {

void OutputSet::Add(Output output) {
  for (Receipt& receipt : output.receipts) {
    const int64_t id = receipt.fragment_id;
    receipts_.emplace(id, std::move(receipt));
  }
  fragments_.merge(output.fragments);
}

Result<std::vector<Receipt*>> OutputSet::Standing(const table::Storage& storage,
                                                  const table::FragmentEntry& entry,
                                                  const table::FieldIds& watched) {
  std::vector<Receipt*> standing;
  if (!HasReceiptFor(entry.id())) return standing;
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(storage, entry));
  const std::string signature = fragment.Signature(watched);
  for (auto [at, end] = receipts_.equal_range(entry.id()); at != end; ++at) {
    Receipt& receipt = at->second;
    // Rows can come back only by a restore, and the file has no values for them.
    if (receipt.signature == signature && receipt.deleted_rows <= fragment.physical_rows - live &&
        receipt.rows.end <= fragment.physical_rows) {
      standing.push_back(&receipt);
    }
  }
  std::ranges::sort(standing, {}, [](const Receipt* each) {
    return std::tuple(each->rows.begin, -each->rows.end, !each->stamps_only);
  });
  return standing;
}

void OutputSet::Void(int64_t fragment_id) {
  for (auto [at, end] = receipts_.equal_range(fragment_id); at != end; ++at) {
    at->second = {.fragment_id = fragment_id, .file = std::move(at->second.file)};
  }
}

Result<Receipt*> OutputSet::Completing(const table::Storage& storage,
                                       const table::FragmentEntry& entry,
                                       const table::FieldIds& watched) {
  ARROW_ASSIGN_OR_RAISE(const auto standing, Standing(storage, entry, watched));
  const auto found =
      std::ranges::find_if(standing, [&](const Receipt* each) { return each->Completes(entry); });
  return found == standing.end() ? nullptr : *found;
}

std::vector<table::DataFile*> OutputSet::files() {
  std::vector<table::DataFile*> files;
  for (auto& [id, receipt] : receipts_) {
    if (receipt.file) files.push_back(&*receipt.file);
  }
  for (auto& [group, made] : fragments_) std::ranges::copy(FilesOf(made), back_inserter(files));
  return files;
}

void OutputSet::Forget(const table::FileNames& files) {
  const auto is_named = [&](const table::DataFile* file) { return files.contains(file->path); };
  std::erase_if(receipts_, [&](const auto& entry) {
    return entry.second.file && is_named(&*entry.second.file);
  });
  for (auto group = fragments_.begin(); group != fragments_.end();) {
    const bool named = std::ranges::any_of(FilesOf(group->second), is_named);
    group = named ? fragments_.erase(group) : std::next(group);
  }
}

std::vector<table::DataFile*> FilesOf(std::vector<table::Fragment>& fragments) {
  std::vector<table::DataFile*> files;
  for (table::Fragment& fragment : fragments) {
    for (table::DataFile& file : fragment.files) files.push_back(&file);
  }
  return files;
}

}  // namespace pennon::job
