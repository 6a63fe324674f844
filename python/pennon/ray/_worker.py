"""What runs in Ray's worker processes."""

import functools
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from pennon import _native
from pennon._calls.instance_pool import InstancePool
from pennon._place import Place
from pennon.ray._check_in import Line, StoppedError, checking_in
from pennon.ray._errors import portable

_Value = TypeVar("_Value")

_IDLE_SECONDS = 60
SECONDS_FOR_A_BUNDLE = 1.0
"""After this long, a worker gives back the tasks of a bundle that it has not begun."""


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
    """Unpickled for its first task and constructed at its first batch, and then kept."""

    def __init__(self, pickled: pa.Buffer) -> None:
        self._pickled = pickled

    @functools.cached_property
    def _instances(self) -> InstancePool:
        return InstancePool(pickle.loads(self._pickled))

    def to_native(self) -> _native.Callee:
        return self._instances.to_native()


class Ran(NamedTuple):
    results: list[bytes]
    """For the first tasks of a bundle."""
    seconds: float


def _run(
    site: Site, transform: _Transform | None, job: bytes, bundle: list[bytes], line: Line
) -> Ran:
    began = time.perf_counter()
    results = []
    # A driver that stops its tasks takes no result, and Ray must not retry this one.
    with portable(), suppress(StoppedError), site.access() as access, checking_in(line) as check_in:
        callee = None if transform is None else transform.to_native()
        for task in bundle:
            results.append(_native.run_task(job, task, access, callee, check_in))
            if time.perf_counter() > began + SECONDS_FOR_A_BUNDLE:
                break
    return Ran(results, time.perf_counter() - began)


def run_bundle(
    site: Site, transform: pa.Buffer | None, job: bytes, bundle: list[bytes], line: Line
) -> Ran:
    if transform is None:
        return _run(site, None, job, bundle, line)
    with recall(f"{site.key} transform", lambda: _Transform(transform)) as kept:
        return _run(site, kept, job, bundle, line)


class Worker:
    """An actor. Its transform lives as long as it does."""

    def __init__(self, site: Site, transform: pa.Buffer | None) -> None:
        self._site = site
        self._transform = None if transform is None else _Transform(transform)

    def ready(self) -> None:
        pass

    def run_bundle(self, job: bytes, bundle: list[bytes], line: Line) -> Ran:
        return _run(self._site, self._transform, job, bundle, line)
