#include "tasks.h"

#include "pennon/job.h"
#include "transforms.h"

namespace pennon::python {
namespace {

/// Python may keep it for longer than the set lives, as in a traceback.
struct BorrowedTasks {
  const TaskSet& Get() const {
    if (*set == nullptr) Raise(arrow::Status::Invalid("these tasks have ended"));
    return **set;
  }

  std::shared_ptr<const TaskSet*> set;
};

}  // namespace

std::vector<nb::bytes> ToBytes(const std::vector<std::string>& all) {
  std::vector<nb::bytes> converted;
  converted.reserve(all.size());
  for (const std::string& each : all) converted.push_back(ToBytes(each));
  return converted;
}

std::vector<std::string> FromBytes(const std::vector<nb::bytes>& all) {
  std::vector<std::string> converted;
  converted.reserve(all.size());
  for (const nb::bytes& each : all) converted.push_back(FromBytes(each));
  return converted;
}

Executor ToExecutor(const std::optional<nb::callable>& executor) {
  if (!executor) return {};
  return [function = nb::handle(*executor)](const TaskSet& set) {
    const BorrowedTasks tasks{std::make_shared<const TaskSet*>(&set)};
    arrow::Status status = Acquired([&] {
      function(BorrowedTasks(tasks));
      return arrow::Status::OK();
    });
    *tasks.set = nullptr;
    return status;
  };
}

std::function<arrow::Result<int64_t>()> ToWorkerCount(const std::optional<nb::callable>& executor) {
  if (!executor) return {};
  return [object = nb::handle(*executor)] {
    return Acquired([&]() -> arrow::Result<int64_t> {
      return nb::cast<int64_t>(object.attr("count_workers")());
    });
  };
}

arrow::Result<std::vector<std::string>> CallForParts(nb::handle function, std::string_view job) {
  return Acquired([&]() -> arrow::Result<std::vector<std::string>> {
    std::vector<nb::bytes> parts;
    if (nb::try_cast(function(ToBytes(job)), parts)) return FromBytes(parts);
    return arrow::Status::Invalid("parts must be a list of bytes");
  });
}

void BindTasks(nb::module_& module) {
  nb::class_<BorrowedTasks>(module, "TaskSet")
      .def_prop_ro("job", [](const BorrowedTasks& self) { return ToBytes(self.Get().job); })
      .def_prop_ro("tasks", [](const BorrowedTasks& self) { return ToBytes(self.Get().tasks); })
      .def_prop_ro("transforms", [](const BorrowedTasks& self) { return self.Get().transforms; })
      .def_prop_ro("more_calls_follow",
                   [](const BorrowedTasks& self) { return self.Get().more_calls_follow; })
      .def("accept", [](const BorrowedTasks& self,
                        const nb::bytes& result) { Unwrap(self.Get().accept(FromBytes(result))); })
      .def_prop_ro("share_limits",
                   [](const BorrowedTasks& self) { return self.Get().share_limits; })
      .def_prop_ro("most_at_once",
                   [](const BorrowedTasks& self) { return self.Get().most_at_once; })
      .def_prop_ro("keeps_answers",
                   [](const BorrowedTasks& self) { return self.Get().keeps_answers; })
      .def("note", [](const BorrowedTasks& self,
                      const nb::bytes& note) { Unwrap(self.Get().note(FromBytes(note))); })
      .def("brief", [](const BorrowedTasks& self,
                       int64_t most_running) { return ToBytes(self.Get().brief(most_running)); })
      .def("tick", [](const BorrowedTasks& self) {
        const TaskSet& set = self.Get();
        Released(set.tick);
      });

  module.def("run_task", [](const nb::bytes& job, const nb::bytes& task, const Access& access,
                            const std::optional<Callee>& callee,
                            const std::optional<nb::callable>& check_in) {
    const Transform transform = callee.value_or(Callee());
    const CheckIn line = [&](std::string_view note) {
      return Acquired([&]() -> arrow::Result<std::string> {
        return FromBytes(nb::bytes((*check_in)(ToBytes(note))));
      });
    };
    const std::string shared = FromBytes(job);
    const std::string own = FromBytes(task);
    return ToBytes(Released([&] {
      return RunTask(shared, own, access, transform, Interrupts(), check_in ? line : nullptr);
    }));
  });
}

}  // namespace pennon::python
