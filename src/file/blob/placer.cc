#include "file/blob/placer.h"

namespace pennon::file {

using Kind = BlobDescriptor::Kind;

Result<BlobDescriptor> BlobPlacer::Put(const Content& content, int64_t size) {
  ARROW_RETURN_NOT_OK(sink_.Poll());
  if (size == 0) return BlobDescriptor{};
  if (only_inline_ || !sidecars_.allowed() ||
      size <= std::min(thresholds_.inlined, thresholds_.dedicated)) {
    ARROW_ASSIGN_OR_RAISE(
        const Range place,
        std::visit([&](auto bytes) { return sink_.WriteBuffer(bytes); }, content));
    return BlobDescriptor{Kind::kInline, place.begin, size};
  }
  if (size > thresholds_.dedicated) {
    ARROW_ASSIGN_OR_RAISE(const Sidecars::New own, sidecars_.Create());
    ARROW_RETURN_NOT_OK(Append(content, *own.file));
    ARROW_RETURN_NOT_OK(own.file->Close());
    return BlobDescriptor{Kind::kDedicated, 0, size, own.id};
  }
  if (size > thresholds_.pack - pack_bytes_) ARROW_RETURN_NOT_OK(Finish());
  if (!pack_.file) {
    ARROW_ASSIGN_OR_RAISE(pack_, sidecars_.Create());
  }
  ARROW_RETURN_NOT_OK(Append(content, *pack_.file));
  pack_bytes_ += size;
  return BlobDescriptor{Kind::kPacked, pack_bytes_ - size, size, pack_.id};
}

Status BlobPlacer::Append(const Content& content, io::WritableFile& file) const {
  if (const auto* bytes = std::get_if<Bytes>(&content)) return file.Append(*bytes);
  return std::get<StoredBytes>(content).AppendTo(file, sink_.options().stop);
}

Status BlobPlacer::Copy(const BlobExtents& extents, std::span<BlobDescriptor* const> targets) {
  constexpr int64_t kReadTogether = 8 << 20;
  const int64_t most = std::min(kReadTogether, sink_.options().cache_bytes / 8);
  for (size_t first = 0, end = 0; first < targets.size(); first = end) {
    int64_t total = 0;
    for (; end < targets.size() && total + extents[end].bytes.size() <= most; ++end) {
      total += extents[end].bytes.size();
    }
    if (end == first) {
      const auto& [object, bytes] = extents[end++];
      ARROW_ASSIGN_OR_RAISE(const auto file, object->location.store->Open(object->location.path,
                                                                          object->file->size()));
      ARROW_ASSIGN_OR_RAISE(*targets[first], Put(StoredBytes{file.get(), bytes}, bytes.size()));
      continue;
    }
    ByteVector buffer(total);
    io::ReadPlan plan;
    uint8_t* next = buffer.data();
    for (size_t i = first; i < end; next += extents[i++].bytes.size()) {
      extents.Schedule(i, plan, next);
    }
    ARROW_RETURN_NOT_OK(plan.Run());
    next = buffer.data();
    for (size_t i = first; i < end; next += extents[i++].bytes.size()) {
      ARROW_ASSIGN_OR_RAISE(*targets[i], Put(Bytes(next, extents[i].bytes.size())));
    }
  }
  return Status::OK();
}

Status BlobPlacer::Finish() {
  pack_bytes_ = 0;
  return pack_.file ? std::exchange(pack_.file, nullptr)->Close() : Status::OK();
}

}  // namespace pennon::file
