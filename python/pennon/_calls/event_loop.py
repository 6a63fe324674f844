"""The one event loop on which all asynchronous transforms of a process run.

It has a thread of its own, so a job works the same whether or not its caller has a loop, as Jupyter
does. It outlasts each job, since a client that a transform keeps is bound to its first loop.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_THREAD_NAME = "pennon event loop"


class EventLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._gave_up_a_call = False
        threading.Thread(target=self._loop.run_forever, name=_THREAD_NAME, daemon=True).start()

    def submit(self, coroutine: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def cancel(self, future: Future[Any]) -> None:
        self._gave_up_a_call |= future.cancel()

    def is_stuck(self) -> bool:
        """Whether a call that was given up still blocks it, as a synchronous client would."""
        if self._gave_up_a_call:
            turn = threading.Event()
            self._loop.call_soon_threadsafe(turn.set)
            self._gave_up_a_call = not turn.wait(2)
        return self._gave_up_a_call


_lock = threading.Lock()
# By process, since a fork does not copy the thread.
_loops: dict[int, EventLoop] = {}


def shared_loop() -> EventLoop:
    with _lock:
        if os.getpid() not in _loops or _loops[os.getpid()].is_stuck():
            _loops[os.getpid()] = EventLoop()
        return _loops[os.getpid()]


def on_a_loops_thread() -> bool:
    return threading.current_thread().name == _THREAD_NAME
