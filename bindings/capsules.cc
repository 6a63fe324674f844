#include "capsules.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/util/string.h>

#include "base/nesting.h"

namespace pennon::python {
namespace {

template <typename Struct>
constexpr const char* kName = std::is_same_v<Struct, ArrowSchema>  ? "arrow_schema"
                              : std::is_same_v<Struct, ArrowArray> ? "arrow_array"
                                                                   : "arrow_array_stream";

template <typename Struct>
nb::capsule NewCapsule() {
  return {new Struct{}, kName<Struct>, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

template <typename Struct>
Struct* Inside(nb::handle capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kName<Struct>);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<Struct*>(pointer);
}

bool FitsIn(const ArrowSchema& type, int levels) {
  const auto fits_below = [&](const ArrowSchema* child) { return FitsIn(*child, levels - 1); };
  return levels > 0 && (type.dictionary == nullptr || fits_below(type.dictionary)) &&
         std::ranges::all_of(std::span(type.children, type.n_children), fits_below);
}

/// Refuses a column that is nested too deeply by its name, which Arrow's own error leaves out.
ArrowSchema* CheckedSchema(nb::handle capsule) {
  auto* schema = Inside<ArrowSchema>(capsule);
  if (schema->release == nullptr) return schema;
  for (const ArrowSchema* column : std::span(schema->children, schema->n_children)) {
    if (!FitsIn(*column, kMaxNesting)) Raise(NestedTooDeeply(column->name ? column->name : ""));
  }
  return schema;
}

template <typename... Capsules>
nb::object Import(const char* type, const Capsules&... capsules) {
  return ParkAtShutdown([&] {
    return nb::module_::import_("pyarrow").attr(type).attr("_import_from_c_capsule")(capsules...);
  });
}

class IteratorReader final : public arrow::RecordBatchReader {
 public:
  IteratorReader(SchemaPtr schema, nb::iterator batches)
      : schema_(std::move(schema)), batches_(std::move(batches)) {}

  SchemaPtr schema() const override { return schema_; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    return Acquired([&] {
      const nb::object next = nb::steal(PyIter_Next(batches_.ptr()));
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
      *batch = next.is_valid() ? ImportBatch(next) : nullptr;
      return arrow::Status::OK();
    });
  }

 private:
  const SchemaPtr schema_;
  const nb::iterator batches_;
};

/// For a stream that another library reads, and whose errors that library words.
class SafeErrorsReader final : public arrow::RecordBatchReader {
 public:
  explicit SafeErrorsReader(ReaderPtr reader) : reader_(std::move(reader)) {}

  SchemaPtr schema() const override { return reader_->schema(); }
  arrow::Status Close() override { return reader_->Close(); }

  arrow::Status ReadNext(BatchPtr* batch) override {
    arrow::Status status = reader_->ReadNext(batch);
    if (status.ok()) return status;
    // Any thread may be here, so `pennon._safe_text` is out of reach.
    std::string message;
    for (std::string_view rest = status.message(); !rest.empty(); rest.remove_prefix(1)) {
      // U+0080 to U+009F.
      const bool c1 = rest >= "\xc2\x80" && rest < "\xc2\xa0";
      if (c1) rest.remove_prefix(1);
      const bool control = c1 || rest < " " || rest[0] == '\x7f';
      message += control ? "\\x" + arrow::HexEncode(rest.substr(0, 1)) : std::string(1, rest[0]);
    }
    return status.WithMessage(message);
  }

 private:
  const ReaderPtr reader_;
};

}  // namespace

SchemaPtr ImportSchema(nb::handle schema) {
  return Unwrap(arrow::ImportSchema(CheckedSchema(schema.attr("__arrow_c_schema__")())));
}

BatchPtr ImportBatch(nb::handle batch) {
  const nb::object pair = batch.attr("__arrow_c_array__")();
  return Unwrap(arrow::ImportRecordBatch(Inside<ArrowArray>(pair[1]), CheckedSchema(pair[0])));
}

nb::object ToPyarrow(const arrow::Schema& schema) {
  Unwrap(CheckNesting(schema.fields()));
  const nb::capsule capsule = NewCapsule<ArrowSchema>();
  Unwrap(arrow::ExportSchema(schema, Inside<ArrowSchema>(capsule)));
  return Import("Schema", capsule);
}

nb::object ToPyarrow(const arrow::RecordBatch& batch) {
  Unwrap(CheckNesting(batch.schema()->fields()));
  const nb::capsule schema = NewCapsule<ArrowSchema>();
  const nb::capsule array = NewCapsule<ArrowArray>();
  Unwrap(arrow::ExportRecordBatch(batch, Inside<ArrowArray>(array), Inside<ArrowSchema>(schema)));
  return Import("RecordBatch", schema, array);
}

nb::object ToPyarrow(const std::shared_ptr<arrow::Table>& table) {
  const nb::object reader =
      Import("RecordBatchReader", ToCapsule(std::make_shared<arrow::TableBatchReader>(table)));
  return ParkAtShutdown([&] { return reader.attr("read_all")(); });
}

nb::capsule ToCapsule(ReaderPtr reader) {
  Unwrap(CheckNesting(reader->schema()->fields()));
  nb::capsule capsule = NewCapsule<ArrowArrayStream>();
  Unwrap(arrow::ExportRecordBatchReader(std::make_shared<SafeErrorsReader>(std::move(reader)),
                                        Inside<ArrowArrayStream>(capsule)));
  return capsule;
}

ReaderPtr ReadIterator(nb::handle schema, nb::iterator batches) {
  return std::make_shared<IteratorReader>(ImportSchema(schema), std::move(batches));
}

nb::object BatchIterator::Next() {
  // Both members change only under the GIL, which a fork holds too.
  if (callers_ > 0 && process_ != getpid()) {
    Raise(arrow::Status::Invalid(
        "another thread was reading these batches when the process forked; start a new read"));
  }
  process_ = getpid();
  ++callers_;
  const std::unique_ptr<int, void (*)(int*)> leave(&callers_, [](int* callers) { --*callers; });
  const BatchPtr batch = Released([&] {
    const std::lock_guard lock(*mutex_);
    return reader_->Next();
  });
  if (!batch) throw nb::stop_iteration();
  return ToPyarrow(*batch);
}

}  // namespace pennon::python
