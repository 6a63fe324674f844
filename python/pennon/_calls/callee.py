"""A transform in the form that the engine calls. `bindings/callee.cc` is the other half."""

import functools
import inspect
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pennon import _native
from pennon._calls.event_loop import EventLoop, on_a_loops_thread, shared_loop
from pennon._calls.failures import Diagnosis, RetryOn, diagnose
from pennon._calls.per_row import as_columns, columns_named_by
from pennon._native import FailureKind
from pennon._values.arrays import is_about_a_row, is_instance
from pennon._values.frames import series_as_frame, with_index_as_columns
from pennon._values.row_order import check_result_order
from pennon._values.streams import to_batch
from pennon.errors import InvalidInputError


def _is_async(function: Any) -> bool:
    """Also through wrappers, and for an object by its `__call__`."""
    while not inspect.iscoroutinefunction(function):
        if isinstance(function, functools.partial):
            function = function.func
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        else:
            return inspect.iscoroutinefunction(type(function).__call__)
    return True


def _method(target: Any, name: str) -> Any:
    """With the parameters that it has on an instance, even if `target` is the class."""
    method: Any = getattr(target, name, None)
    unbound = inspect.isclass(target) and inspect.isfunction(method)
    if unbound and not isinstance(inspect.getattr_static(target, name), staticmethod):
        return functools.partial(method, None)
    return method


@dataclass(frozen=True)
class Callee:
    """It can be pickled if the user's code can."""

    target: Callable[..., Any]
    """A function, an object with `__call__`, or a class of such objects."""
    constructor_kwargs: Mapping[str, Any]
    schema: pa.Schema | None
    per_row: bool = False
    names: Sequence[str] = ()
    """The columns that it computes, if they are known."""
    retry_on: RetryOn | None = None
    rate_limit: float | None = None
    takes_lists: bool = False
    """Whether a batch is given as a dict of Python lists."""
    may_omit_name: bool = False
    """Whether the values of a single column may be returned as they are."""

    @property
    def name(self) -> str:
        """For a table's history."""
        named = self.target.func if isinstance(self.target, functools.partial) else self.target
        return str(getattr(named, "__name__", type(named).__name__))

    @property
    def is_class(self) -> bool:
        return inspect.isclass(self.target)

    @property
    def asynchronous(self) -> bool:
        return _is_async(self._call)

    @property
    def prepares(self) -> bool:
        """A method that cannot take a batch has that name for another reason."""
        if not callable(prepare := _method(self.target, "prepare")):
            return False
        try:
            return self.per_row or bool(inspect.signature(prepare).bind(None))
        except (TypeError, ValueError):
            return False

    @property
    def _call(self) -> Any:
        return _method(self.target, "__call__") if self.is_class else self.target

    def read_columns(self, given: list[str] | None) -> list[str] | None:
        if not self.per_row:
            return given
        first = _method(self.target, "prepare") if self.prepares else self._call
        return columns_named_by(first, given)

    def to_native(self, make: Callable[[], object] | None = None) -> _native.Callee:
        """`make` gives each worker an `Instance`; by default a new one."""
        if self.prepares and _is_async(_method(self.target, "prepare")):
            raise InvalidInputError("prepare runs on threads, so it cannot be async")
        if self.asynchronous and on_a_loops_thread():
            raise InvalidInputError("an async transform cannot run a job with another one")
        make = make or functools.partial(Instance, self)
        return _native.Callee(make, self.asynchronous, self.per_row, self.prepares)


