// A forked child cannot stop an AWS SDK that its parent started: the orderly way waits for threads
// that only the parent has, and the SDK's destructors crash without it.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <arrow/filesystem/s3fs.h>

#include "bindings.h"

namespace pennon::python {
namespace {

/// Runs after Python has shut down, and before the destructors of libraries.
void ExitAtOnce(int status, void* /*unused*/) {
  std::fflush(nullptr);
  _exit(status);
}

void AfterForkInChild() {
  if (!arrow::fs::IsS3Initialized()) return;
  const nb::object stop_sdk = nb::module_::import_("pyarrow.fs").attr("ensure_s3_finalized");
  nb::module_::import_("atexit").attr("unregister")(stop_sdk);
  on_exit(ExitAtOnce, nullptr);
}

}  // namespace

void GuardForks() {
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("after_in_child") =
                                                          nb::cpp_function(AfterForkInChild));
}

}  // namespace pennon::python
