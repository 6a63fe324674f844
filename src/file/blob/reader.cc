// Reads the descriptors, and then has the bytes read straight into their places in the result.

#include "file/blob/reader.h"

#include <deque>

#include <arrow/array.h>
#include <arrow/builder.h>

#include "file/blob/extents.h"
#include "file/leaves.h"

namespace pennon::file {
namespace {

using arrow::ArrayData;
using DataPtr = std::shared_ptr<ArrayData>;
using Kind = BlobDescriptor::Kind;

/// A struct of values, given the bytes of those that are not external.
Result<DataPtr> AsValues(const LeafSlots& leaf, const BlobDescriptors& blobs,
                         const ExternalBlobs* externals, DataPtr bytes) {
  arrow::TypedBufferBuilder<bool> valid(Pool());
  arrow::StringBuilder uris(Pool());
  arrow::UInt64Builder positions(Pool());
  arrow::UInt64Builder sizes(Pool());
  for (const auto& blob : blobs) {
    ARROW_RETURN_NOT_OK(valid.Append(blob.has_value()));
    const bool external = blob && blob->kind == Kind::kExternal;
    if (external) {
      if (externals == nullptr) return Status::Invalid("only a table can resolve external blobs");
      ARROW_ASSIGN_OR_RAISE(const std::string uri, externals->UriOf({blob->id, blob->uri}));
      ARROW_RETURN_NOT_OK(uris.Append(uri));
    } else {
      ARROW_RETURN_NOT_OK(uris.AppendNull());
    }
    ARROW_RETURN_NOT_OK(external && blob->size > 0
                            ? positions.Append(blob->position) & sizes.Append(blob->size)
                            : positions.AppendNull() & sizes.AppendNull());
  }
  arrow::ArrayDataVector parts{std::move(bytes)};
  for (arrow::ArrayBuilder* part :
       std::initializer_list<arrow::ArrayBuilder*>{&uris, &positions, &sizes}) {
    ARROW_RETURN_NOT_OK(part->FinishInternal(&parts.emplace_back()));
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, valid.Finish());
  return ArrayData::Make(leaf.to.type, leaf.array.length, {std::move(validity)}, std::move(parts));
}

struct Reader final : FieldReader {
  std::unique_ptr<FieldRead> Start(const RowSet& rows) const override;
  int64_t row_bytes() const override { return stored->row_bytes() + blob_bytes; }

  Field field;
  Field described;
  /// The columns of the blobs.
  ColumnMap columns;
  std::unique_ptr<FieldReader> stored;
  int64_t blob_bytes = 0;
};

class Read final : public FieldRead {
 public:
  Read(const Reader& reader, const RowSet& rows)
      : reader_(reader), rows_(rows), stored_(reader.stored->Start(rows)) {}

  Result<bool> Schedule(ReadContext& context) override {
    if (!described_) {
      ARROW_ASSIGN_OR_RAISE(described_, stored_->Schedule(context));
      return false;
    }
    ARROW_ASSIGN_OR_RAISE(const DataPtr descriptors, stored_->Decode(context.allowance));
    rows_.ForEach([&](int64_t row) { row_numbers_.push_back(row); });
    const auto fetch = [&](const LeafSlots& leaf) { return Fetch(leaf, context); };
    ARROW_ASSIGN_OR_RAISE(result_, MapLeaves(reader_.described, reader_.field, descriptors,
                                             RowSet({0, descriptors->length}), {IsBlob, fetch}));
    return true;
  }

  Result<DataPtr> Decode(Allowance& /*allowance*/) override { return std::move(result_); }

