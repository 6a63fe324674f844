#include "pennon/job.h"
#include "transforms.h"

namespace pennon::python {

void BindJobs(nb::module_& module) {
  nb::class_<JobOptions>(module, "JobOptions")
      .def(nb::init())
      .def_rw("read_columns", &JobOptions::read_columns)
      .def_rw("filter", &JobOptions::filter)
      .def_rw("batch_size", &JobOptions::batch_size)
      .def_rw("concurrency", &JobOptions::concurrency)
      .def_rw("memory_limit", &JobOptions::memory_limit)
      .def_rw("read_version", &JobOptions::read_version)
      .def_rw("conflict_retries", &JobOptions::conflict_retries)
      .def_rw("dry_run", &JobOptions::dry_run)
      .def_rw("blobs", &JobOptions::blobs)
      .def_rw("access", &JobOptions::access);

  nb::class_<Progress>(module, "Progress")
      .def_ro("rows_scanned", &Progress::rows_scanned)
      .def_ro("rows_total", &Progress::rows_total)
      .def_ro("rows_updated", &Progress::rows_updated)
      .def_ro("fragments_done", &Progress::fragments_done)
      .def_ro("fragments_total", &Progress::fragments_total);

  nb::class_<JobResult>(module, "JobResult")
      .def_ro("version", &JobResult::version)
      .def_ro("rows_updated", &JobResult::rows_updated)
      .def_ro("rows_pending", &JobResult::rows_pending)
      .def_ro("fragments_written", &JobResult::fragments_written)
      .def_ro("bytes_read", &JobResult::bytes_read)
      .def_ro("bytes_written", &JobResult::bytes_written)
      .def_ro("indices_pruned", &JobResult::indices_pruned)
      .def_prop_ro("seconds", [](const JobResult& result) {
        const JobResult::Seconds& seconds = result.seconds;
        return std::map<std::string, double>{
            {"plan", seconds.plan},   {"read", seconds.read},     {"transform", seconds.transform},
            {"write", seconds.write}, {"commit", seconds.commit}, {"total", seconds.total}};
      });

  module.def("add_columns",
             [](const std::string& uri, const PythonTransform& transform, const JobOptions& options,
                const std::optional<nb::callable>& progress,
                const std::optional<nb::object>& output_schema) {
               const SchemaPtr schema = output_schema ? ImportSchema(*output_schema) : nullptr;
               return RunJob(options, progress, [&](const JobOptions& all) {
                 return AddColumns(uri, ToTransform(transform), all, schema);
               });
             });

  module.def(
      "update_columns",
      [](const std::string& uri, const PythonTransform& transform, const JobOptions& options,
         const std::optional<nb::callable>& progress, const std::vector<std::string>& columns) {
        return RunJob(options, progress, [&](const JobOptions& all) {
          return UpdateColumns(uri, ToTransform(transform), columns, all);
        });
      });
}

}  // namespace pennon::python
