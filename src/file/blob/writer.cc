#include "file/blob/writer.h"

#include <map>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include "file/blob/placer.h"
#include "file/blob/values.h"
#include "file/formats.h"
#include "file/leaves.h"

namespace pennon::file {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using DataPtr = std::shared_ptr<arrow::ArrayData>;
using Kind = BlobDescriptor::Kind;

constexpr double kMostOfAPack = 0.9;

bool IsLegacyField(const Field& descriptors) {
  return FormOf(descriptors) == BlobForm::kLegacyDescriptors;
}

bool MayBeInAPack(const BlobDescriptor& blob) {
  return blob.kind == Kind::kPacked || (blob.kind == Kind::kManaged && blob.size > 0);
}

/// Other files whose rows are being taken over.
struct Origin {
  const ColumnMap& columns;
  int64_t total;
  /// The rows that may be.
  RowSet rows;
  /// The least share of a pack that they must use for it to be shared, with the rest of its bytes.
  double least_use;
  /// What they use of each pack; found when the first is met.
  std::optional<std::map<std::string, ObjectUse>> packs;
  /// The ids that linked sidecars have here.
  std::map<std::string, uint32_t> linked;
};

class Writer final : public FieldWriter {
 public:
  Writer(const Field& field, const Base& base, PageSink& sink, Sidecars& sidecars)
      : field_(WithBlobsAs(field, BlobForm::kValues)),
        described_(sink.version() < Version::k2_2 ? WithBlobsAs(field, BlobForm::kLegacyDescriptors)
                                                  : WithDescriptors(field)),
        sink_(sink),
        sidecars_(sidecars),
        blank_{.deleted = base.deleted},
        kept_{base.columns, base.rows, base.deleted.Complement({0, base.rows}), kMostOfAPack} {}

  Status Open(const Base& base) {
    Status status;
    bool any_old = false;
    field_.ForEach([&](const Field& part) {
      any_old = any_old || base.columns.contains(part.id);
      if (!part.is_blob()) return;
      const Result<BlobThresholds> thresholds = BlobThresholds::Of(part);
      status &= thresholds.status();
      if (thresholds.ok()) placers_.try_emplace(part.id, *thresholds, sink_, sidecars_);
    });
    ARROW_RETURN_NOT_OK(status);
    described_.ForEach([&](const Field& part) {
      if (part.is_blob() && IsLegacyField(part)) placers_.at(part.id).KeepInline();
    });
    ARROW_ASSIGN_OR_RAISE(stored_,
                          FormatOf(sink_.version()).make_writer(described_, blank_, sink_));
    // Format 2.0 has no null struct to put around a blob in a deleted row.
    if (!any_old && !field_.is_blob() && sink_.version() == Version::k2_0) return Status::OK();
    const auto adopt = std::bind_front(&Writer::Adopt, this, std::ref(kept_));
    return FillByRereading(std::move(stored_), described_, base, sink_, {.revise = adopt})
        .Value(&stored_);
  }

  Status Write(const RowSet& rows, const ArrayPtr& values) override {
    const auto place = [&](const LeafSlots& leaf) { return Place(leaf, rows); };
    ARROW_ASSIGN_OR_RAISE(const DataPtr described,
                          In(MapLeaves(field_, described_, values->data(),
                                       RowSet({0, values->length()}), {IsBlob, place}),
                             "column '", field_.name, "'"));
    return stored_->Write(rows, arrow::MakeArray(described));
  }

  Result<bool> Carry(const ColumnMap& columns, int64_t source_rows, const RowSet& rows,
                     int64_t first) override {
    // After a compaction and a cleanup, no byte of a deleted blob may remain.
    Origin origin{columns, source_rows, rows, 1};
    ARROW_ASSIGN_OR_RAISE(const auto reader,
                          BatchReader::Make({&described_, 1}, columns, source_rows));
    ARROW_RETURN_NOT_OK(
        reader.ReadEach(rows, sink_.page_bytes(), [&](const RowSet& some, const SomeRows& read) {
          ARROW_ASSIGN_OR_RAISE(const ArrayPtr adopted, Adopt(origin, some, read.arrays[0]));
          first += read.count;
          return stored_->Write(RowSet({first - read.count, first}), adopted);
        }));
    return true;
  }

  Status Finish(int64_t rows) override {
    ARROW_RETURN_NOT_OK(stored_->Finish(rows));
    for (auto& [id, placer] : placers_) ARROW_RETURN_NOT_OK(placer.Finish());
    return Status::OK();
  }

