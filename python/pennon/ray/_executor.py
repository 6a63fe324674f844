"""The engine's executor on Ray."""

import sys
import time
from collections.abc import Callable
from typing import Self

import pyarrow as pa
import ray
from ray import cloudpickle

from pennon import _native
from pennon._log import logger
from pennon.errors import InvalidInputError
from pennon.ray._backlog import Backlog
from pennon.ray._check_in import STOP, Briefing
from pennon.ray._errors import unwrapped
from pennon.ray._pools import Actors, Pool, Ref, Tasks
from pennon.ray._request import Request
from pennon.ray._room_maker import RoomMaker
from pennon.ray._worker import Site

_SECONDS_BETWEEN_TICKS = 0.1
_SECONDS_TO_STOP = 5
_SECONDS_FOR_THE_BOARD = 30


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
        self._briefing = Briefing()
        self._neighbours: list[Self] = []
        self._keeps_workers = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def share_cluster_with(self, neighbours: list[Self], keep_workers: bool) -> None:
        """When one of these executors finds no room, the others give up their idle workers.

        With `keep_workers`, this one's workers stay up between task sets until then.
        """
        self._neighbours, self._keeps_workers = neighbours, keep_workers

    def _other_pools(self) -> list[Pool]:
        others = (each for each in self._neighbours if each is not self)
        return [pool for each in others for pool in each._pools.values()]

    def count_workers(self) -> int:
        """The engine asks this, to split fragments that are too few."""
        room = self._request.room()
        return min(room, self._request.concurrency or room)

    def __call__(self, tasks: _native.TaskSet) -> None:
        with unwrapped():
            room = self._request.room()  # Before a filter is probed in vain.
            pool = self._pool_for(tasks)
            most = sys.maxsize
            if tasks.share_limits:  # The shares would not add up if the number could grow.
                most = min(max(room, 1), self._request.concurrency or most, tasks.most_at_once)
            watched = tasks.share_limits or (tasks.transforms and self._is_watched())
            self._briefing.begin_task_set()
            try:
                self._run(pool, tasks, watched, most)
            except BaseException as error:
                self._stop(pool, patient=tasks.keeps_answers and isinstance(error, Exception))
                raise

    def _run(self, pool: Pool, tasks: _native.TaskSet, watched: bool, most: int) -> None:
        briefing, keep_workers = self._briefing, self._keeps_workers or tasks.more_calls_follow
        room_maker = RoomMaker(pool, self._other_pools())
        job, backlog = ray.put(tasks.job), Backlog(tasks.tasks)
        missing = len(backlog)
        next_tick = 0.0
        while missing:
            pool.start(job, backlog, briefing.line(tasks.brief(min(most, missing))), most)
            if not backlog and not keep_workers:
                pool.release_idle()
            done = _wait_for_some(list(pool.running))
            for ref in done:
                for result in pool.finish(ref, backlog):
                    tasks.accept(result)
                    missing -= 1
            notes = None
            if time.monotonic() >= next_tick:
                if watched or room_maker.needs_news():
                    notes = briefing.exchange(tasks.brief(min(most, missing)))
                for note in filter(None, notes or ()):
                    tasks.note(note)
                tasks.tick()
                next_tick = time.monotonic() + _SECONDS_BETWEEN_TICKS
            room_maker.observe(heard_of_a_task=bool(done or notes))
        if not keep_workers:
            pool.release_idle()
        elif not tasks.more_calls_follow:
            pool.release_unused()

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

    def _stop(self, pool: Pool, patient: bool) -> None:
        """The engine's clean-up follows, and should come after the last write."""
        busy = pool.busy()
        try:
            _ask_to_stop(busy, self._briefing, patient)
        finally:
            self._close()
        if busy:
            ray.wait(busy, num_returns=len(busy), timeout=_SECONDS_TO_STOP)

    def _close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()
        self._briefing.close()


def _ask_to_stop(busy: list[Ref], briefing: Briefing, patient: bool) -> None:
    """Waits a few seconds for the tasks to end; or if `patient`, for as long as any is heard of."""
    began = time.monotonic()
    deadline = began + (_SECONDS_FOR_THE_BOARD if patient else _SECONDS_TO_STOP)
    board_is_up = warned = False
    while busy and time.monotonic() < deadline:
        _, busy = ray.wait(busy, num_returns=len(busy), timeout=_SECONDS_BETWEEN_TICKS)
        notes = briefing.exchange(STOP) if busy else None
        if patient and notes is not None and (notes or not board_is_up):
            deadline, board_is_up = time.monotonic() + _SECONDS_TO_STOP, True
        if patient and busy and not warned and time.monotonic() > began + _SECONDS_TO_STOP:
            logger.warning("The job has failed, and waits for running calls. Ctrl-C ends it now.")
            warned = True


def _wait_for_some(refs: list[Ref]) -> list[Ref]:
    """Waits at most a tick for one of `refs`, and gives all that are done by then."""
    done: list[Ref]
    done, _ = ray.wait(refs, timeout=_SECONDS_BETWEEN_TICKS)
    if done and len(refs) > 1:
        done, _ = ray.wait(refs, num_returns=len(refs), timeout=0)
    return done
