#include "pennon/job.h"
#include "transforms.h"

namespace pennon::python {

void BindJobs(nb::module_& module) {
  nb::enum_<OnError>(module, "OnError").value("fail", OnError::kFail).value("skip", OnError::kSkip);

  nb::enum_<UpdateMode>(module, "UpdateMode")
      .value("columns", UpdateMode::kColumns)
      .value("rows", UpdateMode::kRows)
      .value("auto", UpdateMode::kAuto);

  nb::class_<JobOptions>(module, "JobOptions")
      .def(nb::init())
      .def_rw("read_columns", &JobOptions::read_columns)
      .def_rw("filter", &JobOptions::filter)
      .def_rw("batch_size", &JobOptions::batch_size)
      .def_rw("concurrency", &JobOptions::concurrency)
      .def_rw("memory_limit", &JobOptions::memory_limit)
      .def_rw("read_version", &JobOptions::read_version)
      .def_rw("conflict_retries", &JobOptions::conflict_retries)
      .def_rw("job_id", &JobOptions::job_id)
      .def_rw("checkpoint_seconds", &JobOptions::checkpoint_seconds)
      .def_rw("transform_version", &JobOptions::transform_version)
      .def_rw("on_error", &JobOptions::on_error)
      .def_rw("max_errors", &JobOptions::max_errors)
      .def_rw("rows_per_task", &JobOptions::rows_per_task)
      .def_rw("dry_run", &JobOptions::dry_run)
      .def_rw("retries", &JobOptions::retries)
      .def_rw("timeout", &JobOptions::timeout)
      .def_rw("rate_limit", &JobOptions::rate_limit)
      .def_rw("prepare_concurrency", &JobOptions::prepare_concurrency)
      .def_rw("write_mode", &JobOptions::write_mode)
      .def_rw("commit_message", &JobOptions::commit_message)
      .def_rw("transform_name", &JobOptions::transform_name)
      .def_rw("blobs", &JobOptions::blobs)
      .def_rw("access", &JobOptions::access);

  nb::class_<Progress>(module, "Progress")
      .def_ro("rows_scanned", &Progress::rows_scanned)
      .def_ro("rows_total", &Progress::rows_total)
      .def_ro("rows_updated", &Progress::rows_updated)
      .def_ro("fragments_done", &Progress::fragments_done)
      .def_ro("fragments_total", &Progress::fragments_total)
      .def_ro("rows_failed", &Progress::rows_failed)
      .def_ro("retries", &Progress::retries);

  nb::class_<JobResult>(module, "JobResult")
      .def_ro("version", &JobResult::version)
      .def_ro("replayed", &JobResult::replayed)
      .def_ro("dry_run", &JobResult::dry_run)
      .def_ro("rows_updated", &JobResult::rows_updated)
      .def_ro("rows_computed", &JobResult::rows_computed)
      .def_ro("rows_moved", &JobResult::rows_moved)
      .def_ro("rows_kept", &JobResult::rows_kept)
      .def_ro("rows_pending", &JobResult::rows_pending)
      .def_ro("rows_unmatched", &JobResult::rows_unmatched)
      .def_prop_ro("errors",
                   [](const JobResult& result) {
                     std::vector<std::pair<uint64_t, nb::object>> errors;
                     errors.reserve(result.errors.size());
                     for (const auto& [address, message] : result.errors)
                       errors.emplace_back(address, Text(message));
                     return errors;
                   })
      .def_prop_ro("error_keys",
                   [](const JobResult& result) {
                     return result.error_keys ? ToPyarrow(*result.error_keys) : nb::none();
                   })
      .def_ro("retries", &JobResult::retries)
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

  nb::class_<JobInfo>(module, "JobInfo")
      .def_ro("job_id", &JobInfo::job_id)
      .def_ro("operation", &JobInfo::operation)
      .def_ro("committed", &JobInfo::committed)
      .def_ro("rows_done", &JobInfo::rows_done)
      .def_ro("rows_total", &JobInfo::rows_total)
      .def_ro("bytes_held", &JobInfo::bytes_held)
      .def_ro("version", &JobInfo::version)
      .def_prop_ro("updated", [](const JobInfo& info) {
        return std::chrono::duration<double>(info.updated.time_since_epoch()).count();
      });

  module.def("list_jobs", [](const std::string& uri, const Access& access) {
    return Released([&] { return ListJobs(uri, access); });
  });
  module.def("abort_job",
             [](const std::string& uri, const std::string& job_id, const Access& access) {
               Released([&] { return AbortJob(uri, job_id, access); });
             });

  module.def(
      "add_columns",
      [](const std::string& uri, const PythonTransform& transform, const JobOptions& options,
         const std::optional<nb::callable>& progress, const std::optional<nb::callable>& executor,
         const std::optional<nb::object>& output_schema) {
        const SchemaPtr schema = output_schema ? ImportSchema(*output_schema) : nullptr;
        return RunJob(options, progress, executor, [&](const JobOptions& all) {
          return AddColumns(uri, ToTransform(transform), all, schema);
        });
      });

  module.def("preview",
             [](const std::string& uri, const PythonTransform& transform, const JobOptions& options,
                int64_t rows, const std::vector<std::string>& columns,
                const std::optional<nb::object>& output_schema) {
               const SchemaPtr schema = output_schema ? ImportSchema(*output_schema) : nullptr;
               return ToPyarrow(RunJob(options, {}, {}, [&](const JobOptions& all) {
                 return Preview(uri, ToTransform(transform), rows, all, columns, schema);
               }));
             });

  module.def(
      "update_columns",
      [](const std::string& uri, const PythonTransform& transform, const JobOptions& options,
         const std::optional<nb::callable>& progress, const std::optional<nb::callable>& executor,
         const std::vector<std::string>& columns) {
        return RunJob(options, progress, executor, [&](const JobOptions& all) {
          return UpdateColumns(uri, ToTransform(transform), columns, all);
        });
      });
}

}  // namespace pennon::python
