"""Ending the idle actors of other stages, when a task set cannot start beside them."""

import time

from pennon.ray._pools import Pool
from pennon.ray._request import Request

SECONDS_OF_SILENCE = 15
"""A task that has room to run is heard of sooner than this."""


class RoomMaker:
    """Serves one task set, which runs on `pool`.

    Ray's count of free resources is late, and is a sum over all nodes, so it can show room where
    there is none. Only news of a running task proves that there is some.
    """

    def __init__(self, request: Request, pool: Pool, other_pools: list[Pool]) -> None:
        self._in_the_way = [other for other in other_pools if other.holds_resources()]
        self._heard_at = time.monotonic()
        if self._in_the_way and not pool.holds_resources() and not request.fits_now():
            self._release()

    def needs_news(self) -> bool:
        return bool(self._in_the_way)

    def observe(self, heard_of_a_task: bool) -> None:
        """Call it regularly while the set runs. A long silence ends the other pools' actors."""
        if heard_of_a_task:
            self._heard_at = time.monotonic()
        elif time.monotonic() > self._heard_at + SECONDS_OF_SILENCE:
            self._release()

    def _release(self) -> None:
        while self._in_the_way:
            self._in_the_way.pop().release_idle()
