// Stops the AWS SDK inside the extension's own Arrow, whose destructors crash while it runs.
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

}  // namespace

void StopAwsSdkAtExit() {
  static bool inherited = false;
  const auto stop = [] {
    if (!inherited) ARROW_UNUSED(arrow::fs::EnsureS3Finalized());
  };
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(stop));

  // A forked child cannot stop an SDK that its parent started, because that waits for threads which
  // only the parent has. So the child skips the destructors.
  const auto in_child = [] {
    if (!arrow::fs::IsS3Initialized()) return;
    inherited = true;
    on_exit(ExitAtOnce, nullptr);
  };
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("after_in_child") =
                                                          nb::cpp_function(in_child));
}

}  // namespace pennon::python
