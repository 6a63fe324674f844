#pragma once

#include "file/blob/externals.h"
#include "pennon/table_options.h"
#include "table/storage.h"

namespace pennon::table {

/// Resolves external blobs against the bases of `storage`.
std::shared_ptr<const file::ExternalBlobs> ExternalBlobsOf(Storage storage);

/// The decoded path of any URI; for a local one also the path that its symbolic links lead to.
std::vector<std::string> PathsOfUri(const std::string& uri);

/// The ids of the bases that have these names or paths.
Result<std::vector<uint32_t>> FindBases(std::span<const BasePath> bases,
                                        std::span<const std::string> references);

/// Gives `added` their ids among `bases`, and checks their names and paths.
Result<std::vector<BasePath>> NewBases(std::span<const BasePath> bases,
                                       std::span<const DatasetBasePath> added);

}  // namespace pennon::table
