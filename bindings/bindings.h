// What every file of bindings needs: the same conversions of standard types.
#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "capsules.h"

namespace pennon {
class Dataset;
template <typename Report>
struct Changed;
}  // namespace pennon

namespace pennon::python {

template <typename Report>
auto AsPair(Changed<Report> changed) {
  return std::pair(std::move(changed.dataset), std::move(changed.report));
}

void BindDataset(nb::module_& module);
void BindMaintenance(nb::module_& module, nb::class_<Dataset>& dataset);
void BindRefs(nb::module_& module, nb::class_<Dataset>& dataset);
void BindBlobOptions(nb::module_& module);
void BindBlobs(nb::module_& module, nb::class_<Dataset>& dataset);
void BindRefresh(nb::module_& module, nb::class_<Dataset>& dataset);
void BindFiles(nb::module_& module);
void BindStores(nb::module_& module);
void BindNamespaces(nb::module_& module);

/// Lets this process, and the children that it forks, exit cleanly.
void StopAwsSdkAtExit();
void BindCallee(nb::module_& module);
void BindJobs(nb::module_& module);
void BindLog(nb::module_& module);
void BindTasks(nb::module_& module);
void BindStagedJobs(nb::module_& module);

}  // namespace pennon::python
