#include "file/schema.h"

#include <unordered_map>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/nesting.h"
#include "file/logical_type.h"
#include "file/metadata.h"

namespace pennon::file {
namespace {

enum FieldNumber : uint8_t {
  kName = 2,
  kId = 3,
  kParentId = 4,
  kLogicalType = 5,
  kNullable = 6,
  kExtension = 9,
  kMetadata = 10,
};

std::shared_ptr<arrow::KeyValueMetadata> MetadataToArrow(const Metadata& metadata) {
  if (metadata.empty()) return nullptr;
  auto converted = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : metadata) converted->Append(key, value);
  return converted;
}

/// Returns the id of its parent.
int32_t ParseField(const proto::Message& message, Field& field) {
  int32_t parent = 0;
  field.id = 0;
  field.nullable = false;
  for (const proto::Field& part : message) {
    switch (part.number()) {
      case kName:
        field.name = part.Text();
        break;
      case kId:
        field.id = static_cast<int32_t>(part.Int());
        break;
      case kParentId:
        parent = static_cast<int32_t>(part.Int());
        break;
      case kLogicalType:
        field.logical_type = part.Text();
        break;
      case kNullable:
        field.nullable = part.Int() != 0;
        break;
      case kExtension:
        if (!part.Text().empty()) field.metadata.emplace(kExtensionName, part.Text());
        break;
      case kMetadata:
        field.metadata[std::string(part.Sub().Text(1))] = part.Sub().Text(2);
        break;
      default:
        field.other.append(part.raw());
    }
  }
  return parent;
}

void SerializeField(const Field& field, int32_t parent, uint32_t number, proto::Writer& out) {
  proto::Writer message;
  message.Text(kName, field.name).Int(kId, field.id).Int(kParentId, field.id == -1 ? -1 : parent);
  message.Text(kLogicalType, field.logical_type).Int(kNullable, field.nullable).Raw(field.other);
  message.Text(kExtension, field.Setting(kExtensionName));
  SerializeMetadata(field.metadata, kMetadata, message);
  out.Sub(number, message);
  for (const Field& child : field.children) SerializeField(child, field.id, number, out);
}

Result<std::vector<Field>> ProjectBelow(std::span<const Field> fields,
                                        std::span<const std::vector<std::string>> paths,
                                        size_t depth) {
  std::unordered_map<std::string_view, const Field*> by_name;
  std::unordered_map<std::string_view, std::vector<std::vector<std::string>>> wanted;
  for (const auto& path : paths) wanted[path[depth]].push_back(path);
  for (const Field& field : fields) {
    if (wanted.contains(field.name)) by_name.emplace(field.name, &field);
  }
  std::vector<Field> projected;
  for (const auto& path : paths) {
    const auto below = wanted.extract(path[depth]);
    if (!below) continue;
    if (!by_name.contains(path[depth])) return Status::Invalid("no field '", path[depth], "'");
    Field& field = projected.emplace_back(*by_name[path[depth]]);
    const auto ends_here = [&](const auto& other) { return other.size() == depth + 1; };
    if (field.is_leaf() || std::ranges::any_of(below.mapped(), ends_here)) continue;
    ARROW_ASSIGN_OR_RAISE(field.children, ProjectBelow(field.children, below.mapped(), depth + 1));
    ARROW_RETURN_NOT_OK(field.UpdateType());
  }
  return projected;
}

}  // namespace

