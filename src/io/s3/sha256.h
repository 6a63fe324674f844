// SHA-256 (FIPS 180-4) and HMAC (RFC 2104), which neither Arrow nor libcurl exposes.
#pragma once

#include <string>
#include <string_view>

namespace pennon::io::s3 {

/// Both give 32 raw bytes.
std::string Sha256(std::string_view message);
std::string HmacSha256(std::string key, std::string_view message);

}  // namespace pennon::io::s3
