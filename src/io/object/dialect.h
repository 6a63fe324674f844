// What differs between the protocols of object stores. One `Client` speaks them all.
#pragma once

#include "io/object/http.h"
#include "io/remote/options.h"

namespace pennon::io {

class Client;
class Upload;

struct Request {
  std::string method;
  /// `/key`, or empty for the bucket itself.
  std::string path;
  std::map<std::string, std::string> query;
  Headers headers;
  Bytes body;
  std::span<const Target> into;
  /// Never send it again if the server may have acted on it.
  bool once = false;
  /// As `HttpRequest::slow`.
  bool slow = false;
};

/// What an error says, whatever status and name the store gives it.
enum class Meaning : uint8_t {
  kOther,
  /// There is no such object.
  kMissing,
  /// An object that was to be created exists.
  kTaken,
  /// A later send may succeed.
  kPassing,
  /// Another write to the name is under way, which may be a copy of this very request.
  kRaced,
  kExpired,
};

/// The outcome of a request's last send.
struct Reply : HttpReply {
  /// The store's name for the error, such as `NoSuchKey`.
  std::string code;
  Meaning meaning = Meaning::kOther;
  /// Whether the server may have acted on a send without saying so.
  bool doubtful = false;
};

/// What a bucket's refusals have shown that it wants. The process remembers it.
struct Demands {
  /// Empty until the server has named one.
  std::string region;
  bool checksums = false;

  bool operator==(const Demands&) const = default;
};

/// A request as it is about to leave. It has a `host` header, and no URL yet.
struct Outgoing {
  const Request& request;
  HttpRequest http;
  /// These two are escaped, and the query is sorted.
  std::string path;
  std::string query;
  const Demands& demands;
  /// A catalog's present options, if its credentials take the place of those first given.
  std::optional<StorageOptions> renewed;
};

struct Grant {
  /// What a server must not be quoted on, if it repeats a part of the request.
  std::vector<std::string> secrets;
  /// If set, it discards the credentials, and says whether a later send may get others.
  std::function<bool()> renew;
};

struct ListRequest {
  /// Names are relative to it.
  std::string directory;
  bool recursive = false;
  /// The listing may stop once it has this many of the first names.
  std::optional<int64_t> enough;
  /// What all names begin with.
  std::string start;

  /// The key that the directory's own keys begin with.
  std::string prefix() const {
    return (directory.ends_with('/') ? directory : directory + "/").substr(1);
  }
};

/// Without the empty objects that some tools make to stand for directories.
struct Listing {
  std::vector<TreeEntry> files;
  /// Empty in a recursive listing.
  std::vector<std::string> directories;

  /// A page can be short, as after many deletions in a versioned bucket.
  bool Satisfies(const ListRequest& request) const {
    return request.enough && std::ssize(files) + std::ssize(directories) >= *request.enough;
  }
};

/// Whether others may write to a name as well. If not, whatever is under it is ours to remove.
enum class Ownership : uint8_t { kExclusive, kShared };

/// The protocol, the address and the credentials of one bucket. Immutable.
class Dialect {
 public:
  struct Features {
    /// The header, and its value, by which a PUT creates an object only if there is none.
    std::string_view if_absent_header = "If-None-Match";
    std::string_view if_absent_value = "*";
    /// Sent with each request that writes an object whole.
    Headers object_headers;
    /// Whether a read can ask for an object's last bytes without knowing its size.
    bool suffix_ranges = true;
    /// Whether all parts of an upload but the last must have one size.
    bool equal_parts = false;
  };

  virtual ~Dialect() = default;

  virtual Features features() const = 0;
  /// The bucket's URL.
  virtual ServerUrl Address(const Demands& demands) const = 0;
  /// Adds credentials, and whatever else each request carries.
  virtual Result<Grant> Authorize(Outgoing& outgoing) const = 0;
  /// Reads an error's `code` and status. It may correct the `meaning`, and note new demands.
  virtual void Interpret(const Request& request, Reply& reply, Demands& demands) const = 0;

  virtual Result<Listing> List(const Client& client, const ListRequest& request) const = 0;
  virtual std::unique_ptr<Upload> NewUpload(std::shared_ptr<const Client> client, std::string path,
                                            Ownership ownership) const = 0;
  /// Whether the server would copy a range of an object that `source` can read.
  virtual bool CopiesRangesFrom(const Dialect& /*source*/) const { return false; }
  /// Deletes up to a thousand objects with one request. After false, any of them may be left.
  virtual bool DeleteAtOnce(const Client& /*client*/,
                            std::span<const std::string> /*paths*/) const {
    return false;
  }
  /// As `Store::AbortUploads`.
  virtual Status AbortUploads(const Client& /*client*/, const std::string& /*start*/) const {
    return Status::OK();
  }
};

}  // namespace pennon::io
