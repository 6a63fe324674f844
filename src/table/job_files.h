// A job writes its data files straight into the table's data directory, so that a commit copies
// nothing. But Lance's cleanup removes a file there that no version names once it is a week old. So
// a job shelters the files that may have to wait: it gives them a second name in its own folder,
// which is a hard link on a disk and a copy on an object store.
//
// Here a data file always counts together with its blob sidecars.
#pragma once

#include "io/uncommitted_files.h"
#include "pennon/stop.h"
#include "table/job_folder.h"

namespace pennon::table {

using FileNames = std::set<std::string>;

/// Sheltering passes over a file that is gone. Whoever needs the file finds that out.
/// `owner` has the new names from before they exist.
Status ShelterFile(const JobFolder& job, const DataFile& file, io::UncommittedFiles& owner);

/// The job's files that this version names. A job that commits as it goes has some.
Result<FileNames> CommittedFiles(const JobFolder& job, const Snapshot& version);

/// The job's files in the data directory that are at least this old, and that neither `head` names
/// nor have a shelter yet.
Result<std::vector<io::TreeEntry>> ListUnsheltered(const JobFolder& job, const Snapshot& head,
                                                   std::chrono::hours age);
Status ShelterFiles(const JobFolder& job, std::span<const io::TreeEntry> files,
                    const StopCheck& stop);

/// Those of `files` that are whole neither in the data directory nor in the job's folder.
Result<FileNames> FindLostFiles(const JobFolder& job, std::span<DataFile* const> files);

/// Makes sure that a commit can name `files`. One that is missing from the data directory, or so
/// old that a cleanup may be about to remove it, gets a new name there, which begins with `prefix`.
/// Gives the files that are lost.
Result<FileNames> RenewFiles(const JobFolder& job, std::span<DataFile* const> files,
                             const std::string& prefix, const StopCheck& stop);

/// The files in the table's data directory, or a base's, whose names begin with `prefix`, by their
/// data file's name.
using FileListing = std::map<std::string, std::vector<io::TreeEntry>>;
Result<FileListing> ListDataFiles(const Storage& table, const std::string& prefix,
                                  std::optional<uint32_t> base_id = {});
/// The same for a prefix under which nobody may write any more. It also discards the unfinished
/// uploads there, which no listing shows.
Result<FileListing> SweepUploadsAndList(const Storage& table, const std::string& prefix,
                                        std::optional<uint32_t> base_id = {});

Status DeleteDataFiles(const Storage& table, const FileListing& files,
                       std::optional<uint32_t> base_id = {});
/// Removes files that their writer has just described, with no listing.
Status DeleteDataFiles(const Storage& table, std::span<DataFile* const> files);

}  // namespace pennon::table
