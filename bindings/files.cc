#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/compute/expression.h>

#include "bindings.h"
#include "pennon/convert.h"
#include "pennon/file.h"

namespace pennon::python {
namespace {

void BindReader(nb::module_& module) {
  nb::class_<BufferInfo>(module, "BufferInfo")
      .def_ro("position", &BufferInfo::position)
      .def_ro("size", &BufferInfo::size);

  nb::class_<PageInfo>(module, "PageInfo")
      .def_ro("rows", &PageInfo::rows)
      .def_ro("buffers", &PageInfo::buffers)
      .def_ro("encoding", &PageInfo::encoding);

  nb::class_<FileMetadata>(module, "FileMetadata")
      .def_ro("version", &FileMetadata::version)
      .def_ro("column_metadata_bytes", &FileMetadata::column_metadata_bytes)
      .def_ro("global_buffers", &FileMetadata::global_buffers)
      .def_ro("columns", &FileMetadata::columns);

  using Reader = LanceFileReader;
  nb::class_<Reader>(module, "FileReader")
      .def_static("open",
                  [](const std::string& uri, const StorageOptions& options,
                     const std::optional<std::vector<std::string>>& columns) {
                    return Released([&] { return Reader::Open(uri, options, columns); });
                  })
      .def_prop_ro("file_schema", [](const Reader& self) { return ToPyarrow(*self.file_schema()); })
      .def_prop_ro("num_rows", &Reader::num_rows)
      .def("read_range",
           [](const Reader& self, int64_t first, int64_t count, int64_t batch_size) {
             return BatchIterator(Unwrap(self.ReadRange(first, count, batch_size)));
           })
      .def("take",
           [](const Reader& self, const std::vector<int64_t>& rows) {
             return ToPyarrow(Released([&] { return self.Take(rows); }));
           })
      .def("metadata",
           [](const Reader& self) { return Released([&] { return self.ReadMetadata(); }); })
      .def("read_global_buffer", [](const Reader& self, int64_t index) {
        const std::string bytes = Released([&] { return self.ReadGlobalBuffer(index); });
        return nb::bytes(bytes.data(), bytes.size());
      });
}

void BindWriter(nb::module_& module) {
  nb::class_<FileWriterOptions>(module, "FileWriterOptions")
      .def(nb::init())
      .def_rw("version", &FileWriterOptions::version)
      .def_rw("data_cache_bytes", &FileWriterOptions::data_cache_bytes)
      .def_rw("max_page_bytes", &FileWriterOptions::max_page_bytes)
      .def_rw("storage_options", &FileWriterOptions::storage_options);

  using Writer = LanceFileWriter;
  nb::class_<Writer>(module, "FileWriter")
      .def_static("create",
                  [](const std::string& uri, nb::handle schema, const FileWriterOptions& options) {
                    const SchemaPtr imported = ImportSchema(schema);
                    return Released([&] { return Writer::Create(uri, *imported, options); });
                  })
      .def("write",
           [](Writer& self, nb::handle batch) {
             const BatchPtr imported = ImportBatch(batch);
             Released([&] { return self.Write(*imported); });
           })
      .def("add_schema_metadata",
           [](Writer& self, const std::string& key, const std::string& value) {
             Unwrap(self.AddSchemaMetadata(key, value));
           })
      .def("add_global_buffer",
           [](Writer& self, const nb::bytes& bytes) {
             const std::string_view view(bytes.c_str(), bytes.size());
             return Released([&] { return self.AddGlobalBuffer(view); });
           })
      .def("abandon", &Writer::Abandon)
      .def("finish", [](Writer& self) { return Released([&] { return self.Finish(); }); });
}

/// Converts the one column of `batch` to the type of the one field of `schema`.
nb::object ConvertColumn(nb::handle batch, nb::handle schema, int64_t first_row) {
  const BatchPtr given = ImportBatch(batch);
  const SchemaPtr wanted = ImportSchema(schema);
  const auto values =
      Released([&] { return Convert(given->column(0), wanted->field(0)->type(), first_row); });
  return ToPyarrow(*arrow::RecordBatch::Make(wanted, values->length(), {values}));
}

/// Takes the bytes that pyarrow pickles an expression as.
std::string ExpressionToSql(const nb::bytes& pickled) {
  const auto buffer = arrow::Buffer::FromString({pickled.c_str(), pickled.size()});
  return Unwrap(ToSql(Unwrap(arrow::compute::Deserialize(buffer))));
}

}  // namespace

void BindFiles(nb::module_& module) {
  module.def("convert", &ConvertColumn);
  module.def("expression_to_sql", &ExpressionToSql);
  BindReader(module);
  BindWriter(module);
}

}  // namespace pennon::python
