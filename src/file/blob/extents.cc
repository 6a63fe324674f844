#include "file/blob/extents.h"

#include <algorithm>

#include "base/task.h"
#include "io/lazy_file.h"

namespace pennon::file {
namespace {

using Kind = BlobDescriptor::Kind;

constexpr int kSizesAtOnce = 32;

/// A table's own files never change, so with `cache` each is asked about once.
Result<int64_t> SizeOf(const io::Location& location, Cache* cache) {
  const std::string key = "size of " + location.name();
  if (const auto known = cache ? cache->Find<int64_t>(key) : nullptr) return *known;
  ARROW_ASSIGN_OR_RAISE(const io::FileStatus status, location.store->Stat(location.path));
  if (cache) cache->Insert(key, std::make_shared<int64_t>(status.size), std::ssize(key));
  return status.size;
}

}  // namespace

io::Location SidecarFolder(const io::Location& data_file) {
  constexpr std::string_view kSuffix = ".lance";
  std::string_view stem = data_file.path;
  if (stem.ends_with(kSuffix)) stem.remove_suffix(kSuffix.size());
  return {data_file.store, std::string(stem)};
}

io::Location SidecarOf(const io::Location& data_file, uint32_t id) {
  std::string name;
  for (int bit = 0; bit < 32; ++bit) name += (id >> bit & 1) != 0 ? '1' : '0';
  return SidecarFolder(data_file) / (name + ".blob");
}

Result<io::Location> ObjectOf(const ColumnSource& source, const BlobDescriptor& blob) {
  const io::Location& data_file = source.file->location();
  if (blob.in_sidecar()) return SidecarOf(data_file, blob.id);
  if (blob.kind == Kind::kInline) return data_file;
  if (!source.externals) return Status::Invalid("only its table can resolve it");
  if (blob.kind == Kind::kExternal) return source.externals->LocateStored({blob.id, blob.uri});
  return source.externals->LocateManaged(blob.kind == Kind::kManaged ? source.base_id : blob.id,
                                         blob.uri);
}

Result<std::map<std::string, ObjectUse>> MeasureUses(
    const Field& field, const ColumnMap& columns, int64_t total, const RowSet& rows,
    const std::function<bool(const BlobDescriptor&)>& wanted) {
  std::map<std::string, ObjectUse> uses;
  std::vector<ObjectUse*> all;
  Status status;
  const auto add = [&](const ColumnSource& source, const BlobDescriptor& blob) {
    if (!wanted(blob)) return;
    const Result<io::Location> object = ObjectOf(source, blob);
    status &= source.Blame(object.status());
    if (!object.ok()) return;
    const auto [place, is_new] = uses.try_emplace(object->name(), ObjectUse{*object});
    ObjectUse& use = place->second;
    if (is_new) all.push_back(&use);
    use.bytes += double(blob.size);
    use.end = std::max(use.end, blob.position + blob.size);
  };
  ARROW_RETURN_NOT_OK(VisitBlobs(field, columns, total, rows, add));
  ARROW_RETURN_NOT_OK(status);
  const bool remote = !all.empty() && all[0]->object.store->traits().remote;
  ARROW_RETURN_NOT_OK(ParallelFor(
      Threads::kWaiting, std::ssize(all), remote ? kSizesAtOnce : 1,
      [&](int64_t i) { return SizeOf(all[i]->object, nullptr).Value(&all[i]->object_size); }));
  return uses;
}

Result<size_t> BlobExtents::Add(const ColumnSource& source, const BlobDescriptor& blob,
                                int64_t row) {
  const Blob added{{nullptr, {blob.position, blob.position + blob.size}},
                   blob.kind == Kind::kExternal,
                   row,
                   &source};
  Result<io::Location> location = ObjectOf(source, blob);
  ARROW_RETURN_NOT_OK(Blame(added, location.status()));
  return Add(*std::move(location), added);
}

size_t BlobExtents::AddExternal(io::Location location, Range bytes, int64_t row) {
  return Add(std::move(location), {{nullptr, bytes}, true, row, nullptr});
}

size_t BlobExtents::Add(io::Location location, Blob blob) {
  const auto [place, added] = objects_.try_emplace(location.name());
  Object& object = place->second;
  if (added) {
    object.location = std::move(location);
    if (blob.source != nullptr && place->first == blob.source->file->bytes().name()) {
      object.file = io::OpenLazily(object.location, blob.source->file->bytes().size());
    } else {
      unmeasured_.emplace_back(&object, blobs_.size());
    }
  }
  blob.extent.object = &object;
  blobs_.push_back(blob);
  return blobs_.size() - 1;
}

void BlobExtents::TrustSmallBlobs() {
  // A damaged descriptor must not make the reader set much memory aside.
  constexpr int64_t kSmall = 4 << 20;
  std::unordered_map<const Object*, int64_t> ends;
  for (const Blob& blob : blobs_) {
    const auto& [object, bytes] = blob.extent;
    const bool trusted = !blob.external && bytes.size() <= kSmall;
    ends[object] = trusted ? std::max(ends[object], bytes.end) : INT64_MAX;
  }
  std::erase_if(unmeasured_, [&](const auto& each) {
    Object& object = *each.first;
    if (!object.location.store->traits().remote || ends[&object] == INT64_MAX) return false;
    object.file = io::OpenLazily(object.location, ends[&object]);
    return true;
  });
}

Status BlobExtents::Measure() {
  const bool remote = std::ranges::any_of(
      unmeasured_, [](const auto& each) { return each.first->location.store->traits().remote; });
  ARROW_RETURN_NOT_OK(ParallelFor(
      Threads::kWaiting, std::ssize(unmeasured_), remote ? kSizesAtOnce : 1, [&](int64_t i) {
        Object& object = *unmeasured_[i].first;
        const Blob& blob = blobs_[unmeasured_[i].second];
        const auto size =
            SizeOf(object.location, blob.external ? nullptr : &blob.source->file->cache());
        if (size.ok()) object.file = io::OpenLazily(object.location, *size);
        return Blame(blob, size.status());
      }));
  for (Blob& blob : blobs_) {
    auto& [object, bytes] = blob.extent;
    const int64_t size = object->file->size();
    if (blob.external && bytes.size() == 0) bytes.end = std::max(bytes.begin, size);
    if (bytes.size() == 0 || bytes.end <= size) continue;
    const Status outside =
        Status::Invalid(object->file->name(), " has ", size, " bytes, and so not ", bytes.size(),
                        " from position ", bytes.begin);
    return Blame(blob, blob.source != nullptr ? Corrupt(outside.message()) : outside);
  }
  return Status::OK();
}

void BlobExtents::Schedule(size_t index, io::ReadPlan& plan, uint8_t* into) const {
  const auto& [object, bytes] = (*this)[index];
  plan.Add(*object->file, bytes.begin, MutableBytes(into, bytes.size()));
}

Status BlobExtents::Blame(const Blob& blob, const Status& status) {
  if (status.ok()) return status;
  const std::string_view what = blob.external ? "the external blob" : "the blob";
  if (blob.source == nullptr) return In(status, what, " for row ", blob.row);
  if (blob.source->fragment_id < 0) return In(status, what, " in row ", blob.row);
  return In(status, what, " in row ", blob.row, " of fragment ", blob.source->fragment_id);
}

}  // namespace pennon::file
