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

_lock = threading.Lock()
# By process, since a fork does not copy the thread.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def submit(coroutine: Coroutine[Any, Any, _Result]) -> Future[_Result]:
    """Cancelling the future cancels the coroutine."""
    if os.getpid() not in _loops:
        with _lock:
            if os.getpid() not in _loops:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
                _loops[os.getpid()] = loop
    return asyncio.run_coroutine_threadsafe(coroutine, _loops[os.getpid()])


def is_current() -> bool:
    """Whether this thread is the loop's, and so must not wait for it."""
    return threading.current_thread().name == _THREAD_NAME
