"""What runs in Ray's worker processes."""

import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa
import ray

from pennon import _native
from pennon._place import Place
from pennon.ray._errors import make_portable

_Value = TypeVar("_Value")
Function = Callable[[pa.RecordBatch], Any]
Factory = Callable[[], Function]

_IDLE_SECONDS = 60


class _Memory:
    """Keeps values between the tasks of a call. Ray never says when a call has ended, so a process
    that idles forgets them, which also ends the renewal of vended credentials."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._used: dict[str, float] = {}
        self._lock = threading.Lock()
        self._sweeper: threading.Thread | None = None

    @contextmanager
    def recall(self, key: str, make: Callable[[], _Value]) -> Iterator[_Value]:
        with self._lock:
            self._used[key] = float("inf")
            if self._sweeper is None:
                self._sweeper = threading.Thread(target=self._sweep, daemon=True)
                self._sweeper.start()
        try:
            if key not in self._values:
                self._values[key] = make()
            yield self._values[key]
        finally:
            self._used[key] = time.monotonic()

    def _sweep(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS / 4)
            with self._lock:
                for key, used in list(self._used.items()):
                    if used < time.monotonic() - _IDLE_SECONDS:
                        del self._used[key]
                        self._values.pop(key, None)


recall = _Memory().recall


@dataclass(frozen=True)
class Site:
    """One call's table, for its workers. Each process asks the namespace only once."""

    place: Place
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @contextmanager
    def access(self) -> Iterator[_native.Access]:
        with recall(self.key, self.place.resolve) as (_, access):
            yield access


class _Transform:
    """Unpickled and constructed at its first batch, and then kept."""

    def __init__(self, pickled: pa.Buffer) -> None:
        self._pickled = pickled
        self._function: Function | None = None

    def __call__(self) -> Function:
        if self._function is None:
            self._function = pickle.loads(self._pickled)()
        return self._function


def _run(site: Site, job: bytes, task: bytes, factory: Factory | None) -> bytes:
    try:
        with site.access() as access:
            return _native.run_task(job, task, access, factory)
    except Exception as error:
        make_portable(error)
        raise


def run_task(site: Site, transform: pa.Buffer | None, job: bytes, task: bytes) -> bytes:
    if transform is None:
        return _run(site, job, task, None)
    with recall(f"{site.key} transform", lambda: _Transform(transform)) as factory:
        return _run(site, job, task, factory)


class Worker:
    """An actor. Its transform lives as long as it does."""

    def __init__(self, site: Site, transform: pa.Buffer | None) -> None:
        self._site = site
        self._transform = None if transform is None else _Transform(transform)

    def ready(self) -> None:
        pass

    def run_task(self, job: bytes, task: bytes) -> bytes:
        return _run(self._site, job, task, self._transform and self._interruptible)

    def _interruptible(self) -> Function:
        assert self._transform is not None
        function, context = self._transform(), ray.get_runtime_context()

        def call(batch: pa.RecordBatch) -> Any:
            # Ray interrupts a task that is cancelled, but only tells an actor.
            if context.is_canceled():
                raise KeyboardInterrupt
            return function(batch)

        return call
