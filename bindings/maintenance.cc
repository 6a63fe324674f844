#include <nanobind/stl/chrono.h>

#include "bindings.h"
#include "pennon/dataset.h"
#include "tasks.h"

namespace pennon::python {
namespace {

void BindMaintenanceOptions(nb::module_& module) {
  nb::class_<Alteration>(module, "Alteration")
      .def(nb::init())
      .def_rw("path", &Alteration::path)
      .def_rw("name", &Alteration::name)
      .def_rw("nullable", &Alteration::nullable)
      .def_rw("primary_key", &Alteration::primary_key)
      .def("set_type_from", [](Alteration& self, nb::handle schema) {
        self.data_type = ImportSchema(schema)->field(0)->type();
      });

  nb::class_<CompactionOptions>(module, "CompactionOptions")
      .def(nb::init())
      .def_rw("target_rows_per_fragment", &CompactionOptions::target_rows_per_fragment)
      .def_rw("materialize_deletions_threshold",
              &CompactionOptions::materialize_deletions_threshold)
      .def_rw("materialize_deletions", &CompactionOptions::materialize_deletions)
      .def_rw("dead_bytes_threshold", &CompactionOptions::dead_bytes_threshold)
      .def_rw("compact_indexed", &CompactionOptions::compact_indexed);

  nb::class_<CompactionMetrics>(module, "CompactionMetrics")
      .def_ro("fragments_removed", &CompactionMetrics::fragments_removed)
      .def_ro("fragments_added", &CompactionMetrics::fragments_added)
      .def_ro("files_removed", &CompactionMetrics::files_removed)
      .def_ro("files_added", &CompactionMetrics::files_added)
      .def_ro("indices_pruned", &CompactionMetrics::indices_pruned)
      .def_ro("held_back_by", &CompactionMetrics::held_back_by);

  nb::class_<CleanupOptions>(module, "CleanupOptions")
      .def(nb::init())
      .def_rw("older_than", &CleanupOptions::older_than)
      .def_rw("retain_versions", &CleanupOptions::retain_versions)
      .def_rw("delete_unverified", &CleanupOptions::delete_unverified)
      .def_rw("error_if_tagged_old_versions", &CleanupOptions::error_if_tagged_old_versions)
      .def_rw("dry_run", &CleanupOptions::dry_run);

  nb::class_<CleanupStats>(module, "CleanupStats")
      .def_ro("bytes_removed", &CleanupStats::bytes_removed)
      .def_ro("old_versions", &CleanupStats::old_versions)
      .def_ro("data_files_removed", &CleanupStats::data_files_removed)
      .def_ro("transaction_files_removed", &CleanupStats::transaction_files_removed)
      .def_ro("index_files_removed", &CleanupStats::index_files_removed)
      .def_ro("deletion_files_removed", &CleanupStats::deletion_files_removed)
      .def_ro("jobs_removed", &CleanupStats::jobs_removed)
      .def_ro("held_back_by", &CleanupStats::held_back_by);
}

void BindLayout(nb::module_& module) {
  nb::class_<TableLayout::Column>(module, "ColumnLayout")
      .def_ro("name", &TableLayout::Column::name)
      .def_ro("stored_bytes", &TableLayout::Column::stored_bytes)
      .def_ro("encodings", &TableLayout::Column::encodings);
  nb::class_<TableLayout::Index>(module, "IndexLayout")
      .def_ro("name", &TableLayout::Index::name)
      .def_ro("columns", &TableLayout::Index::columns)
      .def_ro("fragments", &TableLayout::Index::fragments);
  nb::class_<TableLayout::Fragment>(module, "FragmentLayout")
      .def_ro("id", &TableLayout::Fragment::id)
      .def_ro("written_in", &TableLayout::Fragment::written_in);
  nb::class_<TableLayout>(module, "TableLayout")
      .def_ro("columns", &TableLayout::columns)
      .def_ro("indexes", &TableLayout::indexes)
      .def_ro("fragments", &TableLayout::fragments);
}

}  // namespace

void BindMaintenance(nb::module_& module, nb::class_<Dataset>& dataset) {
  BindMaintenanceOptions(module);
  BindLayout(module);
  dataset
      .def("delete",
           [](const Dataset& self, const ScanOptions& rows) {
             return AsPair(Released([&] { return self.Delete(rows.filter, Interrupts()); }));
           })
      .def("alter_columns",
           [](const Dataset& self, const std::vector<Alteration>& alterations) {
             return Released([&] { return self.AlterColumns(alterations, Interrupts()); });
           })
      .def("drop_columns",
           [](const Dataset& self, const std::vector<std::string>& columns) {
             return Released([&] { return self.DropColumns(columns); });
           })
      .def("restore", [](const Dataset& self) { return Released([&] { return self.Restore(); }); })
      .def(
          "compact_files",
          [](const Dataset& self, const CompactionOptions& options,
             const std::optional<nb::callable>& executor) {
            const Executor run = ToExecutor(executor);
            return AsPair(Released([&] { return self.CompactFiles(Interruptible(options), run); }));
          })
      .def("cleanup",
           [](const Dataset& self, const CleanupOptions& options) {
             return Released([&] { return self.CleanupOldVersions(Interruptible(options)); });
           })
      .def("validate",
           [](const Dataset& self) { Released([&] { return self.Validate(Interrupts()); }); })
      .def("layout",
           [](const Dataset& self) { return Released([&] { return self.Layout(Interrupts()); }); });
}

}  // namespace pennon::python
