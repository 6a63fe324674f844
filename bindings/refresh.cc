#include "pennon/refresh.h"

#include "pennon/dataset.h"
#include "transforms.h"

namespace pennon::python {
namespace {

/// `engine` gets the other two for each call.
struct PythonComputed {
  ComputedColumns engine;
  PythonTransform transform;
  std::optional<nb::callable> executor;
};

std::vector<ComputedColumns> ToEngine(const std::vector<PythonComputed>& computed) {
  std::vector<ComputedColumns> all;
  all.reserve(computed.size());
  for (const PythonComputed& each : computed) {
    all.push_back(each.engine);
    all.back().transform = ToTransform(each.transform);
    all.back().options.executor = ToExecutor(each.executor);
    all.back().options.count_workers = ToWorkerCount(each.executor);
  }
  return all;
}

template <typename Class, typename Value>
void BindMember(Class& bound, const char* name, Value ComputedColumns::* member) {
  bound.def_prop_rw(
      name, [member](const PythonComputed& self) { return self.engine.*member; },
      [member](PythonComputed& self, Value value) { self.engine.*member = std::move(value); });
}

void BindRefreshOptions(nb::module_& module) {
  nb::enum_<OnEdit>(module, "OnEdit")
      .value("keep", OnEdit::kKeep)
      .value("recompute", OnEdit::kRecompute);

  nb::class_<PythonComputed> computed(module, "Computed");
  computed.def(nb::init())
      .def_rw("transform", &PythonComputed::transform)
      .def_rw("executor", &PythonComputed::executor)
      .def("set_output_schema", [](PythonComputed& self, nb::handle schema) {
        self.engine.output_schema = ImportSchema(schema);
      });
  BindMember(computed, "columns", &ComputedColumns::columns);
  BindMember(computed, "version", &ComputedColumns::version);
  BindMember(computed, "arguments", &ComputedColumns::arguments);
  BindMember(computed, "code", &ComputedColumns::code);
  BindMember(computed, "on_edit", &ComputedColumns::on_edit);
  BindMember(computed, "deduplicate", &ComputedColumns::deduplicate);
  BindMember(computed, "track", &ComputedColumns::track);
  BindMember(computed, "options", &ComputedColumns::options);

  nb::class_<RefreshOptions>(module, "RefreshOptions")
      .def(nb::init())
      .def_rw("columns", &RefreshOptions::columns)
      .def_rw("filter", &RefreshOptions::filter)
      .def_rw("limit", &RefreshOptions::limit)
      .def_rw("force", &RefreshOptions::force)
      .def_rw("keep_values", &RefreshOptions::keep_values)
      .def_rw("retry_failed", &RefreshOptions::retry_failed)
      .def_rw("write_mode", &RefreshOptions::write_mode)
      .def_rw("commit_seconds", &RefreshOptions::commit_seconds)
      .def_rw("commit_message", &RefreshOptions::commit_message)
      .def_rw("dry_run", &RefreshOptions::dry_run)
      .def_rw("for_recorded", &RefreshOptions::for_recorded)
      .def_rw("access", &RefreshOptions::access);
}

void BindReports(nb::module_& module) {
  nb::class_<Refreshed>(module, "Refreshed")
      .def_ro("columns", &Refreshed::columns)
      .def_ro("result", &Refreshed::result);

  nb::class_<ColumnStatus>(module, "ColumnStatus")
      .def_ro("columns", &ColumnStatus::columns)
      .def_ro("inputs", &ColumnStatus::inputs)
      .def_ro("transform", &ColumnStatus::transform)
      .def_ro("version", &ColumnStatus::version)
      .def_ro("fresh", &ColumnStatus::fresh)
      .def_ro("new", &ColumnStatus::never_computed)
      .def_ro("input_changed", &ColumnStatus::input_changed)
      .def_ro("definition_changed", &ColumnStatus::definition_changed)
      .def_ro("edited", &ColumnStatus::edited)
      .def_ro("failed", &ColumnStatus::failed)
      .def_ro("stale", &ColumnStatus::stale);

  nb::class_<HistoryEntry>(module, "HistoryEntry")
      .def_ro("version", &HistoryEntry::version)
      .def_prop_ro(
          "timestamp",
          [](const HistoryEntry& self) {
            return std::chrono::duration<double>(self.timestamp.time_since_epoch()).count();
          })
      .def_ro("operation", &HistoryEntry::operation)
      .def_ro("columns", &HistoryEntry::columns)
      .def_ro("transform", &HistoryEntry::transform)
      .def_ro("transform_version", &HistoryEntry::transform_version)
      .def_prop_ro("message", [](const HistoryEntry& self) { return Text(self.message); });
}

}  // namespace

void BindRefresh(nb::module_& module, nb::class_<Dataset>& dataset) {
  BindRefreshOptions(module);
  BindReports(module);

  module.def("refresh", [](const std::string& uri, const std::vector<PythonComputed>& computed,
                           RefreshOptions options, const nb::callable& begin_stage,
                           const std::optional<nb::callable>& progress,
                           const std::optional<nb::callable>& executor) {
    const std::vector<ComputedColumns> all = ToEngine(computed);
    options.begin_stage = [&](const std::string& column) {
      return Acquired([&] {
        begin_stage(column);
        return arrow::Status::OK();
      });
    };
    return RunJob(JobOptions(options.for_recorded), progress, executor, [&](JobOptions recorded) {
      options.progress = std::exchange(recorded.progress, nullptr);
      options.for_recorded = std::move(recorded);
      return Refresh(uri, all, options);
    });
  });
  module.def("undeclare",
             [](const std::string& uri, const std::string& column, const Access& access) {
               return Released([&] { return Undeclare(uri, column, access); });
             });

  dataset
      .def("freshness",
           [](const Dataset& self, const std::vector<PythonComputed>& computed) {
             const std::vector<ComputedColumns> all = ToEngine(computed);
             return Released([&] { return self.Freshness(all, Interrupts()); });
           })
      .def("scan_stale_rows",
           [](const Dataset& self, const std::string& column,
              const std::vector<PythonComputed>& computed, const ScanOptions& options) {
             const std::vector<ComputedColumns> all = ToEngine(computed);
             return BatchIterator(Released(
                 [&] { return self.ScanStaleRows(column, all, options.columns, Interrupts()); }));
           })
      .def("history",
           [](const Dataset& self, const std::optional<std::string>& column) {
             return Released([&] { return self.History(column, Interrupts()); });
           })
      .def("restore_columns", [](const Dataset& self, const std::vector<std::string>& columns,
                                 const VersionRef& version, const std::vector<std::string>& on) {
        return AsPair(
            Released([&] { return self.RestoreColumns(columns, version, on, Interrupts()); }));
      });
}

}  // namespace pennon::python
