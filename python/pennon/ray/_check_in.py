"""The line between the driver and its running tasks: their progress, their share of the limits, and
the word to stop.

Ray has no way to talk to a task, and `ray.cancel` can abort the driver if the task is just ending.
So both sides leave their newest message with a small actor, the board. The driver starts it only
when it needs one, and tasks look for it by name. Without it, they go on as they were told at first.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_SECONDS_BETWEEN_MESSAGES = 0.3
STOP = b""
"""In place of a brief."""


class StoppedError(Exception):
    """Ends a task whose driver has told it to stop."""


class Board:
    """The actor."""

    def __init__(self) -> None:
        self._briefs: dict[str, bytes] = {}
        self._notes: dict[str, bytes] = {}

    def check_in(self, task_set: str, task: str, note: bytes) -> bytes | None:
        self._notes[task] = note
        return self._briefs.get(task_set)

    def collect(self, task_set: str, brief: bytes) -> list[bytes]:
        self._briefs = {task_set: brief}
        notes, self._notes = self._notes, {}
        return list(notes.values())


@dataclass(frozen=True)
class Line:
    """What a task is given as it starts."""

    board: str
    task_set: str
    brief: bytes


@contextmanager
def checking_in(line: Line) -> Iterator[Callable[[bytes], bytes]]:
    """The engine's `check_in`. A thread talks to the board, so a long call does not silence it."""
    task, ended = uuid.uuid4().hex, threading.Event()
    brief, note = line.brief, b""

    def talk() -> None:
        nonlocal brief
        board = None
        while not ended.wait(_SECONDS_BETWEEN_MESSAGES):
            with suppress(ValueError, RayError):  # There is no board yet, or no longer.
                board = board or ray.get_actor(line.board)
                newer = board.check_in.remote(line.task_set, task, note).future().result()
                brief = brief if newer is None else newer

    def check_in(newest: bytes) -> bytes:
        nonlocal note
        note = newest
        if brief == STOP:
            raise StoppedError
        return brief

    threading.Thread(target=talk, daemon=True).start()
    try:
        yield check_in
    finally:
        ended.set()


class Briefing:
    """The driver's end of the line, for one call. It never waits."""

    def __init__(self) -> None:
        self._name = f"pennon-{uuid.uuid4().hex}"
        self._board: Any = None
        self.begin_task_set()

    def begin_task_set(self) -> None:
        self._task_set = uuid.uuid4().hex
        self._reply: Future[list[bytes]] | None = None
        self._due = 0.0

    def line(self, brief: bytes) -> Line:
        return Line(self._name, self._task_set, brief)

    def exchange(self, brief: bytes) -> list[bytes] | None:
        """Posts `brief` if it is time. Gives the notes that an earlier post has brought, if it has
        come back. A task that has made no note yet gives an empty one."""
        if self._board is None:
            # The job cannot outlive the driver's node anyway.
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), True)
            actor: Any = ray.remote(num_cpus=0, max_restarts=-1, scheduling_strategy=here)(Board)
            self._board = actor.options(name=self._name).remote()
        if self._reply is None and time.monotonic() >= self._due:
            self._reply = self._board.collect.remote(self._task_set, brief).future()
            self._due = time.monotonic() + _SECONDS_BETWEEN_MESSAGES
        if self._reply is None or not self._reply.done():
            return None
        reply, self._reply = self._reply, None
        return [] if reply.exception() else reply.result()

    def close(self) -> None:
        if self._board is not None:
            ray.kill(self._board)
            self._board = None
