#include "pennon/dataset.h"

#include "transforms.h"

namespace pennon::python {
namespace {

void BindDatasetOptions(nb::module_& module) {
  nb::class_<ScanOptions>(module, "ScanOptions")
      .def(nb::init())
      .def_rw("columns", &ScanOptions::columns)
      .def_rw("filter", &ScanOptions::filter)
      .def_rw("offset", &ScanOptions::offset)
      .def_rw("limit", &ScanOptions::limit)
      .def_rw("batch_size", &ScanOptions::batch_size)
      .def_rw("fragments", &ScanOptions::fragments)
      .def_rw("with_row_id", &ScanOptions::with_row_id)
      .def_rw("with_row_address", &ScanOptions::with_row_address)
      .def_rw("memory_limit", &ScanOptions::memory_limit)
      .def_rw("blob_handling", &ScanOptions::blob_handling);

  nb::enum_<WriteMode>(module, "WriteMode")
      .value("create", WriteMode::kCreate)
      .value("append", WriteMode::kAppend)
      .value("overwrite", WriteMode::kOverwrite);

  nb::class_<WriteOptions>(module, "WriteOptions")
      .def(nb::init())
      .def_rw("mode", &WriteOptions::mode)
      .def_rw("max_rows_per_file", &WriteOptions::max_rows_per_file)
      .def_rw("max_bytes_per_file", &WriteOptions::max_bytes_per_file)
      .def_rw("data_storage_version", &WriteOptions::data_storage_version)
      .def_rw("enable_stable_row_ids", &WriteOptions::enable_stable_row_ids)
      .def_rw("initial_bases", &WriteOptions::initial_bases)
      .def_rw("target_bases", &WriteOptions::target_bases)
      .def_rw("data_in_memory", &WriteOptions::data_in_memory)
      .def_rw("blobs", &WriteOptions::blobs)
      .def_rw("access", &WriteOptions::access);

  nb::class_<FragmentInfo>(module, "FragmentInfo")
      .def_ro("id", &FragmentInfo::id)
      .def_ro("physical_rows", &FragmentInfo::physical_rows)
      .def_ro("deleted_rows", &FragmentInfo::deleted_rows)
      .def_ro("data_files", &FragmentInfo::data_files);

  nb::class_<VersionInfo>(module, "VersionInfo")
      .def_ro("version", &VersionInfo::version)
      .def_prop_ro("timestamp", [](const VersionInfo& info) {
        return std::chrono::duration<double>(info.timestamp.time_since_epoch()).count();
      });
}

void BindReading(nb::class_<Dataset>& dataset) {
  dataset
      .def_static(
          "open",
          [](const std::string& uri, const VersionRef& version, const Access& access) {
            return Released([&] { return Dataset::Open(uri, version, access); });
          },
          nb::arg("uri"), nb::arg("version").none(), nb::arg("access"))
      .def_prop_ro("uri", &Dataset::uri)
      .def_prop_ro("branch", &Dataset::branch)
      .def_prop_ro("version", &Dataset::version)
      .def_prop_ro("data_storage_version", &Dataset::data_storage_version)
      .def_prop_ro("schema", [](const Dataset& self) { return ToPyarrow(*self.schema()); })
      .def("latest_version",
           [](const Dataset& self) { return Released([&] { return self.LatestVersion(); }); })
      .def("versions",
           [](const Dataset& self) { return Released([&] { return self.Versions(); }); })
      .def("fragments",
           [](const Dataset& self) { return Released([&] { return self.Fragments(); }); })
      .def(
          "checkout",
          [](const Dataset& self, const VersionRef& version) {
            return Released([&] { return self.Checkout(version); });
          },
          nb::arg("version").none())
      .def("scan",
           [](const Dataset& self, const ScanOptions& options) {
             return BatchIterator(Released([&] { return self.Scan(Interruptible(options)); }));
           })
      .def("stream",
           [](const Dataset& self, const ScanOptions& options) {
             return ToCapsule(Released([&] { return self.Scan(options); }));
           })
      .def("count_rows",
           [](const Dataset& self, const ScanOptions& options) {
             return Released([&] { return self.CountRows(Interruptible(options)); });
           })
      .def("take", [](const Dataset& self, const std::vector<int64_t>& positions,
                      const ScanOptions& options) {
        return ToPyarrow(Released([&] { return self.Take(positions, options.columns); }));
      });
}

void BindWriting(nb::class_<Dataset>& dataset) {
  dataset
      .def_static(
          "write",
          [](const std::string& uri, nb::handle schema, nb::iterator batches,
             const WriteOptions& options) {
            const ReaderPtr data = ReadIterator(schema, std::move(batches));
            return Released([&] { return Dataset::Write(uri, *data, Interruptible(options)); });
          })
      .def_static("write_from_parts",
                  [](const std::string& uri, nb::handle schema, const nb::callable& write_parts,
                     const WriteOptions& options) {
                    const SchemaPtr columns = ImportSchema(schema);
                    const auto call = [&](const std::string& job) {
                      return CallForParts(write_parts, job);
                    };
                    return Released([&] {
                      return Dataset::Write(uri, *columns, call, Interruptible(options));
                    });
                  })
      .def_static(
          "write_part",
          [](const nb::bytes& job, nb::handle schema, nb::iterator batches, const Access& access) {
            const ReaderPtr data = ReadIterator(schema, std::move(batches));
            const std::string bytes = FromBytes(job);
            return ToBytes(
                Released([&] { return Dataset::WritePart(bytes, *data, access, Interrupts()); }));
          })
      .def("merge",
           [](const Dataset& self, nb::handle schema, nb::iterator batches,
              const MergeOptions& options, const std::optional<nb::callable>& progress) {
             const ReaderPtr source = ReadIterator(schema, std::move(batches));
             return AsPair(RunJob(options, progress, {}, [&](const MergeOptions& all) {
               return self.Merge(*source, all);
             }));
           })
      .def("add_columns",
           [](const Dataset& self, const PythonTransform& transform, const JobOptions& options,
              const std::optional<nb::callable>& progress,
              const std::optional<nb::callable>& executor,
              const std::optional<nb::object>& output_schema) {
             const SchemaPtr schema = output_schema ? ImportSchema(*output_schema) : nullptr;
             return AsPair(RunJob(options, progress, executor, [&](const JobOptions& all) {
               return self.AddColumns(ToTransform(transform), all, schema);
             }));
           })
      .def(
          "update_columns",
          [](const Dataset& self, const PythonTransform& transform, const JobOptions& options,
             const std::optional<nb::callable>& progress,
             const std::optional<nb::callable>& executor, const std::vector<std::string>& columns) {
            return AsPair(RunJob(options, progress, executor, [&](const JobOptions& all) {
              return self.UpdateColumns(ToTransform(transform), columns, all);
            }));
          })
      .def("add_stream",
           [](const Dataset& self, nb::handle schema, nb::iterator batches,
              const BlobOptions& blobs) {
             const ReaderPtr values = ReadIterator(schema, std::move(batches));
             return AsPair(Released([&] { return self.AddColumns(*values, blobs, Interrupts()); }));
           })
      .def("add_nulls", [](const Dataset& self, nb::handle schema) {
        const SchemaPtr columns = ImportSchema(schema);
        return Released([&] { return self.AddNullColumns(*columns); });
      });
}

}  // namespace

void BindDataset(nb::module_& module) {
  BindDatasetOptions(module);
  nb::class_<Dataset> dataset(module, "Dataset");
  BindReading(dataset);
  BindWriting(dataset);
  BindBlobs(module, dataset);
  BindMaintenance(module, dataset);
  BindRefs(module, dataset);
  BindRefresh(module, dataset);
}

}  // namespace pennon::python
