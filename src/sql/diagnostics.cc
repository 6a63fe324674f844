#include "sql/diagnostics.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/edit_distance.h"
#include "sql/characters.h"

namespace pennon::sql {
namespace {

/// Characters shown of a value, and on each side of a place.
constexpr int64_t kExcerpt = 60;

struct Place final : arrow::StatusDetail {
  explicit Place(size_t offset) : offset(offset) {}
  const char* type_id() const override { return "pennon::sql::Place"; }
  std::string ToString() const override { return "at byte " + std::to_string(offset); }

  size_t offset;
};

}  // namespace

Status At(size_t offset, const Status& status) {
  if (status.ok() || status.detail()) return status;
  return status.WithDetail(std::make_shared<Place>(offset));
}

Status Explain(const Status& status, std::string_view text) {
  const auto* place = dynamic_cast<const Place*>(status.detail().get());
  if (place == nullptr) return status;
  const std::string_view before = text.substr(0, place->offset);
  const std::string_view after = text.substr(before.size());
  const int64_t position = CountCharacters(before);

  std::string line = position > kExcerpt ? "..." : "";
  line += SkipCharacters(before, position - kExcerpt);
  const std::string indent(CountCharacters(line), ' ');
  const std::string_view shown = FirstCharacters(after, kExcerpt);
  line += shown;
  if (shown.size() < after.size()) line += "...";
  std::ranges::replace_if(line, IsSpace, ' ');
  return Status::FromArgs(status.code(), status.message(), "\nat character ", position + 1,
                          " of the expression:\n  ", line, "\n  ", indent, "^");
}

std::optional<std::string_view> NearestName(std::string_view name,
                                            std::span<const std::string_view> candidates,
                                            Likeness likeness) {
  const auto comparable = [](std::string_view text) {
    return LowerAscii(FirstCharacters(text, kExcerpt));
  };
  const std::string wanted = comparable(name);
  std::optional<std::string_view> nearest;
  size_t least = 0;
  for (const std::string_view candidate : candidates) {
    const size_t distance = EditDistance(wanted, comparable(candidate));
    const size_t size = std::max(wanted.size(), comparable(candidate).size());
    const bool close =
        likeness == Likeness::kClose ? 4 * distance <= size : 3 * distance <= 2 * size;
    if (close && (!nearest || distance < least)) {
      nearest = candidate;
      least = distance;
    }
  }
  return nearest;
}

std::string Quoted(std::string_view text) {
  const std::string_view shown = FirstCharacters(text, kExcerpt);
  return std::string("'").append(shown) + (shown.size() < text.size() ? "...'" : "'");
}

}  // namespace pennon::sql