 private:
  /// The array is whole once the plan has run.
  Result<DataPtr> Fetch(const LeafSlots& leaf, ReadContext& context) {
    const auto found = reader_.columns.find(leaf.field.id);
    if (found == reader_.columns.end()) {
      ARROW_ASSIGN_OR_RAISE(const auto nulls,
                            arrow::MakeArrayOfNull(leaf.to.type, leaf.array.length, Pool()));
      return nulls->data();
    }
    const ColumnSource& source = found->second;
    const auto blobs = ParseDescriptors(leaf.array, leaf.slots);
    ARROW_RETURN_NOT_OK(source.Blame(blobs.status()));
    if (!NeedsBlobBytes(leaf.to)) {
      return In(DescriptorArray(*blobs, leaf.to.type), source.file->bytes().name());
    }
    const bool follow = FormOf(leaf.to) == BlobForm::kBytes;

    BlobExtents& extents = extents_.emplace_back();
    arrow::TypedBufferBuilder<bool> valid(Pool());
    std::vector<int64_t> slots;
    for (int64_t slot = 0; slot < leaf.array.length; ++slot) {
      const auto& blob = (*blobs)[slot];
      const bool wanted = blob && (follow || blob->kind != Kind::kExternal);
      ARROW_RETURN_NOT_OK(valid.Append(wanted));
      if (!wanted || (blob->size == 0 && blob->kind != Kind::kExternal)) continue;
      ARROW_RETURN_NOT_OK(extents.Add(source, *blob, row_numbers_[leaf.row_of(slot)]));
      slots.push_back(slot);
    }
    extents.TrustSmallBlobs();
    ARROW_RETURN_NOT_OK(extents.Measure());

    // One row may be as large as the objects that it has just been checked against.
    Allowance unlimited(Allowance::kUnlimited);
    Allowance& allowance = rows_.size() > 1 ? context.allowance : unlimited;
    PoolVector<int64_t> offsets;
    int64_t total = 0;
    for (size_t i = 0; i < slots.size(); ++i) {
      ARROW_RETURN_NOT_OK(allowance.Spend(extents[i].bytes.size()));
      offsets.PadTo(slots[i] + 1, total);
      total += extents[i].bytes.size();
    }
    offsets.PadTo(leaf.array.length + 1, total);
    ByteVector bytes(total);
    for (size_t i = 0; i < slots.size(); ++i) {
      extents.Schedule(i, context.plan, &bytes[offsets[slots[i]]]);
    }
    ARROW_ASSIGN_OR_RAISE(auto validity, valid.Finish());
    DataPtr binary = ArrayData::Make(
        arrow::large_binary(), leaf.array.length,
        {std::move(validity), std::move(offsets).ToBuffer(), std::move(bytes).ToBuffer()});
    return follow ? binary : AsValues(leaf, *blobs, source.externals.get(), std::move(binary));
  }

  const Reader& reader_;
  const RowSet& rows_;
  const std::unique_ptr<FieldRead> stored_;
  bool described_ = false;
  std::vector<int64_t> row_numbers_;
  std::deque<BlobExtents> extents_;
  DataPtr result_;
};

std::unique_ptr<FieldRead> Reader::Start(const RowSet& rows) const {
  return std::make_unique<Read>(*this, rows);
}

/// The mean size of a row's blobs, from a few places in the column.
Result<int64_t> SampleBlobBytes(const Field& field, const ColumnMap& columns, int64_t rows) {
  constexpr int64_t kPlaces = 4;
  constexpr int64_t kRowsAtEach = 16;
  constexpr double kUnknownSize = 256 << 10;
  RowSet sample;
  for (int64_t i = 0; i < kPlaces; ++i) {
    const int64_t first = rows * i / kPlaces;
    sample.Add({first, std::min(first + kRowsAtEach, rows * (i + 1) / kPlaces)});
  }
  double bytes = 0;
  ARROW_RETURN_NOT_OK(
      VisitBlobs(field, columns, rows, sample, [&](const auto&, const BlobDescriptor& blob) {
        bytes += blob.kind == Kind::kExternal && blob.size == 0 ? kUnknownSize : double(blob.size);
      }));
  const double mean = bytes / double(std::max<int64_t>(sample.size(), 1));
  return static_cast<int64_t>(std::min(mean, double(Allowance::kUnlimited)));
}

}  // namespace

Result<std::unique_ptr<FieldReader>> MakeBlobReader(const Field& field, const ColumnMap& columns,
                                                    int64_t rows) {
  auto reader = std::make_unique<Reader>();
  reader->field = field;
  reader->described = WithStoredDescriptors(field, columns);
  bool readable = true;
  field.ForEach([&](const Field& part) {
    if (!part.is_blob()) return;
    readable = readable && part.type->Equals(WithBlobsAs(part, FormOf(part)).type);
    if (columns.contains(part.id)) reader->columns.emplace(part.id, columns.at(part.id));
  });
  if (!readable) {
    const Status fault =
        Corrupt("the blobs in '", field.name, "' have no type that blobs can have");
    return reader->columns.empty() ? fault : reader->columns.begin()->second.Blame(fault);
  }
  ARROW_ASSIGN_OR_RAISE(reader->stored, FieldReader::Make(reader->described, columns, rows));
  if (NeedsBlobBytes(field)) {
    ARROW_ASSIGN_OR_RAISE(reader->blob_bytes, SampleBlobBytes(field, columns, rows));
  }
  return reader;
}

}  // namespace pennon::file
