// A transform in Python as the engine's `Callee`. `pennon/_calls/callee.py` is the other half.

#include <arrow/array/concatenate.h>

#include "base/memory.h"
#include "second_interrupt.h"
#include "transforms.h"

namespace pennon::python {
namespace {

/// A reference that any thread may copy and drop, without the GIL.
using SharedObject = std::shared_ptr<PyObject>;

SharedObject Share(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            ARROW_UNUSED(Acquired([held] {
              Py_DECREF(held);
              return arrow::Status::OK();
            }));
          }};
}

nb::handle Borrow(const SharedObject& object) { return object.get(); }

/// Keeps its thread known to Python between calls, so that thread-local state such as a GPU's or a
/// session lasts. It must die on that thread.
class ThreadPin {
 public:
  ThreadPin() : gil_(ParkAtShutdown(PyGILState_Ensure)), thread_(PyEval_SaveThread()) {}
  ThreadPin(const ThreadPin&) = delete;
  ThreadPin& operator=(const ThreadPin&) = delete;
  ~ThreadPin() {
    Resume(thread_);
    PyGILState_Release(gil_);
  }

 private:
  const PyGILState_STATE gil_;
  PyThreadState* const thread_;
};

/// A transform may fill the same NumPy array again while its last result is being written. A copy
/// also lets the writer drop its buffers without the GIL.
arrow::Result<BatchPtr> CopyOf(const arrow::RecordBatch& batch) {
  ARROW_RETURN_NOT_OK(batch.Validate());
  arrow::ArrayVector columns;
  for (const auto& column : batch.columns()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), arrow::Concatenate({column}, Pool()));
  }
  return arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), std::move(columns));
}

/// Carries an exception together with what is to blame for it.
arrow::Status CarryAs(nb::handle exception, CallFailure::Kind kind, double retry_after) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  return Carry(nb::python_error(), kind, retry_after);
}

/// The engine's locks are never waited for with the GIL.
struct PythonReply {
  void Succeed(nb::handle batch) const {
    const BatchPtr values = ImportBatch(batch);
    Send([&] { return CopyOf(*values); });
  }

  void Fail(nb::handle exception, CallFailure::Kind kind, double retry_after) const {
    arrow::Status failure = CarryAs(exception, kind, retry_after);
    Send([&] { return std::move(failure); });
  }

  template <typename Make>
  void Send(const Make& make) const {
    Released([&] {
      reply(make());
      return arrow::Status::OK();
    });
  }

  Callee::Reply reply;
};

Callee::Cancel StartCall(nb::handle instance, const BatchPtr& rows, const std::any& prepared,
                         const Callee::Reply& reply) {
  SharedObject cancel;
  const arrow::Status status = Acquired([&] {
    const auto* given = std::any_cast<SharedObject>(&prepared);
    const nb::object batch = ToPyarrow(*rows);
    std::optional<SecondInterruptKills> guard;
    if (nb::cast<bool>(instance.attr("blocks_script")())) guard.emplace();
    nb::object started = instance.attr("start")(
        batch, given ? nb::borrow(Borrow(*given)) : nb::none(), PythonReply{reply});
    if (!started.is_none()) cancel = Share(std::move(started));
    return arrow::Status::OK();
  });
  if (!status.ok()) reply(status);
  if (!cancel) return {};
  return [cancel] {
    ARROW_UNUSED(Acquired([&] {
      Borrow(cancel)();
      return arrow::Status::OK();
    }));
  };
}

arrow::Result<std::any> PrepareRows(nb::handle instance, const BatchPtr& rows) {
  static thread_local const ThreadPin pin;
  return Acquired([&]() -> arrow::Result<std::any> {
    try {
      return std::any(Share(instance.attr("prepare")(ToPyarrow(*rows))));
    } catch (nb::python_error& error) {
      const nb::object diagnosis = instance.attr("diagnose")(error.value());
      const auto [kind, retry_after] = nb::cast<std::pair<CallFailure::Kind, double>>(diagnosis);
      return Carry(std::move(error), kind, retry_after);
    }
  });
}

arrow::Result<Callee::Instance> MakeInstance(const SharedObject& make) {
  const auto pin = std::make_shared<ThreadPin>();
  ARROW_ASSIGN_OR_RAISE(const SharedObject instance, Acquired([&]() -> arrow::Result<SharedObject> {
                          return Share(Borrow(make)());
                        }));
  return Callee::Instance{
      .call =
          [pin, instance](const BatchPtr& rows, const std::any& prepared,
                          const Callee::Reply& reply) {
            return StartCall(Borrow(instance), rows, prepared, reply);
          },
      .prepare = [instance](const BatchPtr& rows) { return PrepareRows(Borrow(instance), rows); }};
}

}  // namespace

void BindCallee(nb::module_& module) {
  nb::enum_<CallFailure::Kind>(module, "FailureKind")
      .value("row", CallFailure::Kind::kRow)
      .value("passing", CallFailure::Kind::kPassing)
      .value("transform", CallFailure::Kind::kTransform);

  nb::class_<PythonReply>(module, "Reply")
      .def("succeed", &PythonReply::Succeed)
      .def("fail", &PythonReply::Fail);

  nb::class_<Callee>(module, "Callee")
      .def("__init__", [](Callee* self, const nb::callable& make, bool asynchronous, bool per_row,
                          bool prepares) {
        new (self)
            Callee{std::bind_front(MakeInstance, Share(make)), asynchronous, per_row, prepares};
      });
}

}  // namespace pennon::python
