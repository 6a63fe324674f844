#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/jsonb.h"

namespace pennon::sql {

/// A JSONPath in Lance's spelling, without its filters and operators.
class JsonPath {
 public:
  static Result<JsonPath> Parse(std::string_view text);

  /// Replaces `matches` by what the path selects below `root`.
  Status Select(const codec::JsonbValue& root, std::vector<codec::JsonbValue>& matches) const;

 private:
  class Parser;

  /// Counts from 0, or from the last item.
  struct Index {
    int64_t offset = 0;
    bool from_last = false;
  };

  struct Step {
    enum class Kind : uint8_t { kKey, kAnyKey, kAnyItem, kItems, kAllBelow };

    Kind kind;
    std::string key;
    /// For `kItems`: the first and the last item of each run.
    std::vector<std::pair<Index, Index>> runs;
  };

  /// Appends what one step selects in `value`.
  static void Follow(const Step& step, const codec::JsonbValue& value, size_t most,
                     std::vector<codec::JsonbValue>& out);

  std::vector<Step> steps_;
};

}  // namespace pennon::sql
