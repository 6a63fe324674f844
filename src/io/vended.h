// Storage options that a catalog hands out.
#pragma once

#include "io/location.h"

namespace pennon::io {

/// `own`, overridden under any spelling of a key. Credentials come whole from one of the two.
StorageOptions Overlay(StorageOptions own, const StorageOptions& vended);

/// As `Locate`, for a store that follows the credentials of the catalog, if there is one. With a
/// `base_id`, the options such as `base_1.region` come first.
Result<Location> LocateWith(const std::string& uri, const Access& access,
                            std::shared_ptr<Traffic> traffic, std::optional<uint32_t> base_id = {});

}  // namespace pennon::io
