#pragma once

#include <unordered_map>

#include "file/schema.h"

namespace pennon::file {

/// Finds fields in constant time, where `FindByName` for each of many names would be quadratic.
/// The fields must outlive it, and keep their names and places.
class FieldsByName {
 public:
  explicit FieldsByName(std::span<const Field> fields) : fields_(fields.size()) {
    for (const Field& field : fields) fields_.emplace(field.name, &field);
  }

  /// Null if no field has that name.
  const Field* Find(std::string_view name) const {
    const auto found = fields_.find(name);
    return found == fields_.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string_view, const Field*> fields_;
};

}  // namespace pennon::file
