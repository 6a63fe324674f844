#pragma once

#include "io/object/upload.h"

namespace pennon::io::azure {

/// Blocks need no opening and cannot be aborted. Azure removes loose ones after seven days.
std::unique_ptr<Upload> NewBlockUpload(std::shared_ptr<const Client> client, std::string path,
                                       Ownership ownership);

}  // namespace pennon::io::azure