class Instance:
    """One worker's function. An asynchronous class is constructed on the event loop."""

    def __init__(self, callee: Callee) -> None:
        self._callee = callee
        self._prepares = callee.prepares
        named = callee.target.func if type(callee.target) is functools.partial else callee.target
        self._name = getattr(named, "__name__", "")
        self._loop = shared_loop() if callee.asynchronous else None
        # Calls that queued up at a blocked loop would all begin at once, whatever the rate.
        most_queued = 1 + int(min(callee.rate_limit or 1e9, 1e9) / 100)
        self._queue_places = threading.Semaphore(most_queued)
        self._function: Any = callee.target
        if callee.is_class:
            make = functools.partial(callee.target, **callee.constructor_kwargs)
            self._function = _run_on(self._loop, make) if self._loop else make()

    def prepare(self, batch: pa.RecordBatch) -> Any:
        return self._apply(self._function.prepare, batch)

    def diagnose(self, error: BaseException, earlier: BaseException | None = None) -> Diagnosis:
        return diagnose(error, self._callee.retry_on, earlier)

    def blocks_script(self) -> bool:
        """Whether a call that hangs now would leave a script deaf to Ctrl-C."""
        return (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
            and not hasattr(sys, "ps1")  # Every interactive shell sets it, Jupyter too.
        )

    def start(
        self, batch: pa.RecordBatch, prepared: Any, reply: _native.Reply
    ) -> Callable[[], object] | None:
        """Makes a call; or starts an asynchronous one, and returns what cancels it."""
        if self._loop:
            return self._submit(self._loop, batch, prepared, reply)
        earlier = sys.exception()
        try:
            result = self._call(batch, prepared)
            if inspect.isawaitable(result):  # From a plain function around an async one.
                result = _run_on(shared_loop(), lambda: result)
        except BaseException as error:
            reply.fail(error, *self.diagnose(error, earlier))
        else:
            self._answer(batch, result, reply)
        return None

    def _submit(
        self, loop: EventLoop, batch: pa.RecordBatch, prepared: Any, reply: _native.Reply
    ) -> Callable[[], None]:
        self._queue_places.acquire()
        queued = threading.Lock()

        def leave_queue() -> None:
            if queued.acquire(blocking=False):
                self._queue_places.release()

        async def run() -> None:
            leave_queue()
            await self._await(batch, prepared, reply)

        def cancel() -> None:
            loop.cancel(future)
            leave_queue()

        future = loop.submit(run())
        return cancel

    async def _await(self, batch: pa.RecordBatch, prepared: Any, reply: _native.Reply) -> None:
        try:
            try:
                result = await _resolved(self._call(batch, prepared))
            except Exception as error:
                reply.fail(error, *self.diagnose(error))
            else:
                self._answer(batch, result, reply)
        except BaseException as error:  # The engine must hear of every call.
            reply.fail(error, FailureKind.transform, 0)

    def _call(self, batch: pa.RecordBatch, prepared: Any) -> Any:
        return self._function(prepared) if self._prepares else self._apply(self._function, batch)

    def _apply(self, function: Callable[..., Any], batch: pa.RecordBatch) -> Any:
        if self._callee.per_row:
            return function(**batch.to_pylist()[0])
        return function(batch.to_pydict() if self._callee.takes_lists else batch)

    def _answer(self, batch: pa.RecordBatch, result: Any, reply: _native.Reply) -> None:
        try:
            values = self._to_batch(batch, result)
        except InvalidInputError as error:
            reply.fail(
                error, FailureKind.row if is_about_a_row(error) else FailureKind.transform, 0
            )
        else:
            reply.succeed(values)

    def _to_batch(self, batch: pa.RecordBatch, result: Any) -> pa.RecordBatch:
        schema = self._callee.schema
        if self._callee.per_row:
            return to_batch(as_columns(result, self._callee.names, self._name), schema)
        if self._callee.may_omit_name and len(self._callee.names) == 1 and _is_column(result):
            if is_instance(result, "pandas", "Series"):
                result = result.to_frame(self._callee.names[0])
            else:
                result = {self._callee.names[0]: result}
        result = series_as_frame(result)
        check_result_order(result, batch)
        if is_instance(result, "pandas", "DataFrame"):
            # The index tells which rows these are, and is a result only if `schema` says so.
            result = with_index_as_columns(result, schema.names if schema else ())
        return to_batch(result, schema)


def _is_column(result: Any) -> bool:
    kinds = (("numpy", "ndarray"), ("torch", "Tensor"), ("pandas", "Series"), ("polars", "Series"))
    is_array = any(is_instance(result, *kind) for kind in kinds)
    return is_array or isinstance(result, list | pa.Array | pa.ChunkedArray)


async def _resolved(result: Awaitable[Any] | Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def _run_on(loop: EventLoop, function: Callable[[], Any]) -> Any:
    """Waits for the result. No exception reaches the loop, which some would end."""

    async def run() -> tuple[Any, BaseException | None]:
        try:
            return await _resolved(function()), None
        except BaseException as error:
            return None, error

    future = loop.submit(run())
    try:
        result, error = future.result()
    finally:
        loop.cancel(future)
    if error is not None:
        raise error
    return result
