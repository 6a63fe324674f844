#include "table/format/manifest.h"

#include <algorithm>
#include <array>

#include "table/format/feature_flags.h"

namespace pennon::table {
namespace {

using proto::Message;
using proto::Writer;

constexpr std::string_view kMagic = "LANC";
constexpr int64_t kFooterBytes = 16;
/// Lance reads the inline transaction whenever it opens the version.
constexpr size_t kMostInlineTransactionBytes = 20 << 20;

enum ManifestField : uint8_t {
  kFields = 1,
  kFragments = 2,
  kVersion = 3,
  kAuxiliaryData = 4,
  kSchemaMetadata = 5,
  kIndexSection = 6,
  kTimestamp = 7,
  kTag = 8,
  kReaderFlags = 9,
  kWriterFlags = 10,
  kMaxFragmentId = 11,
  kTransactionFile = 12,
  kWriterVersion = 13,
  kNextRowId = 14,
  kDataFormat = 15,
  kConfig = 16,
  kBlobDataset = 17,
  kBases = 18,
  kTableMetadata = 19,
  kBranch = 20,
  // Lance 15 has moved this position to a new number. We read and write both.
  kOldTransactionSection = 21,
  kTransactionSection = 23,
};

constexpr std::string_view kManagedBlobsKey = "lance.blob.managed";

// Seeds are statistics that a data file may carry beside its columns. Pennon's files have none.
constexpr uint64_t kLastingFlags = kMixedVersions | kManagedBlobs | kZoneSeeds;
constexpr uint64_t kCarriedFlags = kStableRowIds | kLastingFlags;
constexpr uint64_t kWritableFlags = kCarriedFlags | kDeletionFiles | kObsoleteV2 | kHasConfig |
                                    kHasBases | kNoTransactionFile | kAddressIndices |
                                    kSpilledLineage | kInlineDeletions;
constexpr uint64_t kReadableFlags = kWritableFlags | kCoveringIndex | kTaggedFragmentReuse;

Status CheckFlags(uint64_t flags, uint64_t known, std::string_view action) {
  static constexpr std::array<std::pair<uint64_t, std::string_view>, 8> kNames{{
      {kOverlays, "overlay files"},
      {kCoveringIndex, "indexes that carry extra columns"},
      {kStableFragmentReuse, "fragment reuse with stable row ids"},
      {kTaggedFragmentReuse, "the newer fragment-reuse index"},
      {kFragmentTree, "a tree of fragments"},
      {kIndependentCovering, "indexes that carry columns apart from their keys"},
      {kLastingFieldIds, "field ids that are never reused"},
      {kObjectMetadata, "clustering, or metadata on fragments or indexes"},
  }};
  const uint64_t unknown = flags & ~known;
  if (unknown == 0) return Status::OK();
  const uint64_t flag = unknown & -unknown;
  const auto* named = std::ranges::find(kNames, flag, [](const auto& pair) { return pair.first; });
  return Status::NotImplemented("Pennon cannot ", action, " a table that uses ",
                                named == kNames.end() ? "an unknown feature" : named->second,
                                " (feature flag ", flag, ")");
}

Result<std::string_view> SectionAt(std::string_view content, uint64_t position) {
  Cursor in(AsBytes(content));
  in.Take(position);
  const Bytes section = in.Take(in.Read<uint32_t>());
  ARROW_RETURN_NOT_OK(in.Check("a section of the manifest"));
  return AsText(section);
}

uint64_t AppendSection(std::string_view section, std::string& out) {
  const uint64_t position = out.size();
  AppendInteger(out, static_cast<uint32_t>(section.size()));
  out.append(section);
  return position;
}

bool HasBlobV2(const file::Field& field) {
  return field.Setting(file::kExtensionName) == file::kBlobExtension ||
         std::ranges::any_of(field.children, HasBlobV2);
}

Result<file::Version> FileVersionOf(const Message& root, const Manifest& manifest) {
  const bool labelled = root.Has(kDataFormat);
  const Message format = root.Sub(kDataFormat);
  if (labelled && format.Text(1) != "lance") {
    return Status::NotImplemented("the table's files are in the format '", format.Text(1), "'");
  }
  // Lance 0.16 put the label 0.1 on tables whose files are all in format 2.0.
  if (labelled && format.Text(2) != "0.1") {
    const auto version = file::ParseVersion(format.Text(2));
    return version.status().IsInvalid() ? Status::NotImplemented(version.status().message())
                                        : version;
  }
  std::optional<file::Version> of_files;
  for (const FragmentEntry& entry : manifest.fragments) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    for (const DataFile& data : fragment.files) {
      ARROW_ASSIGN_OR_RAISE(of_files, file::VersionOf(data.major, data.minor));
    }
  }
  if (of_files) return *of_files;
  return file::VersionOf(0, !labelled && (manifest.writer_flags & kObsoleteV2) != 0 ? 3 : 1);
}

Status ParseSections(const Message& root, std::string_view content, proto::Parser& parser,
                     Manifest& manifest) {
  if (const auto position = root.Optional<uint64_t>(kIndexSection)) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view section, SectionAt(content, *position));
    for (const Message& index : parser.Parse(section).Subs(1)) {
      manifest.indices.push_back(
          {std::string(index.Text(3)), index.Ints<int32_t>(2), std::string(index.bytes())});
    }
  }
  if (const auto position = root.Optional<uint64_t>(
          root.Has(kTransactionSection) ? kTransactionSection : kOldTransactionSection)) {
    ARROW_ASSIGN_OR_RAISE(manifest.transaction, SectionAt(content, *position));
  }
  return Status::OK();
}

