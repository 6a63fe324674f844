"""What an exception of a transform means: a passing failure, its rows' fault, or its own.

The clients' exceptions are known by the names of their classes, so that none is imported.
"""

import email.utils
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pennon._native import FailureKind
from pennon._safe_text import described
from pennon.errors import InvalidInputError

Types = type[BaseException] | tuple[type[BaseException], ...] | list[type[BaseException]]
RetryOn = Types | Callable[[Exception], object]
Diagnosis = tuple[FailureKind, float]
"""The kind, and the seconds that the service has asked to wait."""

_HTTPX = {"TimeoutException", "NetworkError", "RemoteProtocolError", "ProxyError"}
# By package, the base classes of timeouts and lost connections.
_PASSING = {
    "builtins": {"ConnectionError", "TimeoutError"},
    "http": {"IncompleteRead"},
    "ssl": {"SSLEOFError"},
    "urllib3": {"ProtocolError", "TimeoutError"},
    "requests": {"ConnectionError", "Timeout", "ChunkedEncodingError", "RetryError"},
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
    "aiohttp": {"ClientConnectionError", "ClientPayloadError"},
    "openai": {"APIConnectionError"},
    "anthropic": {"APIConnectionError"},
}
# A service that fails after it has begun to stream its answer can no longer say so by its status.
_IN_A_STREAM = {("openai", "APIError"), ("anthropic", "APIStatusError")}
_PASSING_STATUSES = {408, 429, *range(500, 600)}
# A key that has expired, or an account that has run dry, would fail every row that is left.
_ACCOUNT_STATUSES = {401, 402}


def check_retry_on(retry_on: object) -> None:
    def is_type(value: object) -> bool:
        return isinstance(value, type) and issubclass(value, BaseException)

    if isinstance(retry_on, tuple | list):
        valid = all(map(is_type, retry_on))
    else:
        valid = is_type(retry_on) if isinstance(retry_on, type) else callable(retry_on)
    if not valid and retry_on is not None:
        raise InvalidInputError(
            "retry_on must be exception types or a function of an exception, "
            f"not {described(retry_on)}"
        )


def diagnose(
    error: BaseException, retry_on: RetryOn | None, earlier: BaseException | None = None
) -> Diagnosis:
    """`earlier` was being handled when the call began, and so is no cause of its failure."""
    causes = list(_causes(error, {id(earlier)}))
    statuses = set(map(_status, causes))
    if not isinstance(error, Exception):
        return FailureKind.transform, 0
    if retry_on is None:
        passing = bool(statuses & _PASSING_STATUSES) or any(map(_is_lost_call, causes))
    elif isinstance(retry_on, type | tuple | list):
        passing = isinstance(error, tuple(retry_on) if isinstance(retry_on, list) else retry_on)
    else:
        passing = bool(retry_on(error))
    if passing:
        return FailureKind.passing, max(map(_retry_after, causes), default=0)
    return FailureKind.transform if statuses & _ACCOUNT_STATUSES else FailureKind.row, 0


def _causes(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    """The exception and all that its traceback would show, since a wrapper may hide an outage."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for each in (error.__cause__ if error.__suppress_context__ else error.__context__, *members):
        yield from _causes(each, seen)


def _is_lost_call(error: BaseException) -> bool:
    if isinstance(error, socket.gaierror):
        return error.errno == socket.EAI_AGAIN
    kinds = [(kind.__module__.partition(".")[0], kind.__name__) for kind in type(error).__mro__]
    if kinds[0] in _IN_A_STREAM and _status(error) in (None, 200):
        return "invalid_request_error" not in str(getattr(error, "body", ""))
    return any(name in _PASSING.get(package, ()) for package, name in kinds)


def _response(error: BaseException) -> Any:
    """aiohttp and urllib put the status and the headers on the exception itself."""
    response = getattr(error, "response", None)
    return response if hasattr(response, "headers") else error


def _status(error: BaseException) -> int | None:
    response = _response(error)
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    return status if isinstance(status, int) else None


def _retry_after(error: BaseException) -> float:
    """The header holds seconds or a date. OpenAI adds a finer one."""
    headers: Any = getattr(_response(error), "headers", None)
    if not hasattr(headers, "get"):
        return 0
    for name, unit in (("retry-after-ms", 1e-3), ("Retry-After", 1)):
        with suppress(TypeError, ValueError):
            return max(0, float(headers.get(name)) * unit)
    with suppress(TypeError, ValueError):
        date = email.utils.parsedate_to_datetime(headers.get("Retry-After"))
        return max(0, float(date.timestamp()) - time.time())
    return 0
