"""The line between the driver and its running tasks: their progress, and their share of limits.

Ray has no way to talk to a task, so both sides leave their newest message with a small actor.
Neither ever waits for it. If it is lost, each task goes on with what it was told at its start.
"""

import time
import uuid
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pennon import _native

_SECONDS_BETWEEN_MESSAGES = 0.5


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


def start_board() -> Any:
    """On the driver's node if it can, since the job cannot outlive that one anyway."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    actor: Any = ray.remote(num_cpus=0, max_restarts=-1, scheduling_strategy=here)(Board)
    return actor.remote()


@dataclass
class _Exchange:
    """One call to the board at a time, and none for whatever ends sooner than the first."""

    due: float = field(default_factory=lambda: time.monotonic() + _SECONDS_BETWEEN_MESSAGES)
    reply: Future[Any] | None = None

    def __call__(self, method: Any, *arguments: object) -> Any:
        """Sends if it is time. Gives the answer to an earlier call, or else `None`."""
        if self.reply is None and time.monotonic() >= self.due:
            self.reply = method.remote(*arguments).future()
            self.due = time.monotonic() + _SECONDS_BETWEEN_MESSAGES
        if self.reply is None or not self.reply.done():
            return None
        reply, self.reply = self.reply, None
        return None if reply.exception() else reply.result()


@dataclass(frozen=True)
class Line:
    """What a task is given as it starts."""

    board: Any
    """`None` if nobody needs to hear of the task before it ends."""
    task_set: str
    brief: bytes


class CheckIn:
    """The end of the line in a worker, for one run of a task."""

    def __init__(self, line: Line) -> None:
        self._line, self._brief = line, line.brief
        self._task = uuid.uuid4().hex
        self._exchange = _Exchange()

    def __call__(self, note: bytes) -> bytes:
        if (board := self._line.board) is not None:
            newer = self._exchange(board.check_in, self._line.task_set, self._task, note)
            self._brief = newer or self._brief
        return self._brief


class Briefing:
    """The end of the line in the driver, for one set of tasks."""

    def __init__(self, board: Any, tasks: _native.TaskSet) -> None:
        self._board, self._tasks = board, tasks
        self._task_set = uuid.uuid4().hex
        self._exchange = _Exchange()

    def line(self, most_running: int) -> Line:
        return Line(self._board, self._task_set, self._tasks.brief(most_running))

    def exchange(self, most_running: int) -> None:
        if self._board is not None:
            brief = self._tasks.brief(most_running)
            for note in self._exchange(self._board.collect, self._task_set, brief) or ():
                self._tasks.note(note)