/// The flags for readers and writers alike that follow from a manifest's content.
uint64_t DerivedFlags(const Manifest& manifest) {
  const auto any = [&](auto has) { return std::ranges::any_of(manifest.fragments, has); };
  uint64_t flags = 0;
  if (!manifest.bases.empty()) flags |= kHasBases;
  if (any(&FragmentEntry::has_deletions)) flags |= kDeletionFiles;
  if (any(&FragmentEntry::HasInlineDeletions)) flags |= kInlineDeletions;
  if (manifest.stable_row_ids() && any(&FragmentEntry::HasSpilledLineage)) flags |= kSpilledLineage;
  const auto managed = manifest.schema.metadata.find(kManagedBlobsKey);
  if (managed != manifest.schema.metadata.end() && managed->second == "true") {
    flags |= kManagedBlobs;
  }
  return flags;
}

}  // namespace

BasePath BasePath::Parse(const Message& message) {
  return {.id = static_cast<uint32_t>(message.Int(1)),
          .name = message.Has(2) ? std::optional(std::string(message.Text(2))) : std::nullopt,
          .is_dataset_root = message.Int(3) != 0,
          .path = std::string(message.Text(4)),
          .other = message.Except({1, 2, 3, 4})};
}

std::string BasePath::Serialize() const {
  Writer out;
  out.Int(1, id);
  if (name) out.Sub(2, *name);
  return out.Int(3, is_dataset_root).Text(4, path).Raw(other).Finish();
}

