"""The two ways in which Ray runs the engine's tasks: as its own tasks, or on actors."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from pennon.ray import _worker
from pennon.ray._backlog import Backlog
from pennon.ray._check_in import Line
from pennon.ray._request import Request

# A `ray.ObjectRef`.
Ref = Any


def kill_unfinished(tasks: list[Ref]) -> None:
    """Ray can abort the driver if it cancels a task whose result has just arrived."""
    _, unfinished = ray.wait(tasks, num_returns=len(tasks), timeout=0) if tasks else ([], [])
    for ref in unfinished:
        ray.cancel(ref, force=True)


class Pool(Protocol):
    request: Request
    running: dict[Ref, Any]
    """What to wait for."""

    def start(self, job: Ref, backlog: Backlog, line: Line, most: int) -> None:
        """Takes as many tasks as there is room for, so that no more than `most` run."""

    def finish(self, ref: Ref, backlog: Backlog) -> list[bytes]:
        """The results that `ref` has. It may put tasks back."""

    def busy(self) -> list[Ref]:
        """The tasks that were taken and have not finished."""

    def holds_resources(self) -> bool:
        """Whether it has workers that keep their CPUs and GPUs between tasks."""

    def release_idle(self) -> None:
        """Ends the workers that have no task. `start` makes new ones when they are needed."""

    def release_unused(self) -> None:
        """Ends only those that have never had a task, and so hold no model."""

    def close(self) -> None:
        """Stops whatever still runs, by force."""


class Tasks:
    """Ray places and retries them. Only a few wait there, however many the job has."""

    def __init__(self, request: Request, site: _worker.Site, transform: Ref | None) -> None:
        self.running: dict[Ref, Any] = {}
        self.request = request
        self._arguments = site, transform
        options = request.options | request.call_options | {"max_retries": request.retries}
        self._function = ray.remote(**options)(_worker.run_bundle)

    def start(self, job: Ref, backlog: Backlog, line: Line, most: int) -> None:
        # Those that wait keep the workers fed, and make an autoscaler add nodes.
        room = self.request.room()
        while backlog and len(self.running) < min(most, self.request.concurrency or 2 * room + 2):
            bundle = backlog.take()
            self.running[self._function.remote(*self._arguments, job, bundle, line)] = bundle

    def finish(self, ref: Ref, backlog: Backlog) -> list[bytes]:
        return backlog.settle(self.running.pop(ref), ray.get(ref))

    def busy(self) -> list[Ref]:
        return list(self.running)

    def holds_resources(self) -> bool:
        return False

    def release_idle(self) -> None:
        """Ray takes a task's resources back by itself."""

    def release_unused(self) -> None:
        """The same holds here."""

    def close(self) -> None:
        kill_unfinished(list(self.running))


@dataclass
class _Actor:
    handle: Any
    restarts: int
    failed_starts: int
    """Both count the actors whose place it has taken."""
    bundle: list[bytes] = field(default_factory=list)
    is_used: bool = False


class Actors:
    """A task goes only to an actor that is up and idle. Ray's own restart would leave it with an
    actor that may never find a node again, so a dead actor is replaced and its task put back."""

    def __init__(self, request: Request, site: _worker.Site, transform: Ref | None) -> None:
        self.running: dict[Ref, Any] = {}
        self.request = request
        self._arguments = site, transform
        self._most_restarts = request.options.get("max_restarts", -1)
        self._class: Any = ray.remote(**request.options | {"max_restarts": 0})(_worker.Worker)
        self._idle: list[_Actor] = []
        self._deaths: Counter[bytes] = Counter()

    def start(self, job: Ref, backlog: Backlog, line: Line, most: int) -> None:
        request = self.request
        while backlog and self._idle and len(self.busy()) < most:
            actor = self._idle.pop()
            actor.bundle, actor.is_used = backlog.take(), True
            call = actor.handle.run_bundle.options(
                max_task_retries=request.retries, **request.call_options
            )
            self.running[call.remote(job, actor.bundle, line)] = actor
        room = max(request.room(), 1)
        if request.may_grow:
            room = request.concurrency or 2 * room
        wanted = min(request.concurrency or room, room, most, len(backlog) + len(self.busy()))
        for _ in range(wanted - len(self.running) - len(self._idle)):
            self._add(0, 0)

    def _add(self, restarts: int, failed_starts: int) -> None:
        handle = self._class.remote(*self._arguments)
        self.running[handle.ready.remote()] = _Actor(handle, restarts, failed_starts)

    def finish(self, ref: Ref, backlog: Backlog) -> list[bytes]:
        actor = self.running.pop(ref)
        self._idle.append(actor)
        try:
            ran: _worker.Ran = ray.get(ref)
        except RayError as error:
            if isinstance(error, RayTaskError) and not isinstance(error, RayActorError):
                raise
            ray.kill(self._idle.pop().handle)  # It may only be out of reach.
            # Its node may have had others, which must not cost a task its retries.
            while self._idle:
                other = self._idle.pop()
                self.running[other.handle.ready.remote()] = other
            if not self._replace(actor, backlog):
                raise
            return []
        bundle, actor.bundle = actor.bundle, []
        return backlog.settle(bundle, ran) if bundle else []

    def _replace(self, dead: _Actor, backlog: Backlog) -> bool:
        self._deaths.update(dead.bundle)
        backlog.put_back(dead.bundle)
        failures = max(map(self._deaths.__getitem__, dead.bundle), default=dead.failed_starts + 1)
        if 0 <= self.request.retries < failures or dead.restarts == self._most_restarts:
            return False
        self._add(dead.restarts + 1, 0 if dead.bundle else failures)
        return True

    def busy(self) -> list[Ref]:
        return [ref for ref, actor in self.running.items() if actor.bundle]

    def holds_resources(self) -> bool:
        return bool(self._idle or self.running)

    def release_idle(self) -> None:
        self._release(lambda actor: not actor.bundle)

    def release_unused(self) -> None:
        self._release(lambda actor: not actor.is_used)

    def _release(self, ends: Callable[[_Actor], bool]) -> None:
        for actor in filter(ends, (*self._idle, *self.running.values())):
            ray.kill(actor.handle)
        self._idle = [actor for actor in self._idle if not ends(actor)]
        self.running = {ref: actor for ref, actor in self.running.items() if not ends(actor)}

    def close(self) -> None:
        for actor in (*self._idle, *self.running.values()):
            ray.kill(actor.handle)
