"""The engine's executor on Ray."""

import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Self

import pyarrow as pa
import ray
from ray import cloudpickle

from pennon import _native
from pennon.errors import InvalidInputError
from pennon.ray._check_in import Briefing, start_board
from pennon.ray._errors import unwrapped
from pennon.ray._pools import Actors, Pool, Ref, Tasks
from pennon.ray._request import Request
from pennon.ray._worker import Site

_SECONDS_BETWEEN_TICKS = 0.1
_SECONDS_TO_STOP = 5


def pickled(transform: object) -> pa.Buffer:
    """As a buffer, which workers see in the object store without a copy."""
    try:
        return pa.py_buffer(cloudpickle.dumps(transform))
    except Exception as error:
        raise InvalidInputError(
            f"the transform cannot be sent to Ray's workers: {error}. Make what it holds in the "
            "constructor of a class"
        ) from error


class Executor:
    """Runs the task sets of one call. It touches Ray only once the engine has a task for it.

    Sets that transform get `request`, and the others `plain`, if that is given. `is_watched` says
    whether anyone needs to hear of their tasks while those run.
    """

    def __init__(
        self,
        site: Site,
        request: Request,
        plain: Request | None = None,
        transform: pa.Buffer | None = None,
        is_watched: Callable[[], bool] = lambda: False,
    ) -> None:
        self._site = site
        self._request = request
        self._plain = plain or request
        self._transform = transform
        self._is_watched = is_watched
        self._pools: dict[Request, Pool] = {}
        self._board: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def __call__(self, tasks: _native.TaskSet) -> None:
        with unwrapped():
            room = self._request.room()  # Before a filter is probed in vain.
            pool = self._pool_for(tasks)
            most = sys.maxsize
            if tasks.share_limits:  # The shares would not add up if the number could grow.
                most = min(max(room, 1), self._request.concurrency or most, tasks.most_at_once)
            watched = tasks.share_limits or (tasks.transforms and self._is_watched())
            if watched and self._board is None:
                self._board = start_board()
            try:
                _run(pool, tasks, Briefing(self._board if watched else None, tasks), most)
            except BaseException:
                self._stop(pool)
                raise

    def _pool_for(self, tasks: _native.TaskSet) -> Pool:
        # Actors that are up may hold every CPU, and have nothing else to do.
        holding = self._request in self._pools and self._pools[self._request].holds_resources()
        request = self._request if tasks.transforms or holding else self._plain
        if request not in self._pools:
            needed = self._transform is not None and request is self._request
            kind = Actors if request.on_actors else Tasks
            transform = ray.put(self._transform) if needed else None
            self._pools[request] = kind(request, self._site, transform)
        return self._pools[request]

    def _stop(self, pool: Pool) -> None:
        """The engine's clean-up follows, and should come after the last write."""
        busy = pool.busy()
        try:
            for ref in busy:
                ray.cancel(ref)
            _wait_for_all(busy)
        finally:
            self._close()
        _wait_for_all(busy)

    def _close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        if self._board is not None:
            ray.kill(self._board)
            self._board = None


def _wait_for_all(refs: list[Ref]) -> None:
    if refs:
        ray.wait(refs, num_returns=len(refs), timeout=_SECONDS_TO_STOP)


def _run(pool: Pool, tasks: _native.TaskSet, briefing: Briefing, most: int) -> None:
    job, queue = ray.put(tasks.job), deque(tasks.tasks)
    missing = len(queue)
    keep_workers = tasks.more_calls_follow
    next_tick = 0.0
    while missing:
        pool.start(job, queue, briefing.line(min(most, missing)), most)
        if not queue and not keep_workers:
            pool.release_idle()
        refs = list(pool.running)
        done, _ = ray.wait(refs, timeout=_SECONDS_BETWEEN_TICKS)
        if done and len(refs) > 1:
            done, _ = ray.wait(refs, num_returns=len(refs), timeout=0)
        for ref in done:
            if (result := pool.finish(ref, queue)) is not None:
                tasks.accept(result)
                missing -= 1
        if time.monotonic() >= next_tick:
            briefing.exchange(min(most, missing))
            tasks.tick()
            next_tick = time.monotonic() + _SECONDS_BETWEEN_TICKS
    if not keep_workers:
        pool.release_idle()