Result<Manifest> Manifest::Parse(std::string content, std::string name) {
  if (std::ssize(content) < kFooterBytes || !content.ends_with(kMagic)) {
    return Corrupt("this is not a whole manifest: it does not end with ", kMagic);
  }
  const auto owner =
      std::make_shared<const EntrySource>(EntrySource{std::move(content), std::move(name)});
  const std::string_view body(owner->bytes.data(), owner->bytes.size() - kFooterBytes);
  ARROW_ASSIGN_OR_RAISE(const std::string_view section,
                        SectionAt(body, Load<uint64_t>(body.end())));

  // The long lists are set aside in one pass, so that each lookup walks only the rest.
  proto::Parser parser;
  Manifest manifest;
  std::vector<Message> fields;
  std::string rest;
  for (const proto::Field& part : parser.Parse(section)) {
    if (part.number() == kFields) {
      fields.push_back(part.Sub());
    } else if (part.number() == kFragments) {
      manifest.fragments.emplace_back(part.Sub(), owner);
    } else {
      rest.append(part.raw());
    }
  }
  const Message root = parser.Parse(rest);
  manifest.version = root.Int(kVersion) > INT64_MAX ? kDetached : root.Count(kVersion);
  constexpr int64_t kLatestSecond = int64_t{1} << 33;
  manifest.timestamp += std::chrono::seconds(root.Sub(kTimestamp).Count(1, kLatestSecond)) +
                        std::chrono::nanoseconds(root.Sub(kTimestamp).Count(2, INT32_MAX));
  manifest.reader_flags = root.Int(kReaderFlags);
  manifest.writer_flags = root.Int(kWriterFlags);
  manifest.max_fragment_id = root.Has(kMaxFragmentId) ? root.Count(kMaxFragmentId) : -1;
  manifest.next_row_id = root.Int(kNextRowId);
  manifest.transaction_file = root.Text(kTransactionFile);
  for (const Message& base : root.Subs(kBases)) manifest.bases.push_back(BasePath::Parse(base));
  manifest.table_metadata = file::ParseMetadata(root.Subs(kTableMetadata));
  manifest.config = file::ParseMetadata(root.Subs(kConfig));
  manifest.branch = root.Text(kBranch);
  manifest.other = root.Except(
      {kVersion, kAuxiliaryData, kSchemaMetadata, kIndexSection, kTimestamp, kTag, kReaderFlags,
       kWriterFlags, kMaxFragmentId, kTransactionFile, kWriterVersion, kNextRowId, kDataFormat,
       kBases, kTableMetadata, kOldTransactionSection, kTransactionSection, kConfig, kBranch});
  ARROW_RETURN_NOT_OK(parser.Check("the manifest"));
  ARROW_RETURN_NOT_OK(CheckFlags(manifest.reader_flags, kReadableFlags, "read"));
  if (root.Int(kBlobDataset) != 0) {
    return Status::NotImplemented("Pennon cannot read a table that keeps a side table of blobs");
  }
  ARROW_ASSIGN_OR_RAISE(manifest.file_version, FileVersionOf(root, manifest));
  ARROW_ASSIGN_OR_RAISE(manifest.schema, file::Schema::Parse(fields, root.Subs(kSchemaMetadata)));
  // Lance leaves the older label on a table whose legacy blobs an append turned into Blob v2, and
  // then cannot write that column in the format that the label names.
  if (manifest.file_version < file::Version::k2_2 &&
      std::ranges::any_of(manifest.schema.fields, HasBlobV2)) {
    manifest.file_version = file::Version::k2_2;
  }
  ARROW_RETURN_NOT_OK(ParseSections(root, body, parser, manifest));
  ARROW_RETURN_NOT_OK(parser.Check("the manifest"));

  auto& fragments = manifest.fragments;
  if (!std::ranges::is_sorted(fragments, {}, &FragmentEntry::id)) {
    std::ranges::sort(fragments, {}, &FragmentEntry::id);
  }
  if (const auto twice = std::ranges::adjacent_find(fragments, {}, &FragmentEntry::id);
      twice != fragments.end()) {
    return Corrupt("fragment ", twice->id(), " is listed twice");
  }
  if (!fragments.empty()) {
    manifest.max_fragment_id = std::max(manifest.max_fragment_id, fragments.back().id());
  }
  return manifest;
}

