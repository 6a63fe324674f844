#include "job/output/file_keeper.h"

#include "base/log.h"
#include "job/state/ending.h"

namespace pennon::job {

Status FileKeeper::Shelter(std::chrono::hours age, int64_t max_bytes, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(auto files, table::ListUnsheltered(job_.folder, job_.head, age));
  std::erase_if(files, [&](const io::TreeEntry& file) { return file.status.size > max_bytes; });
  if (files.empty()) return Status::OK();
  ARROW_RETURN_NOT_OK(job_.EnsureRecorded());
  Log(LogLevel::kInfo, "job '", job_.folder.id(), "': putting ", files.size(),
      " files out of the reach of Lance's cleanup");
  return table::ShelterFiles(job_.folder, files, stop);
}

Result<bool> FileKeeper::Prepare(std::span<table::DataFile* const> files, OutputSet& outputs,
                                 const StopCheck& stop) {
  const std::string prefix = job_.folder.file_prefix() + run_ + "-";
  std::vector<table::DataFile*> unseen;
  std::vector<std::string> names;
  for (table::DataFile* file : files) {
    if (prepared_.contains(file->path)) continue;
    unseen.push_back(file);
    names.push_back(file->path);
  }
  ARROW_ASSIGN_OR_RAISE(const auto lost, table::RenewFiles(job_.folder, unseen, prefix, stop));
  int64_t renamed = 0;
  for (size_t i = 0; i < unseen.size(); ++i) {
    if (!lost.contains(names[i])) prepared_.insert(unseen[i]->path);
    if (unseen[i]->path != names[i]) ++renamed;
  }
  if (renamed == 0 && lost.empty()) return true;
  Log(LogLevel::kInfo, "job '", job_.folder.id(), "': ", renamed, " old files were renewed, and ",
      lost.size(), " are lost to a cleanup");
  outputs.Forget(lost);
  return false;
}

Result<bool> FileKeeper::ForgetLost(OutputSet& outputs) const {
  ARROW_ASSIGN_OR_RAISE(const auto lost, table::FindLostFiles(job_.folder, outputs.files()));
  outputs.Forget(lost);
  return !lost.empty();
}

void FileKeeper::NoteCommitted(std::span<table::DataFile* const> files, OutputSet& outputs) {
  for (const table::DataFile* file : files) committed_.insert(file->path);
  outputs.Forget(committed_);
}

void FileKeeper::DiscardUncommitted(OutputSet& outputs) const {
  // Without a record, all tasks ran in this process, and so the outputs name every file.
  ARROW_UNUSED(job_.recorded ? DiscardRun(job_.folder, run_, committed_)
                             : table::DeleteDataFiles(job_.folder.table(), outputs.files()));
}

}  // namespace pennon::job
