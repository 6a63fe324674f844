#include "job/calls/callees.h"

#include <arrow/record_batch.h>

#include "sql/memory_cap.h"

namespace pennon {

const char* CallFailure::type_id() const { return "pennon::CallFailure"; }

std::string CallFailure::ToString() const { return "a call failed"; }

namespace job {
namespace {

Callable OfWorkers(PerWorker workers) {
  Callable callable;
  if (!workers.make) return callable;
  callable.make = [workers = std::move(workers)]() -> Result<Callee::Instance> {
    ARROW_ASSIGN_OR_RAISE(BatchFunction function, workers.make());
    return Callee::Instance{[function = std::move(function)](const Callee::Batch& rows,
                                                             const std::any& /*prepared*/,
                                                             const Callee::Reply& reply) {
      reply(function(rows));
      return Callee::Cancel();
    }};
  };
  return callable;
}

/// All workers call the same object, which a call that hangs keeps alive.
Callable OfFunction(BatchFunction function) {
  if (!function) return {};
  const auto shared = std::make_shared<BatchFunction>(std::move(function));
  return OfWorkers({[shared]() -> Result<BatchFunction> {
    return [shared](const Callee::Batch& rows) { return (*shared)(rows); };
  }});
}

}  // namespace

Callable CallableOf(const Transform& transform) {
  if (const auto* function = std::get_if<BatchFunction>(&transform)) return OfFunction(*function);
  if (const auto* workers = std::get_if<PerWorker>(&transform)) return OfWorkers(*workers);
  const auto* callee = std::get_if<Callee>(&transform);
  return callee ? Callable{*callee, false, true} : Callable();
}

Callable CallableOf(const table::Computation& sql, int64_t max_bytes) {
  const auto sizer = std::make_shared<sql::BatchSizer>();
  Callable callable =
      OfFunction([&sql, max_bytes, sizer](const Callee::Batch& rows) -> Result<Callee::Batch> {
        Callee::Batch values;
        const auto attempt = [&](int64_t count) -> Result<int64_t> {
          values.reset();
          ARROW_ASSIGN_OR_RAISE(
              values, sql.Evaluate(count < rows->num_rows() ? *rows->Slice(0, count) : *rows));
          return count;
        };
        ARROW_RETURN_NOT_OK(sizer->Fit(rows->num_rows(), max_bytes, attempt));
        return values;
      });
  callable.puts_off = true;
  return callable;
}

}  // namespace job
}  // namespace pennon
