#include <arrow/compute/initialize.h>

#include "base/task.h"
#include "bindings.h"
#include "pennon/limits.h"
#include "pennon/storage.h"

NB_MODULE(_native, module) {       // NOLINT
  using namespace pennon;          // NOLINT(google-build-using-namespace)
  using namespace pennon::python;  // NOLINT(google-build-using-namespace)

  // These take milliseconds at their first use. A child that is forked while another thread is in
  // one of them would wait for that thread for ever.
  Released([] {
    Cores();
    DefaultMemoryLimit();
    return arrow::compute::Initialize();
  });

  // Daemon threads and module globals may hold objects at exit.
  nb::set_leak_warnings(false);
  module.def("version", [] { return PENNON_VERSION; });

  nb::class_<BatchIterator>(module, "BatchIterator")
      .def_prop_ro("schema", &BatchIterator::schema)
      .def("__iter__", [](nb::handle_t<BatchIterator> self) { return self; })
      .def("__next__", &BatchIterator::Next);

  nb::class_<Access>(module, "Access")
      .def(nb::init())
      .def_rw("storage_options", &Access::storage_options)
      .def_rw("base_store_params", &Access::base_store_params);

  BindBlobOptions(module);
  BindLog(module);
  BindCallee(module);
  BindTasks(module);
  BindJobs(module);
  BindStagedJobs(module);
  BindDataset(module);
  BindFiles(module);
  BindStores(module);
  BindNamespaces(module);
  StopAwsSdkAtExit();
}
