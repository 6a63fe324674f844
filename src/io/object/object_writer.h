#pragma once

#include "io/object/upload.h"

namespace pennon::io {

/// A small object takes one request, and a larger one goes in parts while it is being written.
std::unique_ptr<WritableFile> WriteObject(const std::shared_ptr<const Client>& client,
                                          std::string path, Ownership ownership);

/// Has the server copy an object of any size within the bucket, to a name that nobody else uses.
Status CopyObject(const std::shared_ptr<const Client>& client, const std::string& from,
                  const std::string& to);

}  // namespace pennon::io