 private:
  /// From a caller's values to descriptors.
  Result<DataPtr> Place(const LeafSlots& leaf, const RowSet& rows) {
    const WriterOptions& options = sink_.options();
    const bool ingest = options.blobs.external_blob_mode == ExternalBlobMode::kIngest;
    BlobPlacer& placer = placers_.at(leaf.field.id);
    BlobDescriptors blobs(leaf.array.length);
    BlobExtents ingested;
    std::vector<BlobDescriptor*> targets;
    for (const Range run : leaf.slots.ranges()) {
      for (int64_t slot = run.begin; slot < run.end; ++slot) {
        ARROW_ASSIGN_OR_RAISE(const BlobValue value, BlobValueAt(leaf.array, slot));
        BlobDescriptor& blob = blobs[slot].emplace();
        if (value.uri.empty()) {
          ARROW_ASSIGN_OR_RAISE(blob, placer.Put(value.data));
        } else if (!options.externals) {
          return Status::Invalid("only a table can take a blob by its URI");
        } else if (ingest) {
          ARROW_ASSIGN_OR_RAISE(io::Location object, options.externals->LocateGiven(value.uri));
          ingested.AddExternal(std::move(object), value.range,
                               rows.Slice(leaf.row_of(slot), 1).bounds().begin);
          targets.push_back(&blob);
        } else if (IsLegacyField(leaf.to)) {
          return Status::NotImplemented(
              "a reference to an external blob needs a blob_field in format 2.2; set "
              "external_blob_mode to ingest to copy its bytes");
        } else {
          ARROW_ASSIGN_OR_RAISE(
              ExternalName name,
              options.externals->Refer(value.uri, options.blobs.allow_external_blob_outside_bases));
          blob = {Kind::kExternal, value.range.begin, value.range.size(), name.base_id,
                  std::move(name.uri)};
        }
      }
    }
    ARROW_RETURN_NOT_OK(ingested.Measure());
    ARROW_RETURN_NOT_OK(placer.Copy(ingested, targets));
    return SerializeDescriptors(std::move(blobs), leaf.to.type, sink_.version());
  }

  /// From the descriptors in `rows` of another file to those of this one.
  Result<ArrayPtr> Adopt(Origin& origin, const RowSet& rows, const ArrayPtr& descriptors) {
    std::vector<int64_t> numbers;
    RowSet wanted;
    rows.ForEach([&](int64_t row) {
      if (origin.rows.Contains({row, row + 1})) wanted.Add(std::ssize(numbers));
      numbers.push_back(row);
    });
    const auto move = [&](const LeafSlots& leaf) { return Move(origin, leaf, numbers); };
    ARROW_ASSIGN_OR_RAISE(
        const DataPtr moved,
        MapLeaves(described_, described_, descriptors->data(), wanted, {IsBlob, move}));
    return arrow::MakeArray(moved);
  }

  Result<DataPtr> Move(Origin& origin, const LeafSlots& leaf, std::span<const int64_t> rows) {
    const auto found = origin.columns.find(leaf.field.id);
    if (found == origin.columns.end()) {
      return SerializeDescriptors(BlobDescriptors(leaf.array.length), leaf.to.type,
                                  sink_.version());
    }
    const ColumnSource& source = found->second;
    auto blobs = ParseDescriptors(leaf.array, leaf.slots);
    ARROW_RETURN_NOT_OK(source.Blame(blobs.status()));
    BlobExtents copied;
    std::vector<BlobDescriptor*> targets;
    for (int64_t slot = 0; slot < leaf.array.length; ++slot) {
      auto& blob = (*blobs)[slot];
      if (!blob || blob->kind == Kind::kExternal) continue;
      if (blob->size == 0) {
        blob.emplace();
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const bool shared, TryShare(origin, source, *blob));
      if (shared) continue;
      ARROW_RETURN_NOT_OK(copied.Add(source, *blob, rows[leaf.row_of(slot)]));
      targets.push_back(&*blob);
    }
    ARROW_RETURN_NOT_OK(sidecars_.FinishLinks());
    ARROW_RETURN_NOT_OK(copied.Measure());
    ARROW_RETURN_NOT_OK(placers_.at(leaf.field.id).Copy(copied, targets));
    return SerializeDescriptors(*std::move(blobs), leaf.to.type, sink_.version());
  }

  /// Has `blob` describe the bytes where they lie already, if it can and that wastes little.
  Result<bool> TryShare(Origin& origin, const ColumnSource& source, BlobDescriptor& blob) {
    if (blob.kind == Kind::kInline) return false;
    if (blob.kind == Kind::kManaged && source.base_id) {
      blob.kind = Kind::kManagedInBase;
      blob.id = *source.base_id;
    }
    // No cleanup of this table would free the rest of an object under a base.
    if (blob.kind == Kind::kManagedInBase) return true;
    ARROW_ASSIGN_OR_RAISE(const io::Location object, ObjectOf(source, blob));
    if (blob.in_sidecar() && !sidecars_.CanLink(object)) return false;
    if (MayBeInAPack(blob)) {
      if (!origin.packs) {
        ARROW_ASSIGN_OR_RAISE(origin.packs, MeasureUses(field_, origin.columns, origin.total,
                                                        origin.rows, MayBeInAPack));
      }
      const ObjectUse& use = (*origin.packs)[object.name()];
      if (use.bytes < origin.least_use * double(use.object_size)) return false;
    }
    if (blob.is_managed()) return true;
    uint32_t& id = origin.linked[object.path];
    if (id == 0) id = sidecars_.Link(object);
    blob.id = id;
    return true;
  }

  const Field field_;
  const Field described_;
  PageSink& sink_;
  Sidecars& sidecars_;
  /// The base of `stored_`, which must not copy pages.
  const Base blank_;
  Origin kept_;
  std::map<int32_t, BlobPlacer> placers_;
  std::unique_ptr<FieldWriter> stored_;
};

}  // namespace

Result<std::unique_ptr<FieldWriter>> MakeBlobWriter(const Field& field, const Base& base,
                                                    PageSink& sink, Sidecars& sidecars) {
  auto writer = std::make_unique<Writer>(field, base, sink, sidecars);
  ARROW_RETURN_NOT_OK(writer->Open(base));
  return writer;
}

}  // namespace pennon::file
