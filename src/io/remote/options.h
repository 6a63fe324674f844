// Reads the `storage_options` of an object store.
#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <vector>

#include "base/error.h"
#include "pennon/storage.h"

namespace pennon::io {

/// The value of an environment variable, or nothing if it is unset or empty.
std::optional<std::string> Environment(const std::string& name);

struct ServerUrl {
  /// `http` or `https`.
  std::string scheme;
  /// With its port, if it has one.
  std::string host;
  /// Empty, or like `/a/b`.
  std::string path;

  std::string ToString() const { return scheme + "://" + host + path; }
  bool operator==(const ServerUrl&) const = default;
};

/// Keys match in any case, with or without one of the store's prefixes, such as `aws_`. One that is
/// not given is looked up in the environment, in upper case behind a prefix. Reading never
/// fails; `Finish` reports the first bad value, or else an objection to a key that nobody asked
/// for.
class OptionReader {
 public:
  /// A key and its aliases, without a prefix.
  using Names = std::initializer_list<std::string_view>;

  OptionReader(const StorageOptions& options, std::initializer_list<std::string_view> prefixes);

  /// Does not look at the environment.
  std::optional<std::string> Given(Names names);
  std::optional<std::string> Text(Names names);
  bool Boolean(Names names, bool otherwise);
  std::optional<int> Count(Names names);
  /// Numbers with units, such as `500ms` or `1m 30s`.
  std::optional<std::chrono::milliseconds> Duration(Names names);
  /// A URL, which must be encrypted unless the option `allow_http` is set.
  std::optional<ServerUrl> Endpoint(Names names, std::optional<std::string> otherwise = {});
  /// Those of these options that are set, under their first names. If any is given, the environment
  /// adds none, since its parts would not fit. Only the one named `multi_line` may have line
  /// breaks, so it must go into no header.
  StorageOptions FromOneSource(std::initializer_list<Names> options,
                               std::string_view multi_line = {});
  /// For credentials that a catalog has renewed: others must never stand in for the `first`.
  Status CheckRenewed(const StorageOptions& first, const StorageOptions& renewed) const;

  /// Records that the option is wrong. `why` must not quote a secret.
  void Refuse(std::string_view name, std::string_view why);
  Status Finish(std::string_view scheme);

 private:
  struct Option {
    std::string key;
    std::string name;
    std::string value;
    bool read = false;
  };

  std::optional<std::string> Find(Names names);

  std::vector<std::string> environment_prefixes_;
  std::vector<Option> options_;
  Status status_;
};

/// `text`, with every occurrence of a secret masked.
std::string Redact(std::string text, const std::vector<std::string>& secrets);

}  // namespace pennon::io
