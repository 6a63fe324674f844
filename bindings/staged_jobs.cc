#include "pennon/staged_job.h"
#include "transforms.h"

namespace pennon::python {
namespace {

void BindStagedOptions(nb::module_& module) {
  nb::class_<StagedOptions>(module, "StagedOptions")
      .def(nb::init())
      .def_rw("on", &StagedOptions::on)
      .def_rw("right_on", &StagedOptions::right_on)
      .def_rw("overwrite", &StagedOptions::overwrite)
      .def_rw("read_version", &StagedOptions::read_version)
      .def_rw("job_id", &StagedOptions::job_id)
      .def_rw("memory_limit", &StagedOptions::memory_limit)
      .def_rw("blobs", &StagedOptions::blobs)
      .def_rw("access", &StagedOptions::access);

  nb::class_<MergeOptions>(module, "MergeOptions")
      .def(nb::init())
      .def_rw("job", &MergeOptions::job)
      .def_rw("require_full_coverage", &MergeOptions::require_full_coverage)
      .def_rw("concurrency", &MergeOptions::concurrency)
      .def_rw("conflict_retries", &MergeOptions::conflict_retries)
      .def_rw("batches_last", &MergeOptions::batches_last)
      .def_rw("write_mode", &MergeOptions::write_mode)
      .def_rw("commit_message", &MergeOptions::commit_message)
      .def_rw("dry_run", &MergeOptions::dry_run);
}

void BindMerges(nb::module_& module) {
  module.def("merge_columns", [](const std::string& uri, nb::handle schema, nb::iterator batches,
                                 const MergeOptions& options,
                                 const std::optional<nb::callable>& progress) {
    const ReaderPtr source = ReadIterator(schema, std::move(batches));
    return RunJob(options, progress, {},
                  [&](const MergeOptions& all) { return MergeColumns(uri, *source, all); });
  });

  module.def("merge_parts", [](const std::string& uri, nb::handle schema,
                               const nb::callable& write_parts, const MergeOptions& options,
                               const std::optional<nb::callable>& progress,
                               const std::optional<nb::callable>& executor) {
    const SchemaPtr columns = ImportSchema(schema);
    const auto call = [&](const StagedJob& job) {
      return CallForParts(write_parts, job.Serialize());
    };
    return RunJob(options, progress, executor,
                  [&](const MergeOptions& all) { return MergeColumns(uri, *columns, call, all); });
  });
}

}  // namespace

void BindStagedJobs(nb::module_& module) {
  BindStagedOptions(module);
  BindMerges(module);

  nb::class_<AlignmentPlan>(module, "AlignmentPlan")
      .def_prop_ro("job", [](const AlignmentPlan& self) { return ToBytes(self.job()); })
      .def_prop_ro("tasks", [](const AlignmentPlan& self) { return ToBytes(self.tasks()); })
      .def("commit", [](AlignmentPlan& self, const std::vector<nb::bytes>& results) {
        const std::vector<std::string> all = FromBytes(results);
        return Released([&] { return self.Commit(all, Interrupts()); });
      });

  nb::class_<StagedJob>(module, "StagedJob")
      .def_static("create",
                  [](const std::string& uri, nb::handle schema, const StagedOptions& options) {
                    const SchemaPtr values = ImportSchema(schema);
                    return Released([&] { return StagedJob::Create(uri, *values, options); });
                  })
      .def_static("open",
                  [](const std::string& uri, const std::string& job_id, const Access& access) {
                    return Released([&] { return StagedJob::Open(uri, job_id, access); });
                  })
      .def_static("deserialize",
                  [](const nb::bytes& bytes, const Access& access) {
                    return Unwrap(StagedJob::Deserialize(FromBytes(bytes), access));
                  })
      .def("serialize", [](const StagedJob& self) { return ToBytes(self.Serialize()); })
      .def_prop_ro("job_id", &StagedJob::job_id)
      .def_prop_ro("read_version", &StagedJob::read_version)
      .def("write",
           [](const StagedJob& self, nb::handle schema, nb::iterator batches) {
             const ReaderPtr data = ReadIterator(schema, std::move(batches));
             return ToBytes(Released([&] { return self.Write(*data, Interrupts()); }));
           })
      .def("parts",
           [](const StagedJob& self) { return ToBytes(Released([&] { return self.Parts(); })); })
      .def("plan_alignment",
           [](const StagedJob& self, const std::vector<nb::bytes>& parts,
              const std::optional<nb::callable>& executor) {
             const std::vector<std::string> all = FromBytes(parts);
             const Executor run = ToExecutor(executor);
             return Released([&] { return self.PlanAlignment(all, run, Interrupts()); });
           })
      .def("abort", [](const StagedJob& self) { Released([&] { return self.Abort(); }); });
}

}  // namespace pennon::python
