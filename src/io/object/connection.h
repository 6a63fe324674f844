#pragma once

#include "io/object/http.h"
#include "io/remote/options.h"

namespace pennon::io {

/// The storage options that all object stores share.
struct Connection {
  static Connection Read(OptionReader& reader);

  Transport transport;
  int max_retries = 0;
  /// The same for a reply that began and broke off.
  int max_download_retries = 0;
  /// No retry starts later than this after the first send.
  std::chrono::seconds retry_timeout{};
};

}  // namespace pennon::io
