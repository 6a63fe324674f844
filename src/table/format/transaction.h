// The Transaction message. Nothing replays it: other writers read it to find conflicts.
#pragma once

#include "file/schema.h"

namespace pennon::table {

/// The numbers are the stored ones.
enum class Operation : uint8_t {
  kUnknown = 0,
  kAppend = 100,
  kDelete = 101,
  kOverwrite = 102,
  kCreateIndex = 103,
  kRewrite = 104,
  kMerge = 105,
  kRestore = 106,
  kReserveFragments = 107,
  kUpdate = 108,
  kProject = 109,
  kUpdateConfig = 110,
  kDataReplacement = 111,
  kUpdateMemWal = 112,
  kClone = 113,
  kUpdateBases = 114,
};

struct Transaction {
  int64_t read_version = 0;
  std::string uuid;
  file::Metadata properties;
  Operation operation = Operation::kUnknown;
  /// The operation's own message.
  std::string body;

  static Result<Transaction> Parse(std::string_view message);
  std::string Serialize() const;

  /// Its name in the directory of transactions.
  std::string FileName() const { return std::to_string(read_version) + "-" + uuid + ".txn"; }
};

}  // namespace pennon::table