std::string Manifest::Serialize() const {
  std::string out;
  std::optional<uint64_t> index_section;
  std::optional<uint64_t> transaction_section;
  if (!indices.empty()) {
    Writer section;
    for (const Index& index : indices) section.Sub(1, index.message);
    index_section = AppendSection(section.Finish(), out);
  }
  if (!transaction.empty() && transaction.size() <= kMostInlineTransactionBytes) {
    transaction_section = AppendSection(transaction, out);
  }

  const uint64_t derived = DerivedFlags(*this);
  const uint64_t config_flag = config.empty() ? 0 : uint64_t{kHasConfig};
  const uint64_t index_flags = indices.empty() ? 0 : writer_flags & kAddressIndices;
  const auto since_epoch = std::chrono::nanoseconds(timestamp.time_since_epoch()).count();
  constexpr int64_t kNanos = 1'000'000'000;

  Writer root;
  schema.Serialize(root, kFields, kSchemaMetadata);
  for (const FragmentEntry& fragment : fragments) root.Sub(kFragments, fragment.bytes());
  root.Int(kVersion, version).Optional(kIndexSection, index_section);
  root.Sub(kTimestamp, Writer().Int(1, since_epoch / kNanos).Int(2, since_epoch % kNanos));
  root.Int(kReaderFlags, (reader_flags & kCarriedFlags) | derived);
  root.Int(kWriterFlags, (writer_flags & kCarriedFlags) | derived | config_flag | index_flags);
  if (max_fragment_id >= 0) root.Optional(kMaxFragmentId, std::optional(max_fragment_id));
  root.Text(kTransactionFile, transaction_file);
  // Older Lance rebuilds the index bitmaps of any writer below 0.8.15, whatever its name.
  root.Sub(kWriterVersion, Writer().Text(1, "pennon").Text(2, "1.0.0").Text(4, PENNON_VERSION));
  root.Int(kNextRowId, next_row_id);
  root.Sub(kDataFormat, Writer().Text(1, "lance").Text(2, file::ToString(file_version)));
  for (const BasePath& base : bases) root.Sub(kBases, base.Serialize());
  file::SerializeMetadata(table_metadata, kTableMetadata, root);
  file::SerializeMetadata(config, kConfig, root);
  root.Text(kBranch, branch).Optional(kOldTransactionSection, transaction_section);
  root.Optional(kTransactionSection, transaction_section).Raw(other);

  const uint64_t position = AppendSection(root.Finish(), out);
  AppendInteger(out, position);
  AppendInteger<uint16_t>(out, 0);
  AppendInteger<uint16_t>(out, 2);
  out.append(kMagic);
  return out;
}

Status Manifest::CheckWritable() const {
  return CheckFlags(reader_flags | writer_flags, kWritableFlags, "write to");
}

Result<std::string> Manifest::BranchIn(std::string_view message) {
  proto::Parser parser;
  const Message root = parser.Parse(message);
  std::string name(root.Text(kBranch));
  if (root.Int(kVersion) == 0) return Corrupt("the manifest names no version");
  ARROW_RETURN_NOT_OK(parser.Check("the manifest"));
  return name;
}

bool Manifest::has_managed_blobs() const { return (reader_flags & kManagedBlobs) != 0; }

bool Manifest::stable_row_ids() const { return (reader_flags & kStableRowIds) != 0; }

bool Manifest::has_address_indices() const {
  return !stable_row_ids() || (writer_flags & kAddressIndices) != 0;
}

void Manifest::EnableStableRowIds() {
  reader_flags |= kStableRowIds;
  writer_flags |= kStableRowIds;
}

void Manifest::KeepLastingFlags(const Manifest& earlier) {
  reader_flags |= earlier.reader_flags & kLastingFlags;
  writer_flags |= earlier.writer_flags & kLastingFlags;
}

int64_t Manifest::physical_rows() const {
  int64_t rows = 0;
  for (const FragmentEntry& entry : fragments) rows += entry.physical_rows();
  return rows;
}

const FragmentEntry* Manifest::FindFragment(int64_t id) const {
  const auto found = std::ranges::lower_bound(fragments, id, {}, &FragmentEntry::id);
  return found != fragments.end() && found->id() == id ? &*found : nullptr;
}

Result<int32_t> Manifest::NextFieldId() const {
  int32_t most = schema.MaxId();
  for (const FragmentEntry& fragment : fragments) {
    ARROW_ASSIGN_OR_RAISE(const int32_t own, fragment.MaxFieldId());
    most = std::max(most, own);
  }
  if (most > INT32_MAX / 2) return Corrupt("the table has a field with the id ", most);
  return most + 1;
}

FieldIds IdsOf(std::span<const file::Field> fields) {
  FieldIds ids;
  for (const file::Field& top : fields) {
    top.ForEach([&](const file::Field& field) { ids.insert(field.id); });
  }
  return ids;
}

}  // namespace pennon::table
