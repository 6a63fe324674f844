#include "table/commit/indices.h"

#include <algorithm>
#include <array>

#include <arrow/util/string.h>

#include "base/roaring.h"

namespace pennon::table {
namespace {

using proto::Message;

constexpr std::string_view kFragmentReuse = "__lance_frag_reuse";
constexpr std::string_view kMemWal = "__lance_mem_wal";

enum IndexField : uint8_t { kUuid = 1, kFragmentBitmap = 5, kDetails = 6, kBaseId = 9 };

/// Fragments that a compaction replaced, without remapping the indices.
struct ReuseGroup {
  RowSet before;
  RowSet after;
};

bool DependsOn(const Index& index, const FieldIds& fields) {
  return !IsSystemIndex(index) &&
         std::ranges::any_of(index.fields, [&](int32_t id) { return fields.contains(id); });
}

std::string Hyphenated(std::string_view uuid) {
  std::string text = arrow::internal::AsciiToLower(arrow::HexEncode(uuid));
  for (const size_t place : {8, 13, 18, 23}) text.insert(std::min(place, text.size()), 1, '-');
  return text;
}

RowSet IdsOfDigests(const std::vector<Message>& digests) {
  std::vector<int64_t> ids;
  for (const Message& digest : digests) ids.push_back(digest.Count(1, int64_t{1} << 32));
  return RowSet::Of(std::move(ids));
}

Result<std::vector<ReuseGroup>> ReadReuseGroups(const Storage& storage, const Manifest& manifest) {
  std::vector<ReuseGroup> groups;
  const auto index = std::ranges::find(manifest.indices, kFragmentReuse, &Index::name);
  if (index == manifest.indices.end()) return groups;
  proto::Parser parser;
  const Message root = parser.Parse(index->message);
  const Message details = root.Sub(kDetails).Sub(2);
  std::string content(details.Text(1));
  if (details.Has(2)) {
    const std::string directory = std::string(kIndicesDirectory) + "/" + DirectoryOf(*index);
    ARROW_ASSIGN_OR_RAISE(
        content,
        storage.ReadExternal(details.Text(2), root.Optional<uint32_t>(kBaseId), directory));
  }
  for (const Message& version : parser.Parse(content).Subs(1)) {
    for (const Message& group : version.Subs(3)) {
      groups.push_back({IdsOfDigests(group.Subs(2)), IdsOfDigests(group.Subs(3))});
    }
  }
  ARROW_RETURN_NOT_OK(In(parser.Check("the fragment-reuse index"), storage.root().name()));
  return groups;
}

}  // namespace

std::string DirectoryOf(const Index& index) {
  return Hyphenated(proto::Parser().Parse(index.message).Sub(kUuid).Text(1));
}

bool IsSystemIndex(const Index& index) {
  return index.name == kFragmentReuse || index.name == kMemWal;
}

Status CheckIndicesAllowRewrite(const Manifest& manifest, const FieldIds& fields) {
  for (const Index& index : manifest.indices) {
    if (index.name == kMemWal) {
      return Status::NotImplemented(
          "the table has a write-ahead log, whose rows a change of columns would miss");
    }
    if (DependsOn(index, fields) &&
        proto::Parser().Parse(index.message).Text(kFragmentBitmap).empty()) {
      return Status::NotImplemented("the index '", index.name,
                                    "' does not say which fragments it covers, so it would go "
                                    "stale; rebuild or drop it with pylance first");
    }
  }
  return Status::OK();
}

Result<std::optional<RowSet>> StoredCoverage(const Index& index) {
  const std::string_view bitmap = proto::Parser().Parse(index.message).Text(kFragmentBitmap);
  if (bitmap.empty()) return std::nullopt;
  return In(ParseRoaring(AsBytes(bitmap)), "index '", index.name, "'");
}

Result<std::vector<std::optional<RowSet>>> IndexCoverage(const Storage& storage,
                                                         const Manifest& manifest) {
  ARROW_ASSIGN_OR_RAISE(const auto groups, ReadReuseGroups(storage, manifest));
  std::vector<std::optional<RowSet>> coverage;
  for (const Index& index : manifest.indices) {
    std::optional<RowSet>& fragments = coverage.emplace_back();
    if (IsSystemIndex(index)) continue;
    ARROW_ASSIGN_OR_RAISE(fragments, In(StoredCoverage(index), storage.root().name()));
    if (!fragments) continue;
    for (const auto& [before, after] : groups) {
      const int64_t uncovered = before.Minus(*fragments).size();
      if (uncovered == before.size()) continue;
      fragments = fragments->Minus(before).Union(uncovered == 0 ? after : RowSet());
    }
  }
  return coverage;
}

// Zone maps and Bloom filters have always held addresses.
bool SurvivesCompaction(const Manifest& manifest, const Index& index) {
  constexpr std::array<std::string_view, 6> kKinds = {
      ".BTreeIndexDetails", ".BitmapIndexDetails",   ".LabelListIndexDetails",
      ".NGramIndexDetails", ".InvertedIndexDetails", ".VectorIndexDetails"};
  const std::string_view kind = proto::Parser().Parse(index.message).Sub(kDetails).Text(1);
  return !manifest.has_address_indices() &&
         std::ranges::any_of(kKinds, [&](std::string_view each) { return kind.ends_with(each); });
}

// An empty bitmap must still be written: a missing one would be rebuilt from the index's files.
void SetCoverage(const RowSet& fragments, Index& index) {
  const std::string others = proto::Parser().Parse(index.message).Except({kFragmentBitmap});
  index.message =
      proto::Writer().Raw(others).Text(kFragmentBitmap, SerializeRoaring(fragments)).Finish();
}

void PutUnderBase(uint32_t base_id, Index& index) {
  if (proto::Parser().Parse(index.message).Has(kBaseId)) return;
  index.message += proto::Writer().Optional(kBaseId, std::optional(base_id)).Finish();
}

Result<LostCoverage> PruneIndices(const Storage& storage, const FieldIds& fields,
                                  const RowSet& fragments, Manifest& next) {
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(next, fields));
  LostCoverage lost;
  const auto affected = [&](const Index& index) { return DependsOn(index, fields); };
  if (std::ranges::none_of(next.indices, affected)) return lost;
  ARROW_ASSIGN_OR_RAISE(const auto coverage, IndexCoverage(storage, next));
  for (size_t i = 0; i < coverage.size(); ++i) {
    if (!affected(next.indices[i])) continue;
    const RowSet kept = coverage[i]->Minus(fragments);
    SetCoverage(kept, next.indices[i]);
    if (kept != *coverage[i]) lost[next.indices[i].name] += coverage[i]->size() - kept.size();
  }
  return lost;
}

void DropOrphanedIndices(Manifest& next) {
  const FieldIds live = IdsOf(next.schema.fields);
  std::erase_if(next.indices, [&](const Index& index) {
    return !IsSystemIndex(index) &&
           !std::ranges::all_of(index.fields, [&](int32_t id) { return live.contains(id); });
  });
}

}  // namespace pennon::table