std::string_view Field::Setting(std::string_view key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

bool Field::is_packed() const { return logical_type == "struct" && SaysPacked(metadata); }

bool Field::is_blob() const {
  return metadata.contains("lance-encoding:blob") || Setting(kExtensionName) == kBlobExtension;
}

std::shared_ptr<arrow::Field> Field::ToArrow() const {
  if (logical_type != "json") return arrow::field(name, type, nullable, MetadataToArrow(metadata));
  Metadata as_text = metadata;
  as_text[std::string(kExtensionName)] = kArrowJson;
  return arrow::field(name, type, nullable, MetadataToArrow(as_text));
}

Status Field::UpdateType() {
  return In(ParseLogicalType(logical_type, file::ToArrow(children)), "field '", name, "'")
      .Value(&type);
}

Result<Schema> Schema::FromArrow(const arrow::Schema& schema) {
  Schema converted;
  ARROW_ASSIGN_OR_RAISE(converted.fields, FieldsFromArrow(schema.fields()));
  converted.metadata = MetadataFromArrow(schema.metadata().get());
  ARROW_RETURN_NOT_OK(In(CheckUtf8(converted.metadata), "the schema"));
  AssignIds(converted.fields, 0);
  return converted;
}

Result<Schema> Schema::Parse(std::span<const proto::Message> fields,
                             std::span<const proto::Message> metadata, int32_t least_id) {
  struct Node {
    Field field;
    int64_t parent;
    int depth;
  };
  std::vector<Node> nodes;
  nodes.reserve(fields.size());
  std::unordered_map<int32_t, int64_t> positions(fields.size());
  for (const proto::Message& message : fields) {
    Node node{{}, -1, 1};
    const int32_t parent = ParseField(message, node.field);
    // A data file lists the parts of a blob descriptor without ids; they have no columns.
    if (node.field.id == -1) continue;
    if (!IsUtf8(node.field.name) || !IsUtf8(node.field.logical_type)) {
      return Corrupt("the name or the type of field ", node.field.id, " is not UTF-8");
    }
    if (parent != -1) {
      const auto found = positions.find(parent);
      if (found == positions.end()) return Corrupt("field '", node.field.name, "' has no parent");
      node.parent = found->second;
      node.depth = nodes[node.parent].depth + 1;
    }
    if (node.depth > kMaxSchemaDepth) {
      int64_t top = node.parent;
      while (nodes[top].parent >= 0) top = nodes[top].parent;
      return Status::NotImplemented(NestedTooDeeply(nodes[top].field.name).message());
    }
    if (node.field.id < least_id || !positions.emplace(node.field.id, nodes.size()).second) {
      return Corrupt("field '", node.field.name, "' has a negative or repeated id");
    }
    nodes.push_back(std::move(node));
  }

  // Backwards, so that each field has all its children by the time it joins its parent.
  Schema schema{.metadata = ParseMetadata(metadata)};
  for (int64_t i = std::ssize(nodes) - 1; i >= 0; --i) {
    auto& [field, parent, depth] = nodes[i];
    std::ranges::reverse(field.children);
    ARROW_RETURN_NOT_OK(field.UpdateType());
    (parent < 0 ? schema.fields : nodes[parent].field.children).push_back(std::move(field));
  }
  std::ranges::reverse(schema.fields);
  return schema;
}

std::shared_ptr<arrow::Schema> Schema::ToArrow() const {
  return arrow::schema(file::ToArrow(fields), MetadataToArrow(metadata));
}

void Schema::Serialize(proto::Writer& out, uint32_t fields_number, uint32_t metadata_number) const {
  for (const Field& field : fields) SerializeField(field, -1, fields_number, out);
  if (metadata_number != 0) SerializeMetadata(metadata, metadata_number, out);
}

int32_t Schema::MaxId() const {
  int32_t most = -1;
  for (const Field& top : fields) {
    top.ForEach([&](const Field& field) { most = std::max(most, field.id); });
  }
  return most;
}

const Field* FindByName(std::span<const Field> fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

int32_t AssignIds(std::span<Field> fields, int32_t first) {
  for (Field& field : fields) {
    field.id = first;
    first = AssignIds(field.children, first + 1);
  }
  return first;
}

arrow::FieldVector ToArrow(std::span<const Field> fields) {
  arrow::FieldVector converted;
  converted.reserve(fields.size());
  for (const Field& field : fields) converted.push_back(field.ToArrow());
  return converted;
}

Result<std::vector<Field>> Project(std::span<const Field> fields,
                                   std::span<const std::vector<std::string>> paths) {
  return ProjectBelow(fields, paths, 0);
}

Metadata ParseMetadata(std::span<const proto::Message> entries) {
  Metadata metadata;
  for (const proto::Message& entry : entries) metadata[std::string(entry.Text(1))] = entry.Text(2);
  return metadata;
}

void SerializeMetadata(const Metadata& metadata, uint32_t number, proto::Writer& out) {
  for (const auto& [key, value] : metadata) {
    out.Sub(number, proto::Writer().Text(1, key).Text(2, value));
  }
}

}  // namespace pennon::file
