// Errors that point at a place in an expression, and suggestions for misspelt names.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace pennon::sql {

/// Ties a failure to a byte offset in the expression, unless it already has a place.
Status At(size_t offset, const Status& status);

/// Spells out the place of a failure, with an excerpt of `text` and a caret below it.
Status Explain(const Status& status, std::string_view text);

/// How much of a name may be wrong. The few columns of a table allow a looser guess than the many
/// functions, of which one is near any short word.
enum class Likeness : bool { kLoose, kClose };

/// The candidate that `name` is most likely a misspelling of, if any is close.
std::optional<std::string_view> NearestName(std::string_view name,
                                            std::span<const std::string_view> candidates,
                                            Likeness likeness = Likeness::kLoose);

/// `text` in single quotes, cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace pennon::sql
