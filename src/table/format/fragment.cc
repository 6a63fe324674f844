#include "table/format/fragment.h"

#include <algorithm>

#include "file/row_hashes.h"

namespace pennon::table {
namespace {

using proto::Message;
using proto::Writer;

/// Ids and row counts are halves of a row address.
constexpr int64_t kAddressHalf = int64_t{1} << 32;

enum FragmentField : uint8_t {
  kId = 1,
  kFiles = 2,
  kDeletions = 3,
  kPhysicalRows = 4,
  // Each of these is followed by the number of its external form.
  kRowIds = 5,
  kUpdatedAt = 7,
  kCreatedAt = 9,
  kSpilledRowIds = 12,
  kSpilledUpdatedAt = 13,
  kSpilledCreatedAt = 14,
};

constexpr uint32_t kInlineBitmap = 8;

/// The number under which a fragment holds a lineage, for each value of `StoredSequence::In`.
using SequenceFields = std::array<uint32_t, 3>;
constexpr SequenceFields kRowIdsFields{kRowIds, kRowIds + 1, kSpilledRowIds};
constexpr SequenceFields kUpdatedAtFields{kUpdatedAt, kUpdatedAt + 1, kSpilledUpdatedAt};
constexpr SequenceFields kCreatedAtFields{kCreatedAt, kCreatedAt + 1, kSpilledCreatedAt};

std::optional<StoredSequence> ParseSequence(const Message& fragment, SequenceFields numbers) {
  for (size_t in = 0; in < numbers.size(); ++in) {
    if (const auto field = fragment.Find(numbers[in])) {
      return StoredSequence{static_cast<StoredSequence::In>(in), std::string(field->Text())};
    }
  }
  return std::nullopt;
}

void WriteSequence(const std::optional<StoredSequence>& sequence, SequenceFields numbers,
                   Writer& out) {
  if (sequence) out.Sub(numbers[static_cast<size_t>(sequence->in)], sequence->bytes);
}

}  // namespace

DataFile DataFile::Parse(const Message& message) {
  return {.path = std::string(message.Text(1)),
          .fields = message.Ints<int32_t>(2),
          .columns = message.Ints<int32_t>(3),
          .major = static_cast<uint32_t>(message.Int(4)),
          .minor = static_cast<uint32_t>(message.Int(5)),
          .size = message.Count(6),
          .base_id = message.Optional<uint32_t>(7),
          .other = message.Except({1, 2, 3, 4, 5, 6, 7})};
}

std::string DataFile::Serialize() const {
  Writer out;
  out.Text(1, path).Ints(2, fields).Ints(3, columns).Int(4, major).Int(5, minor).Int(6, size);
  return out.Optional(7, base_id).Raw(other).Finish();
}

std::string DeletionFile::Name(int64_t fragment_id) const {
  return std::to_string(fragment_id) + "-" + std::to_string(read_version) + "-" +
         std::to_string(id) + (bitmap ? ".bin" : ".arrow");
}

Result<Fragment> Fragment::Parse(std::string_view bytes) {
  proto::Parser parser;
  const Message message = parser.Parse(bytes);
  Fragment fragment{.id = message.Count(kId, kAddressHalf),
                    .physical_rows = message.Count(kPhysicalRows, kAddressHalf + 1),
                    .row_ids = ParseSequence(message, kRowIdsFields),
                    .updated_at = ParseSequence(message, kUpdatedAtFields),
                    .created_at = ParseSequence(message, kCreatedAtFields),
                    .other = message.Except({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14})};
  for (const Message& file : message.Subs(kFiles)) fragment.files.push_back(DataFile::Parse(file));
  if (message.Has(kDeletions)) {
    const Message file = message.Sub(kDeletions);
    fragment.deletions = {.bitmap = file.Count(1, 2) == 1,
                          .read_version = file.Int(2),
                          .id = file.Int(3),
                          .rows = file.Count(4),
                          .base_id = file.Optional<uint32_t>(7),
                          .other = file.Except({1, 2, 3, 4, 7, kInlineBitmap})};
    if (file.Has(kInlineBitmap)) fragment.deletions->inline_bitmap = file.Text(kInlineBitmap);
  }
  ARROW_RETURN_NOT_OK(parser.Check("its entry in the manifest"));
  return fragment;
}

std::string Fragment::Serialize() const {
  Writer out;
  out.Int(kId, id);
  for (const DataFile& file : files) out.Sub(kFiles, file.Serialize());
  if (deletions) {
    Writer file;
    file.Int(1, deletions->bitmap).Int(2, deletions->read_version).Int(3, deletions->id);
    file.Int(4, deletions->rows).Optional(7, deletions->base_id).Raw(deletions->other);
    if (deletions->inline_bitmap) file.Sub(kInlineBitmap, *deletions->inline_bitmap);
    out.Sub(kDeletions, file);
  }
  out.Int(kPhysicalRows, physical_rows);
  WriteSequence(row_ids, kRowIdsFields, out);
  WriteSequence(updated_at, kUpdatedAtFields, out);
  WriteSequence(created_at, kCreatedAtFields, out);
  return out.Raw(other).Finish();
}

const std::optional<StoredSequence>& Fragment::Stored(Lineage lineage) const {
  if (lineage == Lineage::kRowIds) return row_ids;
  return lineage == Lineage::kCreatedAt ? created_at : updated_at;
}

FieldIds Fragment::SpilledFields() const {
  FieldIds ids;
  for (const Lineage lineage : kLineages) {
    const auto& stored = Stored(lineage);
    if (stored && stored->in == StoredSequence::In::kColumn) ids.insert(int32_t(lineage));
  }
  return ids;
}

void Fragment::Retire(const FieldIds& ids, const FieldIds& live) {
  const FieldIds spilled = SpilledFields();
  for (DataFile& file : files) {
    std::ranges::replace_if(file.fields, [&](int32_t id) { return ids.contains(id); }, kTombstone);
  }
  std::erase_if(files, [&](const DataFile& file) {
    return std::ranges::none_of(
        file.fields, [&](int32_t id) { return live.contains(id) || spilled.contains(id); });
  });
}

std::string Fragment::Signature(const FieldIds& fields) const {
  std::vector<std::string> parts;
  for (const DataFile& file : files) {
    std::vector<int32_t> held;
    std::ranges::copy_if(file.fields, std::back_inserter(held),
                         [&](int32_t id) { return fields.contains(id); });
    if (held.empty()) continue;
    parts.push_back(Writer().Text(1, file.path).Optional(2, file.base_id).Ints(3, held).Finish());
  }
  std::ranges::sort(parts);
  Writer out;
  out.Int(1, physical_rows);
  for (const std::string& part : parts) out.Sub(2, part);
  return out.Finish();
}

FragmentEntry::FragmentEntry(const Fragment& fragment)
    : owner_(std::make_shared<EntrySource>(EntrySource{fragment.Serialize()})),
      bytes_(owner_->bytes),
      id_(fragment.id),
      physical_rows_(fragment.physical_rows) {
  if (fragment.deletions)
    deleted_rows_ = fragment.deletions->rows > 0 ? fragment.deletions->rows : -1;
}

FragmentEntry::FragmentEntry(const Message& message, std::shared_ptr<const EntrySource> owner)
    : owner_(std::move(owner)),
      bytes_(message.bytes()),
      id_(message.Count(kId, kAddressHalf)),
      physical_rows_(message.Count(kPhysicalRows, kAddressHalf + 1)) {
  if (const auto deletions = message.Find(kDeletions)) {
    deleted_rows_ = deletions->Sub().Count(4, physical_rows_ + 1);
    if (deleted_rows_ == 0) deleted_rows_ = -1;
  }
}

bool FragmentEntry::HasInlineDeletions() const {
  return has_deletions() && proto::Parser().Parse(bytes_).Sub(kDeletions).Has(kInlineBitmap);
}

bool FragmentEntry::HasSpilledLineage() const {
  proto::Parser parser;
  for (const proto::Field& part : parser.Parse(bytes_)) {
    if (part.number() >= kSpilledRowIds && part.number() <= kSpilledCreatedAt) return true;
  }
  return false;
}

Status FragmentEntry::Blame(const Status& status) const {
  if (status.ok()) return status;
  return In(status, owner_->name, owner_->name.empty() ? "" : ", ", "fragment ", id_);
}

Result<Fragment> FragmentEntry::Parse() const {
  Result<Fragment> fragment = Fragment::Parse(bytes_);
  ARROW_RETURN_NOT_OK(Blame(fragment.status()));
  return fragment;
}

Result<int32_t> FragmentEntry::MaxFieldId() const {
  proto::Parser parser;
  int32_t most = -1;
  for (const proto::Field& part : parser.Parse(bytes_)) {
    if (part.number() != kFiles) continue;
    for (const int32_t id : part.Sub().Ints<int32_t>(2)) most = std::max(most, id);
  }
  ARROW_RETURN_NOT_OK(Blame(parser.Check("its entry in the manifest")));
  return most;
}

Result<uint64_t> FragmentEntry::HashOfFiles(std::span<const int32_t> field_ids) const {
  proto::Parser parser;
  std::vector<uint64_t> parts(field_ids.begin(), field_ids.end());
  parts.resize(2 * field_ids.size());
  for (const proto::Field& part : parser.Parse(bytes_)) {
    if (part.number() != kFiles) continue;
    const std::vector<int32_t> held = part.Sub().Ints<int32_t>(2);
    const uint64_t path = file::HashOf(part.Sub().Text(1));
    for (size_t i = 0; i < field_ids.size(); ++i) {
      if (std::ranges::count(held, field_ids[i]) > 0) parts[field_ids.size() + i] += path;
    }
  }
  ARROW_RETURN_NOT_OK(Blame(parser.Check("its entry in the manifest")));
  return file::HashOf(parts);
}

}  // namespace pennon::table
